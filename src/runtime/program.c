#include "runtime/program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/line.h"

static jf_status custom_evaluate(const jf_call *call, jf_error *err) {
    const jf_custom_operator *custom = call->state;
    jf_error failure = {0};
    const jf_status status = custom->run(custom->context, call->inputs, call->input_count,
                                         call->outputs, call->output_count, &failure);
    if (status != JF_OK)
        return jf_fail(err, status, "%.*s", JF_MESSAGE_BYTES - 1,
                       *failure.message ? failure.message : "it failed");
    /* What only wraps the callback's memory, or an input's, might not last. */
    for (size_t i = 0; i < call->output_count; i++) {
        jf_tensor *given = call->outputs[i];
        if (!given || (given->owns_data && given->type != JF_STRING))
            continue;
        const jf_status copied = jf_tensor_copy(given, &call->outputs[i], err);
        jf_tensor_free(given);
        JF_TRY(copied);
    }
    return JF_OK;
}

static const jf_op custom_op = {
    "custom",      0, JF_MANY_OPTIONAL, .evaluate = custom_evaluate, .extra_outputs = JF_MANY,
    .varies = true};

static const jf_custom_operator *find_custom(const jf_session_options *options, const char *type) {
    for (size_t i = 0; i < options->operator_count; i++)
        if (strcmp(options->operators[i].type, type) == 0)
            return &options->operators[i];
    return NULL;
}

static jf_status check_arity(const jf_node *node, const jf_op *op, const bool *needed,
                             jf_error *err) {
    if (!jf_op_suits_inputs(op, node))
        return jf_fail(err, JF_BAD_MODEL, "node \"%s\" (%s) has too few or too many inputs",
                       node->name, op->name);
    for (size_t i = 0; i < node->output_count; i++)
        if (i > op->extra_outputs && node->outputs[i] != JF_NO_EDGE && needed[node->outputs[i]])
            return jf_fail(err, JF_UNSUPPORTED, "node \"%s\" (%s): output %zu is not supported",
                           node->name, op->name, i);
    return JF_OK;
}

typedef struct {
    const jf_session_options *options;
    const jf_graph *root;
    jf_line missing;
    bool uses_onnx_domain, varies;
    jf_error first_fault; /* It matters less than a missing operator, so it waits. */
} survey;

// NOLINTBEGIN(misc-no-recursion): the reader limits how deep subgraphs nest.

/* Finds the operator of each node that an output depends on. ops may be NULL. */
static bool find_ops(const jf_graph *graph, survey *s, const jf_op **ops) {
    bool *needed = calloc(graph->edges.count + 1, sizeof *needed), ok = needed;
    for (size_t i = 0; ok && i < graph->outputs.count; i++)
        needed[graph->outputs.items[i].edge] = true;
    for (size_t n = graph->nodes.count; ok && n-- > 0;) {
        const jf_node *node = &graph->nodes.items[n];
        bool is_needed = false;
        for (size_t i = 0; i < node->output_count; i++)
            is_needed |= node->outputs[i] != JF_NO_EDGE && needed[node->outputs[i]];
        if (!is_needed)
            continue;
        jf_read_cursor cursor = {0};
        for (size_t edge; jf_node_next_read(node, &cursor, &edge);)
            needed[edge] = true;
        const jf_op *op =
            find_custom(s->options, node->op_type) ? &custom_op : jf_op_find(node->op_type);
        s->uses_onnx_domain |= op != &custom_op && !strchr(node->op_type, '.');
        s->varies |= op && (op->varies || op->reads_files);
        if (op)
            (void)check_arity(node, op, needed, &s->first_fault);
        else
            jf_line_list(s->missing, node->op_type);
        /* A stranger's model may not look through the user's files. */
        if (op && op->reads_files && !s->options->chooses_files && node->input_count > 0 &&
            !(graph == s->root && jf_graph_input_at_edge(graph, node->inputs[0])))
            jf_error_set(
                &s->first_fault, JF_BAD_ARGUMENT,
                "node \"%s\" reads a file whose path is not an input; the session's option "
                "chooses_files allows that",
                node->name);
        if (ops)
            ops[n] = op;
        for (size_t i = 0; ok && !ops && i < node->attribute_count; i++)
            ok = !node->attributes[i].graph || find_ops(node->attributes[i].graph, s, NULL);
    }
    free(needed);
    return ok;
}

static jf_status make(const jf_graph *graph, const jf_session_options *options, jf_program *root,
                      jf_program **made, jf_error *err);

static jf_status ready_node(jf_program *program, const jf_stage *stage,
                            const jf_session_options *options, jf_ready_stage *ready,
                            jf_error *err) {
    const jf_node *node = stage->node;
    if (!JF_ARENA_FILL(&program->arena, ready->bodies, node->attribute_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].graph)
            JF_TRY(make(node->attributes[i].graph, options, program->root, &ready->bodies[i], err));
    if (stage->op != &custom_op)
        return stage->op->open ? stage->op->open(node, program->graph->opset, &ready->state, err)
                               : JF_OK;
    ready->state = jf_arena_alloc(&program->arena, 1, sizeof(jf_custom_operator));
    if (!ready->state)
        return jf_fail_memory(err);
    *(jf_custom_operator *)ready->state = *find_custom(options, node->op_type);
    return JF_OK;
}

static jf_status make(const jf_graph *graph, const jf_session_options *options, jf_program *root,
                      jf_program **made, jf_error *err) {
    jf_program *program = *made = calloc(1, sizeof *program);
    if (!program)
        return jf_fail_memory(err);
    program->graph = graph;
    program->root = root ? root : program;
    if (!JF_ARENA_FILL(&program->arena, program->ops, graph->nodes.count) ||
        !find_ops(graph, &(survey){.options = options}, program->ops))
        return jf_fail_memory(err);
    JF_TRY(jf_cut_into_stages(graph, program->ops, &program->arena, &program->stages, err));
    if (!JF_ARENA_FILL(&program->arena, program->ready, program->stages.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < program->stages.count; i++) {
        const jf_stage *stage = &program->stages.items[i];
        if (stage->node)
            JF_TRY(jf_node_blame(
                stage->node, ready_node(program, stage, options, &program->ready[i], err), err));
        else
            JF_TRY(jf_planner_init(&program->ready[i].planner, stage->part, !options->no_fusion,
                                   &program->root->foldable_bytes, err));
    }
    return JF_OK;
}

void jf_program_free(jf_program *program) {
    if (!program)
        return;
    for (size_t s = 0; program->ready && s < program->stages.count; s++) {
        const jf_stage *stage = &program->stages.items[s];
        jf_ready_stage *ready = &program->ready[s];
        jf_planner_free(&ready->planner);
        for (size_t i = 0; ready->bodies && i < stage->node->attribute_count; i++)
            jf_program_free(ready->bodies[i]);
        if (ready->state && stage->op->close)
            stage->op->close(ready->state);
    }
    free(program->stages.items);
    jf_arena_free(&program->arena);
    free(program);
}
// NOLINTEND(misc-no-recursion)

static size_t bytes_of_tensors(const jf_graph *graph) {
    size_t bytes = 0;
    for (size_t i = 0; i < graph->tensors.count; i++)
        bytes += jf_tensor_bytes(graph->tensors.items[i]);
    return bytes;
}

static size_t foldable_bytes(const jf_graph *graph) {
    /* Bytes may be cast to floats, and then pass through several more nodes. */
    enum { BYTES_PER_BYTE_OF_WEIGHTS = 32 };
    size_t weights_bytes = 0;
    for (; graph; graph = graph->original) {
        weights_bytes += bytes_of_tensors(graph);
        for (size_t i = 0; i < graph->subgraphs.count; i++)
            weights_bytes += bytes_of_tensors(graph->subgraphs.items[i]);
    }
    return JF_FOLDABLE_BYTES + BYTES_PER_BYTE_OF_WEIGHTS * weights_bytes;
}

static jf_status check_survey(survey *s, jf_error *err) {
    const int64_t opset = s->root->opset;
    if (s->uses_onnx_domain && opset > JF_NEWEST_OPSET)
        return jf_fail(err, JF_UNSUPPORTED,
                       "the model uses opset %" PRId64 ", which is not supported: it is newer than "
                       "this release of Jouleflow, which has %d to %d",
                       opset, JF_OLDEST_OPSET, JF_NEWEST_OPSET);
    /* A list too long for a message ends after a whole name, and says that it goes on. */
    char *cut = strlen(s->missing) > 800 ? strchr(s->missing + 800, ',') : NULL;
    if (cut)
        snprintf(cut, sizeof s->missing - (size_t)(cut - s->missing), ", and more");
    if (*s->missing)
        return jf_fail(err, JF_UNSUPPORTED, "the model has operators that are not supported: %s",
                       s->missing);
    if (s->uses_onnx_domain && opset < JF_OLDEST_OPSET)
        return jf_fail(err, JF_UNSUPPORTED,
                       "the model uses opset %" PRId64 ", which is not supported, only %d to %d",
                       opset, JF_OLDEST_OPSET, JF_NEWEST_OPSET);
    if (s->first_fault.status != JF_OK)
        return jf_fail(err, s->first_fault.status, "%s", s->first_fault.message);
    return JF_OK;
}

jf_status jf_program_create(const jf_graph *graph, const jf_session_options *options,
                            jf_program **program, jf_error *err) {
    for (size_t i = 0; i < options->operator_count; i++)
        if (!options->operators || !options->operators[i].type || !options->operators[i].run)
            return jf_fail(err, JF_BAD_ARGUMENT, "custom operator %zu has no type or no function",
                           i);
    survey s = {.options = options, .root = graph};
    if (!find_ops(graph, &s, NULL))
        return jf_fail_memory(err);
    JF_TRY(check_survey(&s, err));
    JF_TRY(make(graph, options, NULL, program, err));
    (*program)->foldable_bytes = foldable_bytes(graph);
    (*program)->varies = s.varies;
    return options->consumes_graph ? jf_program_share_out_constants(*program, err) : JF_OK;
}
