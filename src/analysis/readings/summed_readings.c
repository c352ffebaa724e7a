#include "analysis/readings/summed_readings.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

/* Less than this is rounding. */
static const int64_t SHORTEST_GAP_NS = JF_NS_PER_MS;

typedef struct {
    jf_readings spliced;
    int64_t until_ns; /* The end of the time that they stand for. */
    bool ends_in_sum;
} splicer;

static bool add_between(splicer *s, int64_t start_ns, int64_t end_ns, double joules) {
    const jf_reading reading = {
        {start_ns, 0}, {end_ns, 0},   jf_seconds(end_ns - start_ns), isnan(joules) ? 0 : joules,
        isnan(joules), .is_sum = true};
    return start_ns >= end_ns || jf_array_push(&s->spliced.list, reading);
}

static bool add_gap_until(splicer *s, int64_t time_ns) {
    return s->spliced.list.count == 0 || time_ns - s->until_ns < SHORTEST_GAP_NS ||
           add_between(s, s->until_ns, time_ns, NAN);
}

/* Where in the interval the sensor failed is unknown, and makes no difference to the fit. */
static bool add_sum(splicer *s, const jf_sample_sum *sum) {
    const int64_t read_until_ns =
        sum->end_ns - (sum->unread_ns < SHORTEST_GAP_NS ? 0 : sum->unread_ns);
    const bool ok = add_gap_until(s, sum->start_ns) &&
                    add_between(s, sum->start_ns, read_until_ns, sum->amount) &&
                    add_between(s, read_until_ns, sum->end_ns, NAN);
    s->spliced.dead &= !(sum->amount > 0);
    s->until_ns = sum->end_ns;
    s->ends_in_sum = true;
    return ok;
}

/* The windows of a gauge may overlap. Each stands for the time around its middle. */
static int64_t overhang_ns(const jf_reading *reading) {
    return llround((jf_edges_apart_s(reading->start, reading->end) - reading->seconds) / 2 * 1e9);
}

static bool add_part(splicer *s, jf_reading reading, int64_t start_ns, int64_t end_ns,
                     bool is_cut) {
    if (is_cut && start_ns >= end_ns)
        return true;
    const double joules =
        reading.missing ? NAN : reading.joules * jf_seconds(end_ns - start_ns) / reading.seconds;
    const bool ok = (!s->ends_in_sum || add_gap_until(s, start_ns)) &&
                    (is_cut ? add_between(s, start_ns, end_ns, joules)
                            : jf_array_push(&s->spliced.list, reading));
    s->until_ns = end_ns;
    s->ends_in_sum = false;
    return ok;
}

bool jf_splice_in_sums(const jf_recorded_series *series, jf_readings *readings) {
    if (series->sums.count == 0 || !jf_series_gives_watts(&series->series))
        return true;
    splicer s = {.spliced = *readings};
    s.spliced.list = (__typeof__(s.spliced.list)){0};
    const jf_sample_sum *sum = series->sums.items, *end = sum + series->sums.count;
    bool ok = true;
    for (size_t i = 0; ok && i < readings->list.count; i++) {
        const jf_reading reading = readings->list.items[i];
        const int64_t whole_start_ns = jf_edge_middle_ns(reading.start) + overhang_ns(&reading);
        const int64_t end_ns = jf_edge_middle_ns(reading.end) - overhang_ns(&reading);
        int64_t start_ns = s.ends_in_sum ? JF_MAX(whole_start_ns, s.until_ns) : whole_start_ns;
        for (; ok && sum < end && sum->start_ns < end_ns; sum++) {
            ok = add_part(&s, reading, start_ns, sum->start_ns, true) && add_sum(&s, sum);
            start_ns = JF_MAX(start_ns, sum->end_ns);
        }
        ok = ok && add_part(&s, reading, start_ns, end_ns, start_ns != whole_start_ns);
    }
    for (; ok && sum < end; sum++)
        ok = add_sum(&s, sum);
    jf_readings_free(readings);
    *readings = s.spliced;
    return ok;
}
