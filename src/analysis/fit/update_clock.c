#include "analysis/fit/update_clock.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/size.h"

/* A block is short enough for the device's clock and ours to drift apart by little. */
enum { BLOCK_OBSERVATIONS = 128, PHASES = 64 };

/* The share of the residuals that the sawtooth must explain. By chance it explains a twentieth. */
static const double LEAST_EXPLAINED = 0.3;

/* How far an update may be from its time, in updates. A read that close to one is of no use, since
 * it may have come before or after. */
static const double JITTER = 0.08;

bool jf_could_lock_to_updates(const jf_readings *readings, int64_t update_ns) {
    size_t count = 0;
    for (size_t i = 0; i < readings->list.count && !readings->is_gauge; i++)
        count += update_ns > 0 && readings->list.items[i].end.blur_ns == update_ns;
    return count >= BLOCK_OBSERVATIONS;
}

typedef struct {
    int64_t start_ns, end_ns;
    double update_ns;
    double
        phase; /* Updates come this many updates after start_ns, and each whole one from there. */
} update_clock;

static double updates_since_start(const update_clock *clock, int64_t time_ns) {
    return (double)(time_ns - clock->start_ns) / clock->update_ns;
}

static inline double fraction(double value) {
    return value - floor(value);
}

static bool is_whole_update(const update_clock *clock, jf_edge edge) {
    return edge.blur_ns == (int64_t)clock->update_ns;
}

static bool find_phase(const jf_fit *fit, size_t first, size_t count, update_clock *clock) {
    double before = 0, after[PHASES] = {0};
    for (size_t i = first; i < first + count; i++) {
        const jf_reading *reading = &fit->design->observations.items[i].reading;
        const jf_edge edges[] = {reading->start, reading->end};
        double place[2], joules_per_update[2];
        for (size_t side = 0; side < 2; side++) {
            place[side] = fraction(updates_since_start(clock, edges[side].time_ns));
            joules_per_update[side] =
                is_whole_update(clock, edges[side])
                    ? jf_fit_edge_watts(fit, i + side) * clock->update_ns * 1e-9
                    : 0;
        }
        const double residual_j = fit->observations[i].residual_j;
        before += fit->weights[i] * jf_square(residual_j);
        for (int step = 0; step < PHASES; step++) {
            const double phase = (double)step / PHASES;
            const double start = place[0] - phase + (place[0] < phase ? 0.5 : -0.5);
            const double end = place[1] - phase + (place[1] < phase ? 0.5 : -0.5);
            after[step] += fit->weights[i] * jf_square(residual_j + joules_per_update[1] * end -
                                                       joules_per_update[0] * start);
        }
    }
    int best = 0;
    for (int step = 1; step < PHASES; step++)
        best = after[step] < after[best] ? step : best;
    /* Between two reads' phases nothing changes the score, so the middle of that run is taken. */
    int below = 0, above = 0;
    const double as_good = after[best] * (1 + 2.0 / (double)count);
    while (below < PHASES / 4 && after[(best - below - 1 + PHASES) % PHASES] <= as_good)
        below++;
    while (above < PHASES / 4 && after[(best + above + 1) % PHASES] <= as_good)
        above++;
    clock->phase = (best + (above - below) / 2.0) / PHASES;
    return after[best] < (1 - LEAST_EXPLAINED) * before && below + above < JITTER * PHASES;
}

static bool is_near_update(const update_clock *clock, int64_t time_ns) {
    const double age = fraction(updates_since_start(clock, time_ns) - clock->phase);
    return age < JITTER || age > 1 - JITTER;
}

/* Reads in step with the updates all have one phase, which says nothing of the updates' own. A lock
 * onto it would join all their readings into one. */
static bool reads_are_spread(const jf_observation *observations, size_t count,
                             const update_clock *clock) {
    size_t near_count = 0;
    for (size_t i = 0; i < count; i++)
        near_count += is_near_update(clock, observations[i].reading.start.time_ns);
    return 2 * near_count < count;
}

/* Works through the readings in place, from *next on, and writes them back from *kept on. */
static void move_edges(const update_clock *clock, jf_readings *readings, size_t *next,
                       size_t *kept) {
    jf_reading *list = readings->list.items;
    for (; *next < readings->list.count && list[*next].start.time_ns < clock->end_ns; ++*next) {
        jf_reading reading = list[*next];
        jf_reading *last = *kept > 0 ? &list[*kept - 1] : NULL;
        const bool movable = last && !last->missing && !reading.missing &&
                             reading.start.time_ns >= clock->start_ns &&
                             is_whole_update(clock, reading.start) &&
                             fmin(last->seconds, reading.seconds) > clock->update_ns * 1e-9;
        const double age =
            fraction(updates_since_start(clock, reading.start.time_ns) - clock->phase);
        if (movable && is_near_update(clock, reading.start.time_ns)) {
            last->end = reading.end;
            last->joules += reading.joules;
            last->seconds = jf_edges_apart_s(last->start, last->end);
            continue;
        }
        if (movable) {
            const double blur_ns = 1.5 * JITTER * clock->update_ns;
            reading.start.time_ns -= llround(age * clock->update_ns - blur_ns / 2);
            reading.start.blur_ns = llround(blur_ns);
            last->end = reading.start;
            last->seconds = jf_edges_apart_s(last->start, last->end);
            reading.seconds = jf_edges_apart_s(reading.start, reading.end);
        }
        list[(*kept)++] = reading;
    }
}

void jf_lock_to_updates(const jf_fit *fit, double update_s, jf_readings *readings) {
    const jf_observation *observations = fit->design->observations.items;
    const size_t total = fit->design->observations.count;
    size_t next = 0, kept = 0;
    for (size_t first = 0, count; total - first >= BLOCK_OBSERVATIONS; first += count) {
        count = total - first < 2 * BLOCK_OBSERVATIONS ? total - first : BLOCK_OBSERVATIONS;
        update_clock clock = {observations[first].reading.start.time_ns,
                              observations[first + count - 1].reading.end.time_ns,
                              .update_ns = update_s * 1e9};
        if (find_phase(fit, first, count, &clock) &&
            reads_are_spread(observations + first, count, &clock))
            move_edges(&clock, readings, &next, &kept);
    }
    while (next < readings->list.count)
        readings->list.items[kept++] = readings->list.items[next++];
    readings->list.count = kept;
}
