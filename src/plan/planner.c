/* What can be settled about a graph before any shape is known. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/line.h"
#include "plan/plan.h"

static jf_edge_facts facts_of(const jf_planner *planner, size_t edge) {
    return edge == JF_NO_EDGE ? (jf_edge_facts){0} : planner->edges[edge];
}

static jf_status check_arity(const jf_planner *planner, const jf_node *node, const jf_op *op,
                             jf_error *err) {
    bool complete = node->input_count >= op->min_inputs && node->input_count <= op->max_inputs;
    const size_t required = op->max_inputs == JF_MANY ? node->input_count : op->min_inputs;
    for (size_t i = 0; complete && i < required; i++)
        complete = node->inputs[i] != JF_NO_EDGE;
    if (!complete)
        return jf_fail(err, JF_BAD_MODEL, "node \"%s\" (%s) has too few or too many inputs",
                       node->name, op->name);
    for (size_t i = 0; i < node->output_count; i++)
        if (i > op->extra_outputs && facts_of(planner, node->outputs[i]).needed)
            return jf_fail(err, JF_UNSUPPORTED, "node \"%s\" (%s): output %zu is not supported",
                           node->name, op->name, i);
    return JF_OK;
}

static bool reads_elements(const jf_op *op, size_t input) {
    return op && !op->reads_only_shapes && !jf_input_in(op->type_inputs, input);
}

/* Passes the facts of a node's outputs back to its inputs. Returns whether the node is needed. */
static bool pass_back(jf_planner *planner, const jf_node *node, const jf_op *op) {
    bool needed = false, decides_shape = false;
    for (size_t i = 0; i < node->output_count; i++) {
        needed |= facts_of(planner, node->outputs[i]).needed;
        decides_shape |= facts_of(planner, node->outputs[i]).decides_shape;
    }
    for (size_t i = 0; needed && i < node->input_count; i++) {
        if (node->inputs[i] == JF_NO_EDGE)
            continue;
        jf_edge_facts *input = &planner->edges[node->inputs[i]];
        input->needed = true;
        if (reads_elements(op, i))
            input->decides_shape |= decides_shape || jf_input_in(op->shape_inputs, i);
    }
    return needed;
}

static void follow_inputs(jf_planner *planner) {
    const jf_graph *graph = planner->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        planner->edges[graph->inputs.items[i].edge].from_input = true;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        bool from_input = false;
        for (size_t i = 0; i < node->input_count; i++)
            if (reads_elements(planner->ops[n], i))
                from_input |= facts_of(planner, node->inputs[i]).from_input;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != JF_NO_EDGE)
                planner->edges[node->outputs[i]].from_input = from_input;
    }
}

jf_status jf_planner_init(jf_planner *planner, const jf_graph *graph, bool fuses, jf_error *err) {
    *planner = (jf_planner){.graph = graph,
                            .fuses = fuses,
                            .ops = calloc(graph->nodes.count + 1, sizeof(const jf_op *)),
                            .edges = calloc(graph->edges.count + 1, sizeof(jf_edge_facts))};
    if (!planner->ops || !planner->edges)
        return jf_fail_memory(err);
    for (size_t i = 0; i < graph->outputs.count; i++)
        planner->edges[graph->outputs.items[i].edge].needed = true;
    jf_line missing = "";
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const jf_node *node = &graph->nodes.items[i];
        const jf_op *op = jf_op_find(node->op_type);
        if (!pass_back(planner, node, op))
            continue;
        planner->ops[i] = op;
        if (!op)
            jf_line_list(missing, node->op_type);
    }
    if (*missing)
        return jf_fail(err, JF_UNSUPPORTED, "the model has operators that are not supported: %s",
                       missing);
    if (graph->opset < JF_OLDEST_OPSET || graph->opset > JF_NEWEST_OPSET)
        return jf_fail(err, JF_UNSUPPORTED,
                       "the model uses opset %" PRId64 ", but only %d to %d are supported",
                       graph->opset, JF_OLDEST_OPSET, JF_NEWEST_OPSET);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (planner->ops[i])
            JF_TRY(check_arity(planner, &graph->nodes.items[i], planner->ops[i], err));
    follow_inputs(planner);
    return JF_OK;
}

void jf_planner_free(jf_planner *planner) {
    for (size_t i = 0; planner->edges && i < planner->graph->edges.count; i++)
        free(planner->edges[i].folded);
    free(planner->edges);
    free(planner->ops);
    jf_pack_cache_free(&planner->packs);
}
