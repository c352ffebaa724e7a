#include "runtime/runner.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

_Thread_local const jf_running *jf_innermost_run;

static size_t slots_for(size_t count) {
    return JF_MAX(count, JF_MIN_STEP_SLOTS);
}

// NOLINTBEGIN(misc-no-recursion): the reader limits how deep subgraphs nest.
static bool set_up_stage(jf_runner *runner, size_t index) {
    const jf_stage *stage = &runner->program->stages.items[index];
    struct jf_running_stage *running = &runner->stages[index];
    if (!JF_ARENA_FILL(&runner->arena, running->inputs, slots_for(stage->input_count)) ||
        !JF_ARENA_FILL(&runner->arena, running->outputs, slots_for(stage->output_count)))
        return false;
    if (!stage->node)
        return JF_ARENA_FILL(&runner->arena, running->cache, 1);
    running->label =
        jf_label_get(stage->node->name, stage->node->op_type, runner->worker->context.site);
    bool ok = JF_ARENA_FILL(&runner->arena, running->bodies, stage->node->attribute_count);
    for (size_t i = 0; ok && i < stage->node->attribute_count; i++) {
        jf_program *body = runner->program->ready[index].bodies[i];
        running->bodies[i] = body ? jf_runner_create(body, runner->worker) : NULL;
        ok = !body || running->bodies[i];
    }
    return ok;
}

jf_runner *jf_runner_create(jf_program *program, jf_worker *worker) {
    jf_runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return NULL;
    *runner = (jf_runner){.program = program, .worker = worker};
    const jf_graph *graph = program->graph;
    bool ok = JF_ARENA_FILL(&runner->arena, runner->values, graph->edges.count) &&
              JF_ARENA_FILL(&runner->arena, runner->made, graph->edges.count) &&
              JF_ARENA_FILL(&runner->arena, runner->stages, program->stages.count);
    for (size_t i = 0; ok && i < graph->edges.count; i++)
        runner->values[i] = graph->edges.items[i].constant;
    for (size_t i = 0; ok && i < program->stages.count; i++)
        ok = set_up_stage(runner, i);
    if (ok)
        return runner;
    jf_runner_free(runner);
    return NULL;
}

void jf_runner_free(jf_runner *runner) {
    if (!runner)
        return;
    for (size_t s = 0; runner->stages && s < runner->program->stages.count; s++) {
        struct jf_running_stage *running = &runner->stages[s];
        if (running->cache)
            jf_plan_cache_free(running->cache);
        for (size_t i = 0;
             running->bodies && i < runner->program->stages.items[s].node->attribute_count; i++)
            jf_runner_free(running->bodies[i]);
    }
    jf_arena_free(&runner->arena);
    free(runner);
}
// NOLINTEND(misc-no-recursion)

typedef struct {
    const jf_runner *outer;
    jf_runner *const *bodies;
} node_runner;

static jf_status run_subgraph(const jf_call *call, const jf_graph *graph,
                              const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err) {
    const node_runner *of_node = call->runner;
    size_t attribute = 0;
    while (call->node->attributes[attribute].graph != graph)
        attribute++;
    jf_runner *runner = of_node->bodies[attribute];
    for (size_t i = 0; i < graph->captures.count; i++)
        runner->values[graph->captures.items[i].edge] =
            of_node->outer->values[graph->captures.items[i].outer_edge];
    return jf_runner_run(runner, inputs, outputs, err);
}

static jf_status evaluate(jf_runner *runner, size_t index, const jf_context *context,
                          jf_error *err) {
    const jf_stage *stage = &runner->program->stages.items[index];
    const jf_ready_stage *ready = &runner->program->ready[index];
    const struct jf_running_stage *running = &runner->stages[index];
    const jf_call call = {stage->op,
                          stage->node,
                          runner->program->graph->opset,
                          context,
                          ready->state,
                          running->inputs,
                          stage->input_count,
                          running->outputs,
                          stage->output_count,
                          run_subgraph,
                          &(node_runner){runner, running->bodies},
                          &runner->worker->rounds};
    jf_run_watch *watch = &runner->worker->watch;
    const bool is_watched = watch->times || watch->inspects;
    const jf_span span = jf_run_has_spans(watch) ? jf_span_begin(running->label) : 0;
    const int64_t start_ns = is_watched ? jf_now_ns() : 0;
    const jf_status status = stage->op->evaluate(&call, err);
    const int64_t took_ns = is_watched ? jf_now_ns() - start_ns : 0;
    jf_span_end(span);
    if (status != JF_OK)
        jf_run_watch_failure(watch, stage->node->name, stage->node->op_type);
    else if (is_watched)
        jf_run_watch_call(watch, &call, runner->program->graph, took_ns);
    for (size_t i = 0; status == JF_OK && i < stage->output_count; i++)
        if (!running->outputs[i] && stage->outputs[i] != JF_NO_EDGE &&
            i <= stage->op->extra_outputs)
            return jf_fail(err, JF_BAD_MODEL, "it did not give its output %zu", i);
    return status;
}

static void release(jf_runner *runner, size_t edge) {
    jf_tensor_free(runner->made[edge]);
    runner->made[edge] = NULL;
}

static jf_status run_stage(jf_runner *runner, size_t index, const jf_context *context,
                           jf_error *err) {
    const jf_stage *stage = &runner->program->stages.items[index];
    struct jf_running_stage *running = &runner->stages[index];
    for (size_t i = 0; i < stage->input_count; i++)
        running->inputs[i] =
            stage->inputs[i] == JF_NO_EDGE ? NULL : runner->values[stage->inputs[i]];
    const size_t slots = slots_for(stage->output_count);
    memset(running->outputs, 0, slots * sizeof(jf_tensor *));
    const jf_status status =
        stage->node ? jf_node_blame(stage->node, evaluate(runner, index, context, err), err)
                    : jf_plan_cache_run(running->cache, &runner->program->ready[index].planner,
                                        runner->worker, running->inputs, running->outputs, err);
    for (size_t i = 0; i < slots; i++) {
        if (i < stage->output_count && stage->outputs[i] != JF_NO_EDGE)
            runner->values[stage->outputs[i]] = runner->made[stage->outputs[i]] =
                running->outputs[i];
        else
            jf_tensor_free(running->outputs[i]);
    }
    return status;
}

typedef struct {
    jf_runner *runner;
    size_t first_stage;
    const jf_running *within;
    _Atomic jf_status status;
    jf_error *err;
} group_job;

static void run_companions(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    group_job *job = context;
    const jf_context alone = jf_context_alone(&job->runner->worker->context);
    const jf_running *own = jf_innermost_run;
    jf_innermost_run = job->within;
    for (size_t i = begin; i < end && job->status == JF_OK; i++) {
        jf_error failure;
        const jf_status status = run_stage(job->runner, job->first_stage + i, &alone, &failure);
        if (status != JF_OK && atomic_exchange(&job->status, status) == JF_OK && job->err)
            *job->err = failure;
    }
    jf_innermost_run = own;
}

/* Runs the next stage, with its companions if there are threads for them. */
static jf_status run_group(jf_runner *runner, size_t *stages_run, jf_error *err) {
    const jf_context *context = &runner->worker->context;
    const jf_stage *stage = &runner->program->stages.items[*stages_run];
    const size_t count = 1 + (context->threads > 1 ? stage->companion_count : 0);
    group_job job = {runner, *stages_run, jf_innermost_run, JF_OK, err};
    if (count == 1)
        job.status = run_stage(runner, *stages_run, context, err);
    else
        jf_parallel_for(context->pool, count, 1, run_companions, &job);
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < stage[s].released_count; i++)
            release(runner, stage[s].released[i]);
    *stages_run += count;
    return job.status;
}

/* An output that is an input, a constant or the same as an earlier output is copied. */
static jf_status hand_over(jf_runner *runner, jf_tensor **outputs, jf_error *err) {
    const jf_graph *graph = runner->program->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const size_t edge = graph->outputs.items[i].edge;
        outputs[i] = runner->made[edge];
        runner->made[edge] = NULL;
        if (!outputs[i])
            JF_TRY(jf_tensor_copy(runner->values[edge], &outputs[i], err));
    }
    return JF_OK;
}

jf_status jf_runner_run(jf_runner *runner, const jf_tensor *const *inputs, jf_tensor **outputs,
                        jf_error *err) {
    const jf_program *program = runner->program;
    const jf_graph *graph = program->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        runner->values[graph->inputs.items[i].edge] = inputs[i];
    memset(outputs, 0, graph->outputs.count * sizeof(jf_tensor *));
    jf_status status = JF_OK;
    size_t stages_run = 0;
    while (status == JF_OK && stages_run < program->stages.count)
        status = run_group(runner, &stages_run, err);
    if (status == JF_OK)
        status = hand_over(runner, outputs, err);
    if (status == JF_OK)
        return JF_OK;
    for (const jf_stage *stage = program->stages.items; stages_run-- > 0; stage++)
        for (size_t i = 0; i < stage->output_count; i++)
            if (stage->outputs[i] != JF_NO_EDGE)
                release(runner, stage->outputs[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        jf_tensor_free(outputs[i]);
        outputs[i] = NULL;
    }
    return status;
}
