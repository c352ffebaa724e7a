#include "tune/variant.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t output_count(const jf_variant *variant) {
    return variant->setting.platform->program->graph->outputs.count;
}

static jf_status set_up(jf_variant *variant, jf_error *err) {
    const jf_setting setting = variant->setting;
    const jf_graph *graph = setting.platform->program->graph;
    jf_choices *choices = &variant->choices;
    JF_TRY(jf_choices_init(choices, graph, setting.precision, err));
    choices->may_change = true;
    for (size_t i = 0; i < choices->listed.count; i++)
        choices->listed.items[i].kernel = setting.kernel;
    jf_context context = setting.platform->threaded.worker.context;
    context.choices = choices;
    context.threads = setting.threads;
    const jf_session_options watching = {.history_length = 64};
    JF_TRY(jf_monitor_create(graph, &watching, &context, choices, &variant->monitor, err));
    variant->outputs = calloc(graph->outputs.count + 1, sizeof(jf_tensor *));
    if (!variant->outputs)
        return jf_fail_memory(err);
    JF_TRY(jf_pool_create(setting.threads, &context.pool, err));
    JF_TRY(jf_replica_init(&variant->replica, setting.platform, context, err));
    variant->replica.worker.watch = (jf_run_watch){.monitor = variant->monitor, .is_trial = true};
    return JF_OK;
}

jf_status jf_variant_create(jf_setting setting, jf_variant **variant, jf_error *err) {
    *variant = calloc(1, sizeof **variant);
    if (!*variant)
        return jf_fail_memory(err);
    (*variant)->setting = setting;
    (*variant)->joules = (*variant)->seconds = (*variant)->cpu_seconds = NAN;
    const jf_status status = set_up(*variant, err);
    if (status != JF_OK) {
        jf_variant_free(*variant);
        *variant = NULL;
    }
    return status;
}

static void free_outputs(jf_variant *variant) {
    for (size_t i = 0; variant->outputs && i < output_count(variant); i++) {
        jf_tensor_free(variant->outputs[i]);
        variant->outputs[i] = NULL;
    }
}

void jf_variant_free(jf_variant *variant) {
    if (!variant)
        return;
    free_outputs(variant);
    free(variant->outputs);
    jf_replica_free(&variant->replica);
    jf_monitor_free(variant->monitor);
    jf_choices_free(&variant->choices);
    free(variant);
}

jf_status jf_variant_run(jf_variant *variant, const jf_feed_set *feeds, bool checks,
                         jf_error *err) {
    free_outputs(variant);
    variant->monitor->check_share = checks ? 1 : -1;
    jf_pool *pool = variant->replica.worker.context.pool;
    jf_pool_begin_turn(pool);
    const jf_status status = jf_replica_run(&variant->replica, variant->setting.platform,
                                            feeds->feeds, feeds->count, variant->outputs, err);
    jf_pool_end_turn(pool);
    return status;
}

jf_status jf_variant_run_samples(jf_variant *variant, const jf_samples *samples, jf_batch batch,
                                 bool checks, jf_error *err) {
    jf_feed_set feeds;
    jf_status status = jf_samples_take(samples, batch, &feeds, err);
    if (status == JF_OK)
        status = jf_variant_run(variant, &feeds, checks, err);
    jf_feed_set_free(&feeds);
    return status;
}
