#include "runtime/session.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/cpus.h"
#include "base/options.h"
#include "base/pages.h"
#include "runtime/feeds.h"

static jf_status set_up(jf_session *session, const jf_graph *graph, const jf_session_options *given,
                        jf_error *err) {
    jf_session_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    if (options.threads < 0 || options.threads > JF_MAX_THREADS)
        return jf_fail(err, JF_BAD_ARGUMENT, "threads is %d, but must be from 1 to %d",
                       options.threads, JF_MAX_THREADS);
    const int threads = options.threads ? options.threads : jf_cpus_available();
    session->context.threads = JF_MIN(threads, JF_MAX_THREADS);
    session->context.packs = &session->planner.packs;
    session->run_label = jf_label_get("jouleflow.Session.run", NULL, NULL);
    JF_TRY(jf_planner_init(&session->planner, graph, !options.no_fusion, err));
    JF_TRY(jf_pool_create(session->context.threads, &session->context.pool, err));
    session->inputs = calloc(graph->inputs.count + 1, sizeof(const jf_tensor *));
    return session->inputs ? JF_OK : jf_fail_memory(err);
}

jf_status jf_session_create_with(const jf_graph *graph, const jf_session_options *options,
                                 const jf_kernels *kernels, jf_session **session, jf_error *err) {
    *session = calloc(1, sizeof **session);
    if (!*session)
        return jf_fail_memory(err);
    (*session)->context.kernels = kernels;
    const jf_status status = set_up(*session, graph, options, err);
    if (status != JF_OK) {
        jf_session_free(*session);
        *session = NULL;
    }
    return status;
}

jf_status jf_session_create(const jf_graph *graph, const jf_session_options *options,
                            jf_session **session, jf_error *err) {
    *session = NULL;
    const jf_kernels *kernels;
    JF_TRY(jf_kernels_select(getenv("JOULEFLOW_ISA"), &kernels, err));
    return jf_session_create_with(graph, options, kernels, session, err);
}

static void evict(struct jf_cached_plan *slot) {
    if (atomic_exchange(&slot->last_run, 0))
        jf_plan_free(slot->schedule.plan);
}

void jf_session_free(jf_session *session) {
    if (!session)
        return;
    jf_pool_free(session->context.pool);
    for (size_t i = 0; i < JF_CACHED_PLANS; i++)
        evict(&session->plans[i]);
    jf_planner_free(&session->planner);
    free(session->workspace);
    free(session->inputs);
    free(session);
}

/* The plan for the current inputs. A new one takes the place of the one that ran longest ago. */
static jf_status find_plan(jf_session *session, struct jf_cached_plan **found, jf_error *err) {
    struct jf_cached_plan *oldest = session->plans;
    for (*found = session->plans; *found < session->plans + JF_CACHED_PLANS; ++*found) {
        if ((*found)->last_run && jf_plan_fits((*found)->schedule.plan, session->inputs))
            return JF_OK;
        if ((*found)->last_run < oldest->last_run)
            oldest = *found;
    }
    jf_plan *plan;
    jf_status status =
        jf_plan_create(&session->planner, &session->context, session->inputs, &plan, err);
    if (status != JF_OK)
        return jf_feeds_explain(session->planner.graph, session->inputs, status, err);
    evict(oldest);
    *found = oldest;
    status = jf_schedule_init(&oldest->schedule, plan, err);
    if (status != JF_OK)
        jf_plan_free(plan);
    return status;
}

static jf_status reserve_workspace(jf_session *session, size_t bytes, jf_error *err) {
    if (session->workspace && session->workspace_bytes >= bytes)
        return JF_OK;
    session->workspace_bytes = 0;
    free(atomic_exchange(&session->workspace, NULL));
    session->workspace = jf_pages_alloc(bytes);
    if (!session->workspace)
        return jf_fail(err, JF_NO_MEMORY, "out of memory: these shapes need %zu MB",
                       bytes / 1000000);
    session->workspace_bytes = bytes;
    return JF_OK;
}

static jf_status run_in_turn(jf_session *session, const jf_feed *feeds, size_t feed_count,
                             jf_tensor **outputs, jf_error *err) {
    struct jf_cached_plan *slot;
    JF_TRY(jf_feeds_arrange(session->planner.graph, feeds, feed_count, session->inputs, err));
    JF_TRY(find_plan(session, &slot, err));
    slot->last_run = ++session->run_count;
    JF_TRY(reserve_workspace(session, slot->schedule.plan->workspace_bytes, err));
    return jf_schedule_run(&slot->schedule, session->context, session->workspace, session->inputs,
                           outputs, err);
}

jf_status jf_session_run(jf_session *session, const jf_feed *feeds, size_t feed_count,
                         jf_tensor **outputs, jf_error *err) {
    const size_t output_count = session->planner.graph->outputs.count;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = NULL;
    jf_pool_begin_turn(session->context.pool);
    const jf_span span = jf_span_begin(session->run_label);
    const jf_status status = run_in_turn(session, feeds, feed_count, outputs, err);
    jf_span_end(span);
    jf_pool_end_turn(session->context.pool);
    for (size_t i = 0; status != JF_OK && i < output_count; i++) {
        jf_tensor_free(outputs[i]);
        outputs[i] = NULL;
    }
    return status;
}

int jf_session_threads(const jf_session *session) {
    return session->context.threads;
}

const char *jf_session_isa(const jf_session *session) {
    return session->context.kernels->name;
}
