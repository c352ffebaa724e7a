#include "analysis/findings/inspection.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/readings/sensor_curve.h"
#include "analysis/readings/sensor_readings.h"
#include "analysis/statistics.h"
#include "base/size.h"

/* With no better baseline, the idle power is what a sensor showed in its quietest moments. */
static const double QUIETEST_SHARE = 0.05;

jf_inspection jf_inspection_of(const jf_recording *recording, double from_s, double to_s) {
    const jf_run_info *job = &recording->run;
    const double job_s = jf_seconds(job->end_ns - job->start_ns);
    jf_inspection run = {
        recording, .start_ns = from_s < job_s ? job->start_ns + llround(from_s * 1e9) : job->end_ns,
        .end_ns = to_s > 0 && to_s < job_s ? job->start_ns + llround(to_s * 1e9) : job->end_ns};
    run.seconds = jf_seconds(run.end_ns - run.start_ns);
    return run;
}

void jf_inspection_free(jf_inspection *run) {
    for (size_t i = 0; i < run->sensors.count; i++)
        free(run->sensors.items[i].curve.pieces.items);
    free(run->sensors.items);
}

bool jf_power_quantile(const jf_inspection *run, const jf_energy_curve *curve, double share,
                       double *watts) {
    double *levels = calloc(curve->pieces.count + 1, sizeof *levels);
    if (!levels)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < curve->pieces.count; i++) {
        const jf_curve_piece *piece = &curve->pieces.items[i];
        if (piece->end_ns > run->start_ns && piece->start_ns < run->end_ns)
            levels[count++] = piece->start_watts;
    }
    *watts = count ? jf_quantile(levels, count, share) : NAN;
    free(levels);
    return true;
}

static double mean_watts(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns) {
    const jf_integral sum = jf_curve_between(curve, start_ns, end_ns);
    return sum.covered_ns > 0 ? sum.joules / jf_seconds(sum.covered_ns) : NAN;
}

static bool find_idle_watts(const jf_recording *recording, const jf_series *series,
                            jf_inspected_sensor *sensor) {
    const jf_run_info *job = &recording->run;
    /* A process that was already running may have been at work before the start. */
    const bool saw_idle = jf_run_has_idle_stretch(job) && !job->process_id;
    sensor->idle_watts =
        series->quantity == JF_JOB_CPU ? (double)job->cpu.cpu_count * job->cpu.idle_watts_per_cpu
        : saw_idle ? mean_watts(&sensor->curve, job->idle_start_ns, job->idle_end_ns)
        : series->idle.error_watts > 0 ? series->idle.watts
                                       : NAN;
    const jf_inspection whole = jf_inspection_of(recording, 0, 0);
    return !isnan(sensor->idle_watts) ||
           jf_power_quantile(&whole, &sensor->curve, QUIETEST_SHARE, &sensor->idle_watts);
}

static bool add_sensor(jf_inspection *run, const jf_recorded_series *series) {
    jf_inspected_sensor sensor = {.info = &series->series.sensor};
    bool ok = jf_sensor_curve(run->recording, series, &sensor.curve);
    sensor.joules = mean_watts(&sensor.curve, run->start_ns, run->end_ns) * run->seconds;
    const bool is_usable = !isnan(sensor.joules);
    ok = ok && (!is_usable || (find_idle_watts(run->recording, &series->series, &sensor) &&
                               jf_array_push(&run->sensors, sensor)));
    if (!ok || !is_usable) {
        free(sensor.curve.pieces.items);
        return ok;
    }
    run->joules += sensor.joules;
    run->idle_watts += sensor.idle_watts;
    run->estimated |= sensor.info->estimated;
    return true;
}

bool jf_inspect_sensors(jf_inspection *run) {
    const jf_recording *recording = run->recording;
    if (run->has_sensors)
        return true;
    run->has_sensors = true;
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        if (series->series.sensor.in_total && jf_leads_its_sensor(recording, series) &&
            !add_sensor(run, series))
            return false;
    }
    for (size_t i = 0; i < run->sensors.count; i++)
        if (run->sensors.items[i].info->kind == JF_KIND_CPU)
            return true;
    const jf_recorded_series *cpu_time = jf_recording_find(recording, NULL, JF_JOB_CPU);
    return !cpu_time || !cpu_time->series.sensor.estimated || add_sensor(run, cpu_time);
}

double jf_rise_of(const jf_inspection *run, const jf_recorded_series *counter) {
    return counter && counter->samples.count > 0 ? jf_series_value_at(counter, run->end_ns) -
                                                       jf_series_value_at(counter, run->start_ns)
                                                 : 0;
}

bool jf_add_stretch(const jf_inspection *run, jf_stretches *stretches, int64_t start_ns,
                    int64_t end_ns) {
    const jf_segment within = {JF_MAX(start_ns, run->start_ns), JF_MIN(end_ns, run->end_ns), 0};
    return within.start_ns >= within.end_ns || jf_array_push(stretches, within);
}

double jf_join_stretches(jf_stretches *stretches) {
    jf_segments_sort(stretches->items, stretches->count);
    size_t kept = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        const jf_segment next = stretches->items[i];
        if (kept > 0 && next.start_ns <= stretches->items[kept - 1].end_ns)
            stretches->items[kept - 1].end_ns =
                JF_MAX(stretches->items[kept - 1].end_ns, next.end_ns);
        else
            stretches->items[kept++] = next;
    }
    stretches->count = kept;
    return jf_covered_seconds(stretches, INT64_MIN, INT64_MAX);
}

double jf_covered_seconds(const jf_stretches *joined, int64_t start_ns, int64_t end_ns) {
    size_t first = 0;
    for (size_t after = joined->count; first < after;) {
        const size_t middle = first + (after - first) / 2;
        if (joined->items[middle].end_ns <= start_ns)
            first = middle + 1;
        else
            after = middle;
    }
    int64_t covered_ns = 0;
    for (size_t i = first; i < joined->count && joined->items[i].start_ns < end_ns; i++)
        covered_ns +=
            JF_MIN(joined->items[i].end_ns, end_ns) - JF_MAX(joined->items[i].start_ns, start_ns);
    return jf_seconds(covered_ns);
}
