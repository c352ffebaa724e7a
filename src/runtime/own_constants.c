/* Which weights a part may let go of, once it has packed them. */
#include <stdlib.h>

#include "runtime/program.h"

/* The address of a constant tensor, once for each of its users. */
typedef JF_ARRAY(uintptr_t) use_list;

static bool note_use(use_list *uses, const jf_graph *graph, size_t edge) {
    const jf_tensor *constant = graph->edges.items[edge].constant;
    return !constant || jf_array_push(uses, (uintptr_t)constant);
}

/* A subgraph does not capture the constants around it: its own edges point at their tensors. */
// NOLINTNEXTLINE(misc-no-recursion): to JF_MOST_NESTING.
static bool note_uses_in_bodies(use_list *uses, const jf_node *node) {
    bool ok = true;
    for (size_t a = 0; a < node->attribute_count; a++) {
        const jf_graph *body = node->attributes[a].graph;
        for (size_t i = 0; ok && body && i < body->edges.count; i++)
            ok = note_use(uses, body, i);
        for (size_t i = 0; ok && body && i < body->nodes.count; i++)
            ok = note_uses_in_bodies(uses, &body->nodes.items[i]);
    }
    return ok;
}

static bool list_uses(const jf_program *program, use_list *uses) {
    const jf_graph *graph = program->graph;
    bool ok = true;
    for (size_t i = 0; ok && i < graph->outputs.count; i++)
        ok = note_use(uses, graph, graph->outputs.items[i].edge);
    for (size_t s = 0; ok && s < program->stages.count; s++) {
        const jf_stage *stage = &program->stages.items[s];
        jf_read_cursor cursor = {0};
        for (size_t edge; ok && stage->node && jf_node_next_read(stage->node, &cursor, &edge);)
            ok = note_use(uses, graph, edge);
        for (size_t i = 0; ok && stage->part && i < stage->part->edges.count; i++)
            ok = note_use(uses, stage->part, i);
        ok = ok && (!stage->node || note_uses_in_bodies(uses, stage->node));
    }
    return ok;
}

static int compare_addresses(const void *left, const void *right) {
    const uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static bool has_one_use(const use_list *sorted, const jf_tensor *constant) {
    const uintptr_t address = (uintptr_t)constant, *first = sorted->items;
    const uintptr_t *use = bsearch(&address, first, sorted->count, sizeof *use, compare_addresses);
    return use && (use == first || use[-1] != address) &&
           (use + 1 == first + sorted->count || use[1] != address);
}

jf_status jf_program_share_out_constants(const jf_program *program, jf_error *err) {
    use_list uses = {0};
    const bool listed = list_uses(program, &uses);
    if (listed && uses.count) {
        qsort(uses.items, uses.count, sizeof *uses.items, compare_addresses);
        for (size_t s = 0; s < program->stages.count; s++) {
            const jf_graph *part = program->stages.items[s].part;
            for (size_t i = 0; part && i < part->edges.count; i++)
                program->ready[s].planner.edges[i].is_own_constant =
                    has_one_use(&uses, part->edges.items[i].constant);
        }
    }
    free(uses.items);
    return listed ? JF_OK : jf_fail_memory(err);
}
