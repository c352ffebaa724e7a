/* The steps of a search, and how they share its time. */
#include <math.h>
#include <stdlib.h>

#include "base/cpus.h"
#include "base/options.h"
#include "tune/final.h"
#include "tune/mix.h"
#include "tune/references.h"
#include "tune/setting.h"

static const double DEFAULT_MAX_ERROR = 0.01, DEFAULT_LIMIT_S = 60, SHORTEST_LIMIT_S = 1;

/* Each step ends by this share of the time. What it does not use goes to the next. */
static const double REFERENCES_END = 0.08, SETTING_END = 0.35, MIX_END = 0.75;

enum { LARGEST_BATCH = 65536 };

static jf_status take_options(const jf_tune_options *given, jf_tune_options *options,
                              jf_error *err) {
    JF_TRY(jf_options_copy(options, sizeof *options, given, err));
    options->max_error = options->max_error != 0 ? options->max_error : DEFAULT_MAX_ERROR;
    options->time_limit_s = options->time_limit_s != 0 ? options->time_limit_s : DEFAULT_LIMIT_S;
    options->model_name = options->model_name ? options->model_name : "";
    if (!jf_goal_name(options->goal) || !jf_metric_name(options->metric) ||
        options->devices >> JF_DEVICE_COUNT)
        return jf_fail(err, JF_BAD_ARGUMENT, "the goal, the metric or a device is not a known one");
    if (!isfinite(options->max_error))
        return jf_fail(err, JF_BAD_ARGUMENT, "max_error is %g, but must be a number",
                       options->max_error);
    if (!(options->time_limit_s >= SHORTEST_LIMIT_S) || isinf(options->time_limit_s))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the time limit is %g s, but must be %g s or more, and finite",
                       options->time_limit_s, SHORTEST_LIMIT_S);
    if ((options->metric == JF_METRIC_CALLBACK) != (options->error_function != NULL))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the metric \"callback\" and an error function go together");
    if (options->threads < 0 || options->threads > JF_MAX_THREADS || options->batch < 0 ||
        options->batch > LARGEST_BATCH)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "threads must be from 1 to %d, and the batch from 1 to %d", JF_MAX_THREADS,
                       LARGEST_BATCH);
    return JF_OK;
}

static jf_status add_platform(jf_tuner *t, jf_device device, const jf_level *level, jf_error *err) {
    const jf_session_options options = {.size = sizeof options,
                                        .threads = 1,
                                        .operators = t->options.operators,
                                        .operator_count = t->options.operator_count,
                                        .device = device,
                                        .no_monitor = 1};
    JF_TRY(
        jf_session_create_with(t->graph, &options, level, &t->platforms[t->platform_count], err));
    t->platform_count++;
    return JF_OK;
}

/* AVX-512 can lower the clock, or draw more than it saves. */
static jf_status open_platforms(jf_tuner *t) {
    jf_level widest, narrower;
    JF_TRY(jf_level_select(getenv("JOULEFLOW_ISA"), &widest, t->err));
    JF_TRY(add_platform(t, JF_DEVICE_CPU, &widest, t->err));
    if (strcmp(widest.kernels->name, "avx512") == 0) {
        JF_TRY(jf_level_select("avx2", &narrower, t->err));
        JF_TRY(add_platform(t, JF_DEVICE_CPU, &narrower, t->err));
    }
    if (t->options.devices >> JF_DEVICE_CUDA & 1)
        return add_platform(t, JF_DEVICE_CUDA, &widest, t->err);
    if (!t->options.devices)
        (void)add_platform(t, JF_DEVICE_CUDA, &widest, NULL);
    return JF_OK;
}

static jf_status search(jf_tuner *t, const jf_feed *samples, size_t feed_count) {
    JF_TRY(jf_samples_init(&t->samples, t->graph, samples, feed_count, t->err));
    JF_TRY(open_platforms(t));
    const int threads =
        t->options.threads ? t->options.threads : JF_MIN(jf_cpus_available(), JF_MAX_THREADS);
    jf_setting setting = {t->platforms[0], threads, 1, JF_PRECISION_FP32, JF_KERNEL_AUTO, 0};
    JF_TRY(jf_tuner_add_variant(t, setting, &t->before));
    JF_TRY(jf_make_references(t, REFERENCES_END));
    jf_variant *mixed;
    JF_TRY(jf_find_setting(t, SETTING_END, &setting));
    JF_TRY(jf_find_mix(t, setting, MIX_END, &mixed));
    return jf_hold_final(t, setting, mixed);
}

static void release(jf_tuner *t) {
    for (size_t i = 0; i < t->variants.count; i++)
        jf_variant_free(t->variants.items[i]);
    free(t->variants.items);
    for (size_t i = 0; i < t->platform_count; i++)
        jf_session_free(t->platforms[i]);
    for (size_t i = 0; i < t->references.count; i++) {
        for (size_t o = 0; o < t->graph->outputs.count; o++)
            jf_tensor_free(t->references.items[i][o]);
        free(t->references.items[i]);
    }
    free(t->references.items);
    jf_samples_free(&t->samples);
}

jf_status jf_tune(const jf_graph *graph, const jf_feed *samples, size_t feed_count,
                  const jf_tune_options *options, jf_tuning **tuning, jf_error *err) {
    *tuning = NULL;
    jf_tuner t = {.graph = graph, .err = err};
    JF_TRY(take_options(options, &t.options, err));
    t.ticker = (jf_ticker){t.options.progress, t.options.progress_context, jf_now_ns(),
                           t.options.time_limit_s};
    t.tuning = calloc(1, sizeof *t.tuning);
    if (!t.tuning)
        return jf_fail_memory(err);
    t.tuning->counts_net = t.options.counts_net;
    const jf_status status = search(&t, samples, feed_count);
    release(&t);
    if (status == JF_OK)
        *tuning = t.tuning;
    else
        jf_tuning_free(t.tuning);
    return status;
}
