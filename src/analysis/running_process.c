#include "analysis/running_process.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/fit/background.h"
#include "analysis/machine/trend.h"
#include "analysis/readings/energy_curve.h"
#include "analysis/readings/sensor_readings.h"
#include "analysis/statistics.h"
#include "base/line.h"
#include "base/size.h"

/* A quiet moment is as long as an idle stretch. CPU time is read too rarely to place its edges, and
 * a GPU stays warm for longer. */
static const int64_t MOMENT_NS = 300 * JF_NS_PER_MS, CPU_MARGIN_NS = 150 * JF_NS_PER_MS;
static const int64_t GPU_MARGIN_NS = JF_NS_PER_S;

/* Idle power from a pause in the work is a little high, by a share that is not known. */
static const double MOMENT_ERROR_SHARE = 0.03;

/* One CPU second can cost half as much again as another. This is a standard error. */
static const double CPU_SECOND_DOUBT = 0.25;

static double cpu_seconds(const jf_recorded_series *series, int64_t start_ns, int64_t end_ns) {
    return series ? jf_series_value_at(series, end_ns) - jf_series_value_at(series, start_ns) : 0;
}

/* A GPU that does not report its use is judged by the process's CPU time. */
static bool is_quiet(const jf_recording *recording, const jf_sensor_info *sensor, int64_t start_ns,
                     int64_t end_ns) {
    const jf_recorded_series *busy = jf_recording_find(recording, sensor->name, JF_GPU_BUSY);
    if (!busy)
        return cpu_seconds(jf_recording_find(recording, NULL, JF_JOB_CPU), start_ns, end_ns) <=
               JF_QUIET_CPUS * jf_seconds(end_ns - start_ns);
    const int64_t step_ns = JF_MAX((end_ns - start_ns) / 64, 50 * JF_NS_PER_MS);
    for (int64_t time_ns = start_ns; time_ns < end_ns + step_ns; time_ns += step_ns)
        if (jf_series_value_at(busy, JF_MIN(time_ns, end_ns)) > JF_QUIET_GPU_SHARE)
            return false;
    return true;
}

static bool counts(const jf_recorded_series *series) {
    return series->series.sensor.in_total && jf_series_gives_watts(&series->series);
}

static bool was_quiet_at_first(const jf_recording *recording, const jf_sensor_info *sensor) {
    const jf_run_info *run = &recording->run;
    return is_quiet(recording, sensor, run->idle_start_ns, run->idle_end_ns);
}

typedef JF_ARRAY(double) watts_list;

static bool add_moment(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns,
                       watts_list *list) {
    const jf_integral seen = jf_curve_between(curve, start_ns, end_ns);
    return seen.covered_ns <= (end_ns - start_ns) / 2 ||
           jf_array_push(list, seen.joules / jf_seconds(seen.covered_ns));
}

static bool list_quiet_watts(const jf_recording *recording, const jf_sensor_info *sensor,
                             const jf_energy_curve *curve, watts_list *list) {
    const jf_run_info *run = &recording->run;
    if (was_quiet_at_first(recording, sensor))
        return add_moment(curve, run->idle_start_ns, run->idle_end_ns, list);
    const int64_t margin_ns = sensor->kind == JF_KIND_GPU ? GPU_MARGIN_NS : CPU_MARGIN_NS;
    const int64_t step_ns = JF_MAX(MOMENT_NS / 3, (run->end_ns - run->start_ns) / 100000);
    for (int64_t start_ns = run->start_ns; start_ns + MOMENT_NS <= run->end_ns; start_ns += step_ns)
        if (is_quiet(recording, sensor, start_ns - margin_ns,
                     start_ns + MOMENT_NS + CPU_MARGIN_NS) &&
            !add_moment(curve, start_ns, start_ns + MOMENT_NS, list))
            return false;
    return true;
}

static bool calibrate_on_quiet_moments(const jf_recording *recording, jf_recorded_series *series) {
    jf_readings readings = {0};
    jf_energy_curve curve = {0};
    watts_list list = {0};
    const bool ok = jf_sensor_readings(recording, series, NULL, &readings) &&
                    jf_curve_of_readings(&readings, &curve) &&
                    list_quiet_watts(recording, &series->series.sensor, &curve, &list);
    if (ok && list.count > 0) {
        const double watts = jf_quantile(list.items, list.count, 0.5);
        const double lower_watts = jf_quantile(list.items, list.count, 0.16);
        series->series.idle = (jf_calibrated_idle){
            watts, .error_watts = hypot(MOMENT_ERROR_SHARE * watts, watts - lower_watts)};
    }
    free(list.items);
    free(curve.pieces.items);
    jf_readings_free(&readings);
    return ok;
}

bool jf_find_true_idle(jf_recording *recording, jf_report *report) {
    jf_run_info *run = &recording->run;
    bool was_busy = false;
    for (size_t i = 0; run->process_id && i < recording->series.count; i++)
        was_busy |= counts(&recording->series.items[i]) &&
                    !was_quiet_at_first(recording, &recording->series.items[i].series.sensor);
    if (!was_busy)
        return true;
    jf_line unknown = "";
    bool uses_moments = false;
    for (size_t i = 0; i < recording->series.count; i++) {
        jf_recorded_series *series = &recording->series.items[i];
        if (!jf_series_gives_watts(&series->series) || series->series.idle.error_watts > 0)
            continue;
        if (!calibrate_on_quiet_moments(recording, series))
            return false;
        uses_moments |= counts(series);
        if (counts(series) && series->series.idle.error_watts == 0)
            jf_line_list(unknown, series->series.sensor.name);
    }
    run->idle_start_ns = run->idle_end_ns;
    if (*unknown)
        jf_report_warn(report,
                       "The process was already busy, and never paused, so the idle power of %s is "
                       "a guess. The joules hold, but the net joules are rough. Run `jouleflow "
                       "calibrate` while the machine is idle.",
                       unknown);
    else if (uses_moments)
        jf_report_warn(report, "The process was already busy when the recording began, so idle "
                               "power is taken from its quiet moments.");
    return true;
}

/* What others used while idle power was measured is part of that. */
static double cpu_seconds_of_others(const jf_recording *recording) {
    const jf_run_info *run = &recording->run;
    jf_recording before = *recording;
    before.run.start_ns = run->idle_start_ns;
    before.run.end_ns = run->idle_end_ns;
    const double usual_cpus = jf_run_has_idle_stretch(run) ? fmax(jf_other_cpus(&before), 0) : 0;
    return fmax(jf_other_cpus(recording) - usual_cpus, 0) * jf_seconds(run->end_ns - run->start_ns);
}

static double cpu_seconds_of_process(const jf_recording *recording) {
    return cpu_seconds(jf_recording_find(recording, NULL, JF_JOB_CPU), recording->run.start_ns,
                       recording->run.end_ns);
}

double jf_cpu_share_of_others(const jf_recording *recording) {
    const double others_s = recording->run.process_id && !jf_recording_has_spans(recording)
                                ? cpu_seconds_of_others(recording)
                                : 0;
    return others_s > 0 ? others_s / (others_s + cpu_seconds_of_process(recording)) : 0;
}

static void share_rows(const jf_division *division, double share, jf_attribution *attribution) {
    const uint32_t own_row = division->row_of_node[JF_NODE_REST];
    const uint32_t others_row = division->row_of_node[JF_NODE_OTHER_PROCESSES];
    if (own_row == others_row)
        return;
    const double joules = attribution->own[own_row].joules + attribution->own[others_row].joules;
    const double doubt_j2 = jf_square(CPU_SECOND_DOUBT * share * (1 - share) * joules);
    const double total_j2 = attribution->total.variance_j2;
    attribution->own[own_row] = attribution->inclusive[own_row] =
        (jf_net){share * joules, jf_square(share) * total_j2 + doubt_j2};
    attribution->own[others_row] = attribution->inclusive[others_row] =
        (jf_net){(1 - share) * joules, jf_square(1 - share) * total_j2 + doubt_j2};
}

void jf_share_by_cpu_time(const jf_recording *recording, const jf_series *series,
                          const jf_grouping *grouping, jf_attribution *attribution) {
    if (!recording->run.process_id || series->sensor.kind == JF_KIND_GPU ||
        series->quantity == JF_JOB_CPU || jf_recording_has_spans(recording))
        return;
    for (size_t i = 0; i < grouping->division_count; i++)
        share_rows(&grouping->divisions[i], 1 - jf_cpu_share_of_others(recording), attribution);
}
