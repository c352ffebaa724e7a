#include "runtime/session.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "device/backend.h"
#include "runtime/feeds.h"
#include "runtime/options.h"
#include "runtime/tuned_plan.h"

jf_status jf_session_begin_turn(jf_session *session, jf_error *err) {
    for (const jf_running *run = jf_innermost_run; run; run = run->outer)
        if (run->session == session)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "a session cannot be used from inside one of its own runs");
    jf_pool_begin_turn(session->threaded.worker.context.pool);
    return JF_OK;
}

void jf_session_end_turn(jf_session *session) {
    jf_pool_end_turn(session->threaded.worker.context.pool);
    jf_monitor_deliver(session->monitor);
}

jf_status jf_replica_init(jf_replica *replica, jf_session *session, jf_context context,
                          jf_error *err) {
    replica->worker.context = context;
    replica->worker.planning = &session->planning;
    replica->worker.rounds.most = session->max_rounds;
    replica->worker.watch =
        (jf_run_watch){.monitor = session->monitor, .runs_alone = replica == &session->threaded};
    replica->runner = jf_runner_create(session->program, &replica->worker);
    replica->inputs = calloc(session->program->graph->inputs.count + 1, sizeof(const jf_tensor *));
    return replica->runner && replica->inputs ? JF_OK : jf_fail_memory(err);
}

void jf_replica_free(jf_replica *replica) {
    jf_pool_free(replica->worker.context.pool);
    jf_runner_free(replica->runner);
    free(replica->worker.workspace);
    free(replica->inputs);
}

static jf_status set_up_choices(jf_session *session, const jf_graph *graph,
                                const jf_session_options *options, jf_error *err) {
    jf_choices *choices = &session->choices;
    JF_TRY(jf_choices_init(choices, graph, options->precision, err));
    for (size_t i = 0; options->plan && i < options->plan->choice_count; i++)
        JF_TRY(jf_choices_set(choices, options->plan->choices[i], err));
    for (size_t i = 0; i < options->choice_count; i++)
        JF_TRY(jf_choices_set(choices, options->choices[i], err));
    choices->may_change = options->widens || session->backend;
    choices->are_checked = !options->no_monitor && options->check_share >= 0;
    return JF_OK;
}

/* The meter knows operators by their labels, so each session after the first has a site of its own.
 * The numbers come round again, since a label is kept for good. */
static void choose_site(jf_session *session) {
    enum { SITES = 64 };
    static atomic_uint session_count;
    const unsigned number = atomic_fetch_add(&session_count, 1) % SITES;
    if (number)
        snprintf(session->site, sizeof session->site, "session %u", number + 1);
}

static jf_status set_up(jf_session *session, const jf_graph *graph, const jf_session_options *given,
                        const jf_level *level, jf_error *err) {
    jf_session_options options;
    JF_TRY(jf_session_options_resolve(given, &options, err));
    session->level = *level;
    session->max_rounds = options.max_rounds;
    if (options.device != JF_DEVICE_CPU)
        JF_TRY(jf_backend_open(options.device, &session->backend, err));
    if (options.plan)
        JF_TRY(jf_tuned_plan_check(options.plan, graph,
                                   session->backend ? jf_backend_name(session->backend) : "",
                                   session->warning, err));
    JF_TRY(set_up_choices(session, graph, &options, err));
    choose_site(session);
    jf_context context = {.site = session->site,
                          .kernels = level->kernels,
                          .int8 = level->int8,
                          .level = &session->level,
                          .choices = &session->choices,
                          .backend = session->backend,
                          .threads = options.threads};
    session->run_label = jf_label_get("jouleflow.Session.run", NULL, session->site);
    JF_TRY(jf_program_create(graph, &options, &session->program, err));
    if (options.max_error > 0 && session->program->varies && jf_choices_reduce(&session->choices))
        jf_line_append(session->warning,
                       "%sA graph that draws random numbers, reads files or has custom operators "
                       "is never run twice, so its outputs' error cannot be held to its budget.",
                       *session->warning ? " " : "");
    if (!options.no_monitor)
        JF_TRY(jf_monitor_create(graph, &options, &context, &session->choices, &session->monitor,
                                 err));
    session->assigned = calloc(graph->variables.count + 1, sizeof *session->assigned);
    if (!session->assigned)
        return jf_fail_memory(err);
    JF_TRY(jf_pool_create(context.threads, &context.pool, err));
    return jf_replica_init(&session->threaded, session, context, err);
}

jf_status jf_session_create_with(const jf_graph *graph, const jf_session_options *options,
                                 const jf_level *level, jf_session **session, jf_error *err) {
    *session = calloc(1, sizeof **session);
    if (!*session)
        return jf_fail_memory(err);
    const jf_status status = set_up(*session, graph, options, level, err);
    if (status != JF_OK) {
        jf_session_free(*session);
        *session = NULL;
    }
    return status;
}

jf_status jf_session_create(const jf_graph *graph, const jf_session_options *options,
                            jf_session **session, jf_error *err) {
    *session = NULL;
    jf_level level;
    jf_session_options resolved;
    JF_TRY(jf_session_options_resolve(options, &resolved, err));
    const char *cap = getenv("JOULEFLOW_ISA");
    JF_TRY(
        jf_level_select((!cap || !*cap) && resolved.plan ? resolved.plan->isa : cap, &level, err));
    return jf_session_create_with(graph, options, &level, session, err);
}

void jf_session_free(jf_session *session) {
    if (!session)
        return;
    if (session->monitor)
        jf_monitor_flush(session->monitor);
    jf_monitor_free(session->monitor);
    jf_pool_free(session->replica_pool);
    for (size_t i = 0; i < JF_MAX_THREADS && session->replicas[i]; i++) {
        jf_replica_free(session->replicas[i]);
        free(session->replicas[i]);
    }
    jf_replica_free(&session->threaded);
    for (size_t i = 0; session->assigned && i < session->program->graph->variables.count; i++)
        jf_tensor_free(session->assigned[i]);
    free((void *)session->assigned);
    jf_program_free(session->program);
    jf_backend_free(session->backend);
    jf_choices_free(&session->choices);
    free(session);
}

static jf_status run_once(jf_replica *replica, jf_tensor **outputs, jf_error *err) {
    replica->worker.rounds.taken = 0;
    return jf_runner_run(replica->runner, replica->inputs, outputs, err);
}

static jf_status repeat(void *context, bool in_fp32, jf_tensor **outputs) {
    jf_replica *replica = context;
    replica->worker.context.form = in_fp32 ? JF_PLAN_REFERENCE : JF_PLAN_AS_CHOSEN;
    return run_once(replica, outputs, NULL);
}

jf_status jf_replica_run(jf_replica *replica, const jf_session *session, const jf_feed *feeds,
                         size_t feed_count, jf_tensor **outputs, jf_error *err) {
    const jf_graph *graph = session->program->graph;
    for (size_t i = 0; i < graph->variables.count; i++) {
        const jf_variable *variable = &graph->variables.items[i];
        const jf_tensor *assigned = session->assigned[i];
        replica->runner->values[variable->port.edge] = assigned ? assigned : variable->initial;
    }
    const jf_running run = {session, jf_innermost_run};
    jf_innermost_run = &run;
    jf_run_watch *watch = &replica->worker.watch;
    jf_run_watch_begin(watch);
    replica->worker.context.form =
        watch->checks && jf_choices_reduce(replica->worker.context.choices) ? JF_PLAN_TWINNED
                                                                            : JF_PLAN_AS_CHOSEN;
    const jf_span span = jf_run_has_spans(watch) ? jf_span_begin(session->run_label) : 0;
    jf_status status = jf_feeds_arrange(graph, feeds, feed_count, replica->inputs, err);
    if (status == JF_OK)
        status = jf_feeds_explain(graph, replica->inputs, run_once(replica, outputs, err), err);
    jf_span_end(span);
    jf_run_watch_end(watch, &(jf_run_outcome){status, replica->inputs, outputs,
                                              replica->worker.context.threads,
                                              session->program->varies ? NULL : repeat, replica});
    jf_innermost_run = run.outer;
    return status;
}

jf_status jf_session_run(jf_session *session, const jf_feed *feeds, size_t feed_count,
                         jf_tensor **outputs, jf_error *err) {
    memset(outputs, 0, session->program->graph->outputs.count * sizeof(jf_tensor *));
    JF_TRY(jf_session_begin_turn(session, err));
    const jf_status status =
        jf_replica_run(&session->threaded, session, feeds, feed_count, outputs, err);
    jf_session_end_turn(session);
    return status;
}

jf_status jf_session_assign(jf_session *session, const char *name, const jf_tensor *value,
                            jf_error *err) {
    const jf_graph *graph = session->program->graph;
    size_t index = 0;
    while (index < graph->variables.count &&
           strcmp(graph->variables.items[index].port.name, name) != 0)
        index++;
    if (index == graph->variables.count)
        return jf_fail(err, JF_BAD_ARGUMENT, "the graph has no variable \"%s\"", name);
    jf_tensor *copy;
    JF_TRY(jf_port_check(&graph->variables.items[index].port, "variable", value, err));
    JF_TRY(jf_tensor_copy(value, &copy, err));
    const jf_status status = jf_session_begin_turn(session, err);
    if (status == JF_OK) {
        copy = atomic_exchange(&session->assigned[index], copy);
        jf_session_end_turn(session);
    }
    jf_tensor_free(copy);
    return status;
}

int jf_session_threads(const jf_session *session) {
    return session->threaded.worker.context.threads;
}

jf_precision jf_session_precision(const jf_session *session) {
    if (session->backend)
        return jf_backend_precision(session->backend, session->choices.precision);
    const jf_multiplier *narrow = jf_level_multiplier(&session->level, session->choices.precision);
    return narrow ? narrow->precision : JF_PRECISION_FP32;
}

const char *jf_session_isa(const jf_session *session) {
    return jf_level_name(&session->level);
}

jf_device jf_session_device(const jf_session *session) {
    return session->backend ? JF_DEVICE_CUDA : JF_DEVICE_CPU;
}

jf_monitor *jf_session_monitor(const jf_session *session) {
    return session->monitor;
}

const char *jf_session_warning(const jf_session *session) {
    return *session->warning ? session->warning : NULL;
}
