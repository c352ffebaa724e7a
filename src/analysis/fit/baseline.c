#include "analysis/fit/baseline.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/size.h"

enum { MOST_BATCHES = 12 };

/* Idle power wanders with temperature by about this share, however steady a short look finds it.
 * The belief weighs as much as two batches. */
static const double USUAL_ERROR_SHARE = 0.01, USUAL_ERROR_WEIGHT = 2;

typedef struct {
    double joules, seconds;
} batch;

/* The first value of a slow or stalled counter is of unknown age, while each later one is timed by
 * its change. */
static bool shows_idle(const jf_design *design, size_t index) {
    const jf_observation *here = &design->observations.items[index], *next = here + 1;
    const bool is_ill_timed = index == 0 && !design->is_gauge && design->observations.count > 1 &&
                              jf_observation_is_quiet(next) &&
                              (here->reading.start.blur_ns > 2 * here->reading.end.blur_ns ||
                               here->reading.seconds > 2.5 * next->reading.seconds);
    return jf_observation_is_quiet(here) && !is_ill_timed;
}

/* Neighbouring readings are not independent, so the error is judged between batches of them. */
static size_t make_batches(const jf_design *design, batch *batches) {
    double quiet_s = 0, independent_count = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        if (shows_idle(design, i)) {
            quiet_s += observation->reading.seconds;
            independent_count += 1 / jf_observation_redundancy(observation);
        }
    }
    const double batch_count = fmin(fmax(floor(independent_count + 0.01), 1), MOST_BATCHES);
    size_t count = 0;
    double passed_s = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_reading *reading = &design->observations.items[i].reading;
        if (!shows_idle(design, i))
            continue;
        if (count == 0 || (count < MOST_BATCHES && passed_s + reading->seconds / 2 >=
                                                       quiet_s * (double)count / batch_count))
            batches[count++] = (batch){0};
        batches[count - 1].joules += reading->joules;
        batches[count - 1].seconds += reading->seconds;
        passed_s += reading->seconds;
    }
    return count;
}

/* Drops batches in which something else ran. */
static size_t drop_outliers(batch *batches, size_t count) {
    if (count < 5)
        return count;
    double values[MOST_BATCHES];
    for (size_t i = 0; i < count; i++)
        values[i] = batches[i].joules / batches[i].seconds;
    const double median_watts = jf_quantile(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median_watts);
    const double limit_watts = fmax(6 * jf_quantile(values, count, 0.5), 0.1 * median_watts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(batches[i].joules / batches[i].seconds - median_watts) <= limit_watts)
            batches[kept++] = batches[i];
    return kept;
}

static jf_baseline from_batches(const batch *batches, size_t count) {
    batch all = {0};
    for (size_t i = 0; i < count; i++) {
        all.joules += batches[i].joules;
        all.seconds += batches[i].seconds;
    }
    const double watts = all.joules / all.seconds;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += jf_square(batches[i].joules - watts * batches[i].seconds) / batches[i].seconds;
    const double freedom = (double)count - 1 + USUAL_ERROR_WEIGHT;
    const double variance =
        (squares / all.seconds + USUAL_ERROR_WEIGHT * jf_square(USUAL_ERROR_SHARE * watts)) /
        freedom;
    return (jf_baseline){.measured = true,
                         .watts = watts,
                         .error_watts = sqrt(variance) * jf_student_95(freedom) / 1.96,
                         .noise_j2_per_s = count > 1 ? squares / (double)(count - 1) : 0};
}

/* All that is known is that idle power is no more than the lowest readings. */
static bool guess(const jf_design *design, jf_baseline *baseline) {
    double *watts = calloc(design->observations.count + 1, sizeof *watts);
    if (!watts)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_reading *reading = &design->observations.items[i].reading;
        if (!reading->missing)
            watts[count++] = reading->joules / reading->seconds;
    }
    const double low_watts = count ? jf_quantile(watts, count, 0.02) : 0;
    free(watts);
    *baseline = (jf_baseline){.watts = low_watts / 2, .error_watts = low_watts / 3};
    return true;
}

bool jf_baseline_find(const jf_design *design, jf_baseline *baseline) {
    batch batches[MOST_BATCHES];
    const size_t count = drop_outliers(batches, make_batches(design, batches));
    if (count == 0)
        return guess(design, baseline);
    *baseline = from_batches(batches, count);
    return true;
}
