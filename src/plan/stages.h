/* Cutting a graph into stages: parts that can be planned ahead, and nodes that run between them. */
#ifndef JF_PLAN_STAGES_H
#define JF_PLAN_STAGES_H

#include "ops/op.h"

/* Edges are those of the whole graph. */
typedef struct {
    const jf_node *node; /* One that its operator evaluates; or NULL for a part. */
    const jf_op *op;
    jf_graph *part; /* Its nodes and edges are copies, and it is freed with the arena. */
    const size_t *inputs, *outputs; /* For a node, some may be JF_NO_EDGE. */
    size_t input_count, output_count;
    size_t *released; /* What no later stage reads, and is no output of the graph. */
    size_t released_count;
    size_t companion_count; /* How many of the next stages may run beside it. */
} jf_stage;

typedef JF_ARRAY(jf_stage) jf_stage_list;

/* ops has each node's operator, or NULL if no output depends on it. A graph with no node that needs
 * evaluating, and no shape that depends on a computed value, is one part. Free stages->items even
 * if this fails. */
jf_status jf_cut_into_stages(const jf_graph *graph, const jf_op *const *ops, jf_arena *arena,
                             jf_stage_list *stages, jf_error *err);

#endif
