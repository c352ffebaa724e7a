#include "analysis/readings/cross_check.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

/* Boards differ by about 5% in steady power, and a part-time gauge misses more on top of that. */
static const double AGREEMENT_SHARE = 0.1;

/* The middle of the time that a reading stands for. */
static int64_t centre_ns(const jf_reading *reading) {
    return jf_edge_middle_ns(reading->start) / 2 + jf_edge_middle_ns(reading->end) / 2;
}

/* The gauge's joules between two times; NaN unless it covers most of them. Call it in time order.
 */
static double gauge_joules(const jf_readings *gauge, size_t *next, int64_t start_ns,
                           int64_t end_ns) {
    double joules = 0, seconds = 0;
    for (size_t i = *next; i < gauge->list.count; i++) {
        const jf_reading *reading = &gauge->list.items[i];
        const double from_s = jf_seconds(centre_ns(reading) - start_ns) - reading->seconds / 2;
        const double to_s = from_s + reading->seconds, length_s = jf_seconds(end_ns - start_ns);
        if (to_s <= 0)
            *next = i + 1;
        if (from_s >= length_s)
            break;
        if (to_s > 0 && !reading->missing) {
            const double shared_s = fmin(to_s, length_s) - fmax(from_s, 0);
            joules += reading->joules * shared_s / reading->seconds;
            seconds += shared_s;
        }
    }
    const double length_s = jf_seconds(end_ns - start_ns);
    return seconds > 0 && seconds >= length_s / 2 ? joules * length_s / seconds : NAN;
}

jf_cross_check jf_compare_counter_and_gauge(const jf_readings *counter, const jf_readings *gauge) {
    jf_cross_check result = {0};
    double least_watts = INFINITY, most_watts = 0;
    size_t next = 0;
    for (size_t i = 0; i < counter->list.count; i++) {
        const jf_reading *reading = &counter->list.items[i];
        const double joules = gauge_joules(gauge, &next, jf_edge_middle_ns(reading->start),
                                           jf_edge_middle_ns(reading->end));
        if (reading->missing || isnan(joules))
            continue;
        result.counter_joules += reading->joules;
        result.gauge_joules += joules;
        least_watts = fmin(least_watts, joules / reading->seconds);
        most_watts = fmax(most_watts, joules / reading->seconds);
    }
    /* The two see a change of power at different times, which matters at the ends. */
    const double edge_joules =
        fmax(most_watts - least_watts, 0) * gauge->lag_s / 2 + most_watts * counter->lag_s / 4;
    result.disagree = fabs(result.counter_joules - result.gauge_joules) >
                      AGREEMENT_SHARE * result.gauge_joules + edge_joules;
    return result;
}

bool jf_bridge_gaps(jf_readings *counter, const jf_readings *gauge, double *bridged_s) {
    /* Pieces as long as the gauge's lag are about as independent as a counter's readings. */
    const int64_t piece_ns =
        (int64_t)fmin(fmax(gauge->lag_s, 1e-3) * 1e9, (double)JF_TIME_LIMIT_NS / 4);
    const int64_t gauge_end_ns = gauge->list.items[gauge->list.count - 1].end.time_ns;
    jf_readings bridged = *counter;
    bridged.list.items = NULL;
    bridged.list.count = bridged.list.capacity = 0;
    size_t next = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < counter->list.count; i++) {
        jf_reading rest = counter->list.items[i];
        const bool is_gap = rest.missing && rest.seconds > counter->lag_s / 2;
        for (bool done = false; ok && !done;) {
            jf_reading piece = rest;
            const int64_t start_ns = jf_edge_middle_ns(rest.start);
            done = !is_gap || jf_edge_middle_ns(rest.end) - start_ns < 2 * piece_ns ||
                   start_ns > gauge_end_ns ||
                   bridged.list.count > counter->list.count + gauge->list.count;
            if (!done)
                rest.start = piece.end = (jf_edge){start_ns + piece_ns / 2 * 3, piece_ns};
            const double joules =
                is_gap ? gauge_joules(gauge, &next, start_ns, jf_edge_middle_ns(piece.end)) : NAN;
            piece.seconds = jf_edges_apart_s(piece.start, piece.end);
            if (!isnan(joules)) {
                piece.joules = joules;
                piece.missing = false;
                *bridged_s += piece.seconds;
            }
            ok = jf_array_push(&bridged.list, piece);
        }
    }
    jf_readings_free(ok ? counter : &bridged);
    if (ok)
        *counter = bridged;
    return ok;
}
