#include "analysis/machine/update_period.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/clock.h"

enum { FEWEST_WAITS = 4 };

/* A gauge that holds one value at rest changes at odd times, which say nothing of its clock.
 * Only waits of two reads or more tell such chance from a clock. */
static const double REGULAR_SHARE = 0.75, LEAST_GAUGE_READS = 1.9;

static const double NEARLY_EVERY_READ = 0.9;

/* Each change is seen up to one read late, which the mean cancels and the median does not. */
static double regular_wait_s(double *waits_s, size_t count, double read_s) {
    const double median_s = jf_quantile(waits_s, count, 0.5);
    double sum_s = 0, regular_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fabs(waits_s[i] - median_s) <= read_s + median_s / 4) {
            sum_s += waits_s[i];
            regular_count++;
        }
    }
    return regular_count >= REGULAR_SHARE * (double)count ? sum_s / regular_count : 0;
}

/* The analysis follows the device's clock over a thousand updates, which needs far more digits than
 * a mean wait has. So this fits a line through the times of the changes that were seen promptly. */
static double refined_s(const jf_sample *samples, size_t count, double read_s, double rough_s) {
    double points = 0, update = 0, last_s = 0;
    double mean_update = 0, mean_s = 0, squares = 0, products = 0;
    for (size_t i = 1; i < count; i++) {
        if (samples[i].raw == samples[i - 1].raw ||
            jf_seconds(samples[i].time_ns - samples[i - 1].time_ns) > 1.5 * read_s)
            continue;
        const double time_s = jf_seconds(samples[i].time_ns - samples[0].time_ns);
        update += round((time_s - last_s) / rough_s);
        last_s = time_s;
        const double offset = update - mean_update;
        points++;
        mean_update += offset / points;
        mean_s += (time_s - mean_s) / points;
        squares += offset * (update - mean_update);
        products += offset * (time_s - mean_s);
    }
    return squares > 0 ? products / squares : rough_s;
}

bool jf_update_period_find(const jf_recorded_series *series, jf_update_period *period) {
    *period = (jf_update_period){0};
    const jf_sample *samples = series->samples.items;
    const size_t count = series->samples.count;
    if (count <= FEWEST_WAITS)
        return true;
    double *waits_s = calloc(count, sizeof *waits_s);
    if (!waits_s)
        return false;
    for (size_t i = 1; i < count; i++)
        waits_s[i - 1] = jf_seconds(samples[i].time_ns - samples[i - 1].time_ns);
    const double read_s = jf_quantile(waits_s, count - 1, 0.5);

    size_t wait_count = 0, change_count = 0;
    bool by_single_counts = series->series.quantity == JF_ENERGY;
    for (size_t i = 1, changed = 0; i < count; i++) {
        if (samples[i].raw == samples[i - 1].raw)
            continue;
        by_single_counts &= (uint64_t)samples[i].raw - (uint64_t)samples[i - 1].raw == 1;
        if (change_count++ > 0)
            waits_s[wait_count++] = jf_seconds(samples[i].time_ns - samples[changed].time_ns);
        changed = i;
    }
    /* A counter that moves by single counts is paced by the power, not by its clock. */
    const double rough_s = wait_count >= FEWEST_WAITS && !by_single_counts
                               ? regular_wait_s(waits_s, wait_count, read_s)
                               : 0;
    free(waits_s);
    const bool is_gauge = series->series.quantity == JF_POWER;
    if ((double)change_count >= NEARLY_EVERY_READ * (double)(count - 1))
        period->at_most_s = read_s;
    else if (rough_s > (is_gauge ? LEAST_GAUGE_READS * read_s : 0))
        period->seconds =
            rough_s > 2 * read_s ? refined_s(samples, count, read_s, rough_s) : rough_s;
    return true;
}
