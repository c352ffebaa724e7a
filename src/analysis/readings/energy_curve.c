#include "analysis/readings/energy_curve.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/size.h"

static jf_integral until_in_piece(const jf_curve_piece *piece, int64_t time_ns) {
    const int64_t inside_ns = JF_MIN(time_ns, piece->end_ns) - piece->start_ns;
    const double share = (double)inside_ns / (double)(piece->end_ns - piece->start_ns);
    const double watts = piece->start_watts + (piece->end_watts - piece->start_watts) * share / 2;
    return (jf_integral){piece->before.joules + watts * jf_seconds(inside_ns),
                         piece->before.covered_ns + inside_ns};
}

static bool add_piece(jf_energy_curve *curve, int64_t start_ns, int64_t end_ns, double start_watts,
                      double end_watts) {
    jf_curve_piece piece = {start_ns, end_ns, start_watts, end_watts, {0, 0}};
    if (curve->pieces.count > 0)
        piece.before = until_in_piece(&curve->pieces.items[curve->pieces.count - 1], INT64_MAX);
    return start_ns >= end_ns || jf_array_push(&curve->pieces, piece);
}

static bool measure_resolution(jf_energy_curve *curve) {
    double *lengths_s = calloc(curve->pieces.count, sizeof *lengths_s);
    if (!lengths_s)
        return false;
    for (size_t i = 0; i < curve->pieces.count; i++)
        lengths_s[i] = jf_seconds(curve->pieces.items[i].end_ns - curve->pieces.items[i].start_ns);
    curve->resolution_s = jf_quantile(lengths_s, curve->pieces.count, 0.5);
    free(lengths_s);
    return true;
}

bool jf_curve_of_samples(const jf_recorded_series *series, jf_energy_curve *curve) {
    *curve = (jf_energy_curve){.resolution_s = series->series.update_s};
    const bool is_gauge = series->series.quantity == JF_POWER;
    for (size_t i = 1; i < series->samples.count; i++) {
        const jf_sample from = series->samples.items[i - 1], to = series->samples.items[i];
        const double first = (double)from.raw * series->series.unit;
        const double last = (double)to.raw * series->series.unit;
        if (from.time_ns == to.time_ns || (is_gauge ? first < 0 || last < 0 : last < first))
            continue;
        const double watts = (last - first) / jf_seconds(to.time_ns - from.time_ns);
        if (!add_piece(curve, from.time_ns, to.time_ns, is_gauge ? first : watts,
                       is_gauge ? last : watts))
            return false;
    }
    return curve->resolution_s > 0 || curve->pieces.count == 0 || measure_resolution(curve);
}

/* A sensor shows nothing new while it waits for an update, so a brief gap has the power beside it.
 */
static double watts_of_reading(const jf_readings *readings, size_t index) {
    const jf_reading *reading = &readings->list.items[index];
    if (reading->missing && reading->seconds <= readings->lag_s && readings->list.count > 1)
        reading += index > 0 ? -1 : 1;
    return reading->missing || reading->seconds <= 0 ? NAN : reading->joules / reading->seconds;
}

bool jf_curve_of_readings(const jf_readings *readings, jf_energy_curve *curve) {
    *curve = (jf_energy_curve){.resolution_s = fmax(readings->period_s, readings->lag_s / 2)};
    int64_t now_ns = 0;
    for (size_t i = 0; i < readings->list.count; i++) {
        const jf_reading *reading = &readings->list.items[i];
        /* The windows of a gauge may overlap. Each stands for the time around its middle. */
        const int64_t overhang_ns =
            llround((jf_edges_apart_s(reading->start, reading->end) - reading->seconds) / 2 * 1e9);
        const int64_t end_ns = jf_edge_middle_ns(reading->end) - overhang_ns;
        if (i == 0)
            now_ns = jf_edge_middle_ns(reading->start) + overhang_ns;
        const double watts = watts_of_reading(readings, i);
        if (!isnan(watts) && !add_piece(curve, now_ns, end_ns, watts, watts))
            return false;
        now_ns = JF_MAX(now_ns, end_ns);
    }
    return true;
}

size_t jf_curve_pieces_begun(const jf_energy_curve *curve, int64_t time_ns) {
    size_t begun = 0;
    for (size_t after = curve->pieces.count; begun < after;) {
        const size_t middle = begun + (after - begun) / 2;
        if (curve->pieces.items[middle].start_ns <= time_ns)
            begun = middle + 1;
        else
            after = middle;
    }
    return begun;
}

jf_integral jf_curve_until(const jf_energy_curve *curve, int64_t time_ns) {
    const size_t begun = jf_curve_pieces_begun(curve, time_ns);
    return begun ? until_in_piece(&curve->pieces.items[begun - 1], time_ns) : (jf_integral){0, 0};
}

jf_integral jf_curve_between(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns) {
    const jf_integral start = jf_curve_until(curve, start_ns), end = jf_curve_until(curve, end_ns);
    return (jf_integral){end.joules - start.joules, end.covered_ns - start.covered_ns};
}
