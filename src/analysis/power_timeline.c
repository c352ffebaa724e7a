#include "analysis/power_timeline.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/readings/sensor_curve.h"
#include "base/size.h"

enum { MOST_STEPS = 200 };
static const int64_t SHORTEST_STEP_NS = 100 * JF_NS_PER_MS;

/* 0.1 s, 0.2 s, 0.5 s, 1 s and so on. */
static int64_t choose_step_ns(int64_t length_ns) {
    int64_t step_ns = SHORTEST_STEP_NS;
    for (int turn = 0; length_ns / step_ns >= MOST_STEPS; turn++)
        step_ns = turn % 3 == 1 ? step_ns / 2 * 5 : step_ns * 2;
    return step_ns;
}

typedef struct {
    const jf_run_info *run;
    int64_t step_ns;
    size_t count;
} steps;

/* The last step takes in a remainder that is too brief to read. */
static int64_t edge_ns(steps all, size_t index) {
    return index < all.count ? all.run->start_ns + (int64_t)index * all.step_ns : all.run->end_ns;
}

static bool add_sensor(const jf_recording *recording, const jf_sensor_info *sensor, steps all,
                       bool is_first_of_kind, jf_power_step *list) {
    const jf_recorded_series *series = jf_series_of_sensor(recording, sensor);
    jf_energy_curve curve = {0};
    const bool ok = !series || jf_sensor_curve(recording, series, &curve);
    for (size_t i = 0; ok && i < all.count; i++) {
        const jf_integral seen = jf_curve_between(&curve, edge_ns(all, i), edge_ns(all, i + 1));
        const double seconds = jf_seconds(seen.covered_ns);
        const double watts = seconds > list[i].seconds / 2 ? seen.joules / seconds : NAN;
        double *of_kind = &list[i].watts_by_kind[sensor->kind];
        *of_kind = is_first_of_kind ? watts : *of_kind + watts;
        list[i].watts += watts;
    }
    free(curve.pieces.items);
    return ok;
}

bool jf_list_power_steps(const jf_recording *recording, int64_t origin_ns, jf_report *summary) {
    const jf_run_info *run = &recording->run;
    const int64_t length_ns = run->end_ns - run->start_ns;
    if (!run->process_id || length_ns <= 0 || isnan(summary->totals.energy.joules))
        return true;
    steps all = {run, .step_ns = choose_step_ns(length_ns)};
    all.count = (size_t)JF_MAX((length_ns + all.step_ns / 2) / all.step_ns, 1);
    const jf_recorded_series *cpu_time = jf_recording_find(recording, NULL, JF_JOB_CPU);
    for (size_t i = 0; i < all.count; i++) {
        const int64_t start_ns = edge_ns(all, i), end_ns = edge_ns(all, i + 1);
        const double seconds = jf_seconds(end_ns - start_ns);
        const double cpu_s =
            cpu_time ? jf_series_value_at(cpu_time, end_ns) - jf_series_value_at(cpu_time, start_ns)
                     : NAN;
        const jf_power_step step = {1, jf_seconds(start_ns - origin_ns), seconds,
                                    .watts_by_kind = {NAN, NAN, NAN, NAN}, .cpus = cpu_s / seconds};
        if (!jf_array_push(&summary->power_steps, step))
            return false;
    }
    bool has_kind[JF_KIND_COUNT] = {false};
    for (size_t i = 0; i < summary->sensors.count; i++) {
        const jf_sensor_info *sensor = summary->sensors.items[i].info;
        if (sensor->in_total && !add_sensor(recording, sensor, all, !has_kind[sensor->kind],
                                            summary->power_steps.items))
            return false;
        has_kind[sensor->kind] |= sensor->in_total;
    }
    return true;
}

bool jf_gather_power_steps(jf_report *report) {
    for (size_t run = 0; run < report->sources.count; run++) {
        const jf_report *summary = report->sources.items[run].summary;
        for (size_t i = 0; i < summary->power_steps.count; i++) {
            jf_power_step step = summary->power_steps.items[i];
            step.run = (int)run + 1;
            if (!jf_array_push(&report->power_steps, step))
                return false;
        }
    }
    return true;
}
