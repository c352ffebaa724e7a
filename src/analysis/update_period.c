#include "analysis/update_period.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/clock.h"

enum { FEWEST_WAITS = 4 };

/* A gauge that holds one value at rest changes at odd times, which say nothing of its clock. */
static const double REGULAR_SHARE = 0.75;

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
    if ((double)change_count >= NEARLY_EVERY_READ * (double)(count - 1))
        period->at_most_s = read_s;
    else if (wait_count >= FEWEST_WAITS && !by_single_counts)
        period->seconds = regular_wait_s(waits_s, wait_count, read_s);
    free(waits_s);
    return true;
}
