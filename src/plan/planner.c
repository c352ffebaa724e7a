/* What can be settled about a graph before any shape is known. */
#include <stdlib.h>

#include "plan/plan.h"

static jf_edge_facts facts_of(const jf_planner *planner, size_t edge) {
    return edge == JF_NO_EDGE ? (jf_edge_facts){0} : planner->edges[edge];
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
        input->reader_count++;
        input->is_weights_of_product = i == JF_PRODUCT_B && jf_op_multiplies(op);
        if (jf_op_reads_elements(op, i))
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
            if (planner->ops[n] && jf_op_reads_elements(planner->ops[n], i))
                from_input |= facts_of(planner, node->inputs[i]).from_input;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != JF_NO_EDGE)
                planner->edges[node->outputs[i]].from_input = from_input;
    }
}

jf_status jf_planner_init(jf_planner *planner, const jf_graph *graph, bool fuses,
                          size_t *foldable_bytes, jf_error *err) {
    *planner = (jf_planner){.graph = graph,
                            .fuses = fuses,
                            .ops = calloc(graph->nodes.count + 1, sizeof(const jf_op *)),
                            .edges = calloc(graph->edges.count + 1, sizeof(jf_edge_facts))};
    planner->foldable_bytes = foldable_bytes;
    if (!planner->ops || !planner->edges ||
        !jf_pack_cache_init(&planner->packs, graph->nodes.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        planner->edges[graph->outputs.items[i].edge].needed = true;
        planner->edges[graph->outputs.items[i].edge].reader_count++;
    }
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const jf_node *node = &graph->nodes.items[i];
        const jf_op *op = jf_op_find(node->op_type);
        planner->ops[i] = pass_back(planner, node, op) ? op : NULL;
    }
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
