#include "analysis/provenance.h"

#include <math.h>
#include <string.h>

#include "analysis/readings/readings.h"
#include "analysis/statistics.h"
#include "analysis/summary.h"
#include "base/clock.h"
#include "base/size.h"

static jf_idle_origin origin_of_idle(const jf_run_info *run, const jf_series *series,
                                     const jf_found_idle *found) {
    if (series->quantity == JF_JOB_CPU)
        return JF_IDLE_PUBLISHED;
    if (series->sensor.estimated)
        return JF_IDLE_IMPORTED;
    if (jf_uses_calibration(series, run))
        return run->direct              ? JF_IDLE_IMPORTED
               : run->calibrated_unix_s ? JF_IDLE_CALIBRATED
                                        : JF_IDLE_FROM_PAUSES;
    return found->was_seen ? JF_IDLE_SAMPLED : JF_IDLE_FITTED;
}

/* The median of some periods, since a gap would stretch their mean. */
static double usual_period_s(const jf_recorded_series *series) {
    if (series->samples.count < 2)
        return NAN;
    double periods_s[255];
    const size_t all = series->samples.count - 1, count = JF_MIN(all, JF_COUNT_OF(periods_s));
    for (size_t i = 0; i < count; i++) {
        const jf_sample *sample = &series->samples.items[i * all / count];
        periods_s[i] = jf_seconds(sample[1].time_ns - sample[0].time_ns);
    }
    return jf_quantile(periods_s, count, 0.5);
}

jf_provenance jf_provenance_of(const jf_recording *recording, const jf_report *summary) {
    const jf_run_info *run = &recording->run;
    jf_provenance found = {.is_imported = run->direct,
                           .is_direct = run->direct,
                           .is_of_running_process = run->process_id != 0,
                           .is_gpu_traced = recording->gpu.queues.count > 0,
                           .is_gpu_synced = run->gpu_synced,
                           .shortest_period_s = NAN,
                           .longest_period_s = NAN};
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_series *series = &recording->series.items[i].series;
        found.is_imported |= strcmp(series->sensor.source, "csv") == 0;
        const jf_found_idle *idle = summary->idle_of_series ? &summary->idle_of_series[i] : NULL;
        if (!idle || !idle->is_known ||
            !(series->sensor.in_total || series->quantity == JF_JOB_CPU))
            continue;
        found.has_idle_origin[origin_of_idle(run, series, idle)] = true;
        /* Direct records hold only the stretches around their calls. */
        const double period_s = run->direct ? NAN : usual_period_s(&recording->series.items[i]);
        found.shortest_period_s = fmin(found.shortest_period_s, period_s);
        found.longest_period_s = fmax(found.longest_period_s, period_s);
    }
    return found;
}

jf_provenance jf_provenance_of_runs(const jf_report *report) {
    jf_provenance all = {.shortest_period_s = NAN, .longest_period_s = NAN};
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_provenance *run = &report->sources.items[i].summary->provenance;
        all.is_imported |= run->is_imported;
        all.is_direct |= run->is_direct;
        all.is_of_running_process |= run->is_of_running_process;
        all.is_gpu_traced |= run->is_gpu_traced;
        all.is_gpu_synced |= run->is_gpu_synced;
        for (int origin = 0; origin < JF_IDLE_ORIGIN_COUNT; origin++)
            all.has_idle_origin[origin] |= run->has_idle_origin[origin];
        all.shortest_period_s = fmin(all.shortest_period_s, run->shortest_period_s);
        all.longest_period_s = fmax(all.longest_period_s, run->longest_period_s);
    }
    return all;
}
