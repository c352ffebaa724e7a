#include "tune/setting.h"

#include <math.h>
#include <stdlib.h>

#include "tune/judge.h"
#include "tune/race.h"
#include "tune/references.h"

/* More threads, or a larger batch, must save this much: the race is no finer, and both have costs
 * that it does not see. */
static const double LEAST_SAVING = 0.04;

enum { BATCH_STEP = 4, LARGEST_CPU_BATCH = 64, LARGEST_GPU_BATCH = 256, RUNS_PER_BATCH_SIZE = 8 };

static bool is_allowed(const jf_tuner *t, const jf_session *platform) {
    return !t->options.devices || t->options.devices >> jf_session_device(platform) & 1;
}

static jf_status find_coarsest(jf_tuner *t, double until_share, jf_setting *setting) {
    jf_precision precisions[JF_PRECISION_COUNT];
    size_t untried = jf_tuner_precisions(t, setting->platform, precisions);
    for (bool fits = false; !fits && untried-- > 0 &&
                            jf_time_left_s(t, until_share) > jf_judging_s(t, setting->batch);) {
        jf_setting trial = *setting;
        trial.precision = precisions[untried];
        jf_variant *variant;
        JF_TRY(jf_tuner_add_variant(t, trial, &variant));
        JF_TRY(jf_judge(t, variant, false));
        fits = jf_errors_fit(t, &variant->tuned_on, false);
        jf_tuner_drop(t, variant);
        setting->precision = fits ? trial.precision : setting->precision;
        setting->misfits |= fits ? 0 : 1U << trial.precision;
    }
    return JF_OK;
}

static jf_status enter(jf_tuner *t, jf_variant_list *entrants, jf_setting setting) {
    jf_variant *variant;
    JF_TRY(jf_tuner_add_variant(t, setting, &variant));
    return jf_array_push(entrants, variant) ? JF_OK : jf_fail_memory(t->err);
}

static double burden_of(const jf_variant *variant) {
    return (double)variant->setting.threads * variant->setting.batch;
}

/* Races the entrants and drops them. The setting stays as it is unless one is found to be better,
 * so it should be the first of them. */
static jf_status choose_among(jf_tuner *t, jf_variant_list *entrants, double until_share,
                              jf_setting *setting, double *sample_s) {
    if (entrants->count > 1 || sample_s)
        JF_TRY(jf_race(t, *entrants, until_share, t->options.goal == JF_GOAL_ENERGY));
    double least = INFINITY;
    for (size_t i = 0; i < entrants->count; i++)
        least = fmin(least, jf_cost_of(t, entrants->items[i]));
    const jf_variant *best = NULL;
    for (size_t i = 0; isfinite(least) && i < entrants->count; i++) {
        const jf_variant *variant = entrants->items[i];
        if (jf_cost_of(t, variant) * (1 - LEAST_SAVING) <= least &&
            (!best || burden_of(variant) < burden_of(best)))
            best = variant;
    }
    if (best) {
        *setting = best->setting;
        jf_thin_references(t, best->seconds);
    }
    if (sample_s)
        *sample_s = best ? best->seconds : NAN;
    while (entrants->count)
        jf_tuner_drop(t, entrants->items[--entrants->count]);
    return JF_OK;
}

/* All the threads, then each power of two below that. A GPU needs no more than one. */
static jf_status enter_threads(jf_tuner *t, jf_variant_list *entrants, jf_setting setting) {
    JF_TRY(enter(t, entrants, setting));
    const int most = t->options.threads || setting.platform->backend ? 1 : setting.threads;
    for (setting.threads = JF_MAX_THREADS; setting.threads > 0; setting.threads /= 2)
        if (setting.threads < most)
            JF_TRY(enter(t, entrants, setting));
    return JF_OK;
}

static jf_status enter_batches(jf_tuner *t, jf_variant_list *entrants, jf_setting setting,
                               double samples_that_fit) {
    const int largest = setting.platform->backend ? LARGEST_GPU_BATCH : LARGEST_CPU_BATCH;
    for (setting.batch = BATCH_STEP;
         setting.batch <= largest && setting.batch * RUNS_PER_BATCH_SIZE <= samples_that_fit;
         setting.batch *= BATCH_STEP)
        JF_TRY(enter(t, entrants, setting));
    return JF_OK;
}

static jf_status search(jf_tuner *t, double until_share, jf_variant_list *entrants,
                        jf_setting *setting) {
    bool batches =
        t->options.batch > 1 || (!t->options.batch && t->options.goal != JF_GOAL_LATENCY);
    const char *obstacle = NULL;
    if (batches)
        JF_TRY(jf_find_batching_obstacle(t, &obstacle));
    if (t->options.batch > 1 && obstacle)
        return jf_fail(t->err, JF_BAD_ARGUMENT, "the batch is %d, but %s", t->options.batch,
                       obstacle);
    batches &= !t->options.batch && !obstacle;

    jf_setting on_gpu = {0};
    for (size_t p = 0; p < t->platform_count; p++) {
        jf_setting start = {t->platforms[p],
                            t->before->setting.threads,
                            JF_MAX(t->options.batch, 1),
                            JF_PRECISION_FP32,
                            JF_KERNEL_AUTO,
                            0};
        if (!is_allowed(t, start.platform))
            continue;
        if (start.platform->backend && !t->options.threads)
            start.threads = 1;
        JF_TRY(find_coarsest(t, until_share, &start));
        *setting = entrants->count ? *setting : start;
        on_gpu = start.platform->backend ? start : on_gpu;
        JF_TRY(enter_threads(t, entrants, start));
    }
    double sample_s;
    const double halfway = until_share - jf_time_left_s(t, until_share) / t->ticker.limit_s / 2;
    JF_TRY(choose_among(t, entrants, batches ? halfway : until_share, setting,
                        batches ? &sample_s : NULL));
    if (!batches)
        return JF_OK;

    /* A GPU that loses on one sample may win on many. */
    const double samples_that_fit =
        jf_time_left_s(t, until_share) / (isnan(sample_s) ? t->run_s : sample_s);
    JF_TRY(enter(t, entrants, *setting));
    JF_TRY(enter_batches(t, entrants, *setting, samples_that_fit));
    if (on_gpu.platform && on_gpu.platform != setting->platform)
        JF_TRY(enter_batches(t, entrants, on_gpu, samples_that_fit));
    return choose_among(t, entrants, until_share, setting, NULL);
}

jf_status jf_find_setting(jf_tuner *t, double until_share, jf_setting *setting) {
    jf_variant_list entrants = {0};
    const jf_status status = search(t, until_share, &entrants, setting);
    free(entrants.items);
    return status;
}
