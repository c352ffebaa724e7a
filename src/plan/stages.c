/* Each node goes as early as it can, so that there are few parts and fusion has the most to work
 * on. */
#include "plan/stages.h"

#include <stdlib.h>

/* Parts have even times, and evaluated nodes the odd ones between. Inputs come before them all, and
 * a node of weights alone has no time: each part that needs it gets a copy. */
enum { OF_WEIGHTS = -2, AT_START = -1 };

/* Many parts that all need one long chain of such nodes would each get it whole. */
enum { MOST_COPIED_EDGES = 1000 * 1000 };

typedef struct {
    long time;
    size_t producer;    /* For an edge of weights that is no constant itself. */
    bool from_input;    /* Its elements change from run to run, even on the same shapes. */
    bool leaves_part;   /* Another stage reads it, or it is an output. */
    size_t first_stage; /* That which makes it, plus one. */
    size_t last_stage;  /* The last that reads or makes it, plus one. */
    size_t copied_in,
        copy; /* The last part that has it (its stage plus one), and its number there. */
} edge_facts;

typedef struct {
    long time;
    size_t node;
} timed_node;

typedef JF_ARRAY(size_t) index_list;

typedef struct {
    const jf_graph *graph;
    const jf_op *const *ops;
    jf_arena *arena;
    jf_stage_list *stages;
    edge_facts *edges;
    size_t *node_copied_in;
    size_t copied_edges; /* Of the nodes that an earlier part has too. */
    index_list members, inputs, outputs, part_edges; /* Of the part that is being made. */
} cutter;

static long time_node(cutter *c, const jf_node *node, const jf_op *op) {
    const bool evaluates = jf_op_evaluates(op, node);
    long time = evaluates ? AT_START : OF_WEIGHTS;
    bool from_input = evaluates;
    jf_read_cursor cursor = {0};
    for (size_t edge; jf_node_next_read(node, &cursor, &edge);) {
        const edge_facts *input = &c->edges[edge];
        /* A shape that follows from a part's results can be planned only once that part has run. */
        const bool waits = !evaluates && input->from_input && input->time % 2 == 0 &&
                           jf_input_in(op->shape_inputs, cursor.input - 1);
        time = JF_MAX(time, input->time + waits);
        from_input |= input->from_input && jf_op_reads_elements(op, cursor.input - 1);
    }
    /* An evaluated node may read weights that the first part has to compute. */
    if (evaluates)
        time = JF_MAX(time, 0) | 1;
    else if (time != OF_WEIGHTS)
        time += time & 1;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != JF_NO_EDGE)
            c->edges[node->outputs[i]] = (edge_facts){time, (size_t)(node - c->graph->nodes.items),
                                                      .from_input = from_input};
    cursor = (jf_read_cursor){0};
    for (size_t edge; jf_node_next_read(node, &cursor, &edge);)
        c->edges[edge].leaves_part |=
            evaluates || (c->edges[edge].time != OF_WEIGHTS && c->edges[edge].time != time);
    return time;
}

static bool is_computed_weight(const cutter *c, size_t edge) {
    return c->edges[edge].time == OF_WEIGHTS && !c->graph->edges.items[edge].constant;
}

static bool add_member(cutter *c, size_t node) {
    const size_t mark = c->stages->count + 1;
    if (c->node_copied_in[node] == mark)
        return true;
    const jf_node *copied = c->node_copied_in[node] ? &c->graph->nodes.items[node] : NULL;
    c->copied_edges += copied ? copied->input_count + copied->output_count : 0;
    c->node_copied_in[node] = mark;
    return c->copied_edges <= MOST_COPIED_EDGES && jf_array_push(&c->members, node);
}

static int compare_indices(const void *left, const void *right) {
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static bool add_weight_nodes(cutter *c) {
    for (size_t i = 0; i < c->members.count; i++) {
        jf_read_cursor cursor = {0};
        for (size_t edge;
             jf_node_next_read(&c->graph->nodes.items[c->members.items[i]], &cursor, &edge);)
            if (is_computed_weight(c, edge) && !add_member(c, c->edges[edge].producer))
                return false;
    }
    if (c->members.count > 0)
        qsort(c->members.items, c->members.count, sizeof(size_t), compare_indices);
    return true;
}

static bool copy_edge(cutter *c, size_t edge, bool is_output, long time, size_t *copy) {
    *copy = JF_NO_EDGE;
    if (edge == JF_NO_EDGE)
        return true;
    edge_facts *facts = &c->edges[edge];
    const jf_edge *original = &c->graph->edges.items[edge];
    const bool is_new = facts->copied_in != c->stages->count + 1;
    *copy = facts->copy = is_new ? c->part_edges.count : facts->copy;
    facts->copied_in = c->stages->count + 1;
    if (is_new && !jf_array_push(&c->part_edges, edge))
        return false;
    if (is_output)
        return !facts->leaves_part || JF_MAX(facts->time, 0) != time ||
               jf_array_push(&c->outputs, edge);
    return !is_new || original->constant || jf_array_push(&c->inputs, edge);
}

static bool copy_edges(cutter *c, size_t **edges, size_t count, bool are_outputs, long time) {
    const size_t *originals = *edges;
    bool ok = JF_ARENA_FILL(c->arena, *edges, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = copy_edge(c, originals[i], are_outputs, time, &(*edges)[i]);
    return ok;
}

static const size_t *list_ports(cutter *c, const index_list *edges, jf_port **ports) {
    size_t *kept;
    if (!JF_ARENA_FILL(c->arena, kept, edges->count) ||
        !JF_ARENA_FILL(c->arena, *ports, edges->count))
        return NULL;
    for (size_t i = 0; i < edges->count; i++) {
        kept[i] = edges->items[i];
        (*ports)[i] =
            (jf_port){.name = c->graph->edges.items[kept[i]].name, .edge = c->edges[kept[i]].copy};
    }
    return kept;
}

static bool add_part(cutter *c, long time) {
    jf_graph *part;
    c->inputs.count = c->outputs.count = c->part_edges.count = 0;
    if (!add_weight_nodes(c) || !JF_ARENA_FILL(c->arena, part, 1) ||
        !JF_ARENA_FILL(c->arena, part->nodes.items, c->members.count))
        return false;
    for (size_t i = 0; i < c->members.count; i++) {
        jf_node *node = &part->nodes.items[part->nodes.count++];
        *node = c->graph->nodes.items[c->members.items[i]];
        if (!copy_edges(c, &node->inputs, node->input_count, false, time) ||
            !copy_edges(c, &node->outputs, node->output_count, true, time))
            return false;
    }
    c->members.count = 0;
    const jf_stage stage = {.part = part,
                            .inputs = list_ports(c, &c->inputs, &part->inputs.items),
                            .outputs = list_ports(c, &c->outputs, &part->outputs.items),
                            .input_count = c->inputs.count,
                            .output_count = c->outputs.count};
    if (!stage.inputs || !stage.outputs ||
        !JF_ARENA_FILL(c->arena, part->edges.items, c->part_edges.count))
        return false;
    for (size_t i = 0; i < c->part_edges.count; i++)
        part->edges.items[part->edges.count++] = c->graph->edges.items[c->part_edges.items[i]];
    part->opset = c->graph->opset;
    part->inputs.count = stage.input_count;
    part->outputs.count = stage.output_count;
    return jf_array_push(c->stages, stage);
}

static int compare_times(const void *left, const void *right) {
    const timed_node *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : compare_indices(&a->node, &b->node);
}

static bool has_leaving_output(const cutter *c, const jf_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != JF_NO_EDGE && c->edges[node->outputs[i]].leaves_part)
            return true;
    return false;
}

static bool add_stages(cutter *c, timed_node *order) {
    const jf_graph *graph = c->graph;
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (c->ops[i])
            order[count++] = (timed_node){time_node(c, &graph->nodes.items[i], c->ops[i]), i};
    for (size_t i = 0; i < graph->outputs.count; i++)
        c->edges[graph->outputs.items[i].edge].leaves_part = true;
    for (size_t i = 0; i < count; i++)
        if (order[i].time == OF_WEIGHTS &&
            has_leaving_output(c, &graph->nodes.items[order[i].node]))
            order[i].time = 0;
    qsort(order, count, sizeof *order, compare_times);
    bool ok = true;
    for (const timed_node *next = order; ok && next < order + count; next++) {
        const jf_node *node = &graph->nodes.items[next->node];
        if (next->time % 2 == 1)
            ok = jf_array_push(c->stages, (jf_stage){node, c->ops[next->node], NULL, node->inputs,
                                                     node->outputs, node->input_count,
                                                     node->output_count, .released = NULL});
        else if (next->time != OF_WEIGHTS)
            ok = add_member(c, next->node) &&
                 ((next + 1 < order + count && next[1].time == next->time) ||
                  add_part(c, next->time));
    }
    return ok;
}

static void note_uses(cutter *c, const size_t *edges, size_t count, size_t stage) {
    for (size_t i = 0; i < count; i++)
        if (edges[i] != JF_NO_EDGE)
            c->edges[edges[i]].last_stage = stage + 1;
}

static bool list_releases(cutter *c) {
    jf_stage *stages = c->stages->items;
    for (size_t s = 0; s < c->stages->count; s++) {
        note_uses(c, stages[s].inputs, stages[s].input_count, s);
        note_uses(c, stages[s].outputs, stages[s].output_count, s);
        jf_read_cursor cursor = {0};
        for (size_t edge; stages[s].node && jf_node_next_read(stages[s].node, &cursor, &edge);)
            note_uses(c, &edge, 1, s);
    }
    for (size_t i = 0; i < c->graph->outputs.count; i++)
        c->edges[c->graph->outputs.items[i].edge].last_stage = 0;
    for (size_t edge = 0; edge < c->graph->edges.count; edge++)
        if (c->edges[edge].last_stage)
            stages[c->edges[edge].last_stage - 1].released_count++;
    for (size_t s = 0; s < c->stages->count; s++) {
        if (!JF_ARENA_FILL(c->arena, stages[s].released, stages[s].released_count))
            return false;
        stages[s].released_count = 0;
    }
    for (size_t edge = 0; edge < c->graph->edges.count; edge++) {
        jf_stage *last = c->edges[edge].last_stage ? &stages[c->edges[edge].last_stage - 1] : NULL;
        if (last)
            last->released[last->released_count++] = edge;
    }
    return true;
}

static bool can_have_company(const jf_stage *stage) {
    bool can = stage->node && !stage->op->uses_threads;
    for (size_t i = 0; can && i < stage->node->attribute_count; i++)
        can = !stage->node->attributes[i].graph;
    return can;
}

/* Groups neighbouring nodes that do not need each other. */
static void find_companions(cutter *c) {
    jf_stage *stages = c->stages->items;
    for (size_t s = 0, first = 0; s < c->stages->count; s++) {
        bool joins = s > 0 && can_have_company(&stages[first]) && can_have_company(&stages[s]);
        for (size_t i = 0; joins && i < stages[s].input_count; i++)
            joins = stages[s].inputs[i] == JF_NO_EDGE ||
                    c->edges[stages[s].inputs[i]].first_stage <= first;
        if (joins)
            stages[first].companion_count++;
        else
            first = s;
        for (size_t i = 0; i < stages[s].output_count; i++)
            if (stages[s].outputs[i] != JF_NO_EDGE)
                c->edges[stages[s].outputs[i]].first_stage = s + 1;
    }
}

jf_status jf_cut_into_stages(const jf_graph *graph, const jf_op *const *ops, jf_arena *arena,
                             jf_stage_list *stages, jf_error *err) {
    cutter c = {.graph = graph, .ops = ops, .arena = arena, .stages = stages};
    jf_arena scratch = {0};
    timed_node *order;
    bool ok = JF_ARENA_FILL(&scratch, c.edges, graph->edges.count) &&
              JF_ARENA_FILL(&scratch, order, graph->nodes.count) &&
              JF_ARENA_FILL(&scratch, c.node_copied_in, graph->nodes.count);
    for (size_t i = 0; ok && i < graph->edges.count; i++) {
        const bool is_constant = graph->edges.items[i].constant;
        c.edges[i] =
            (edge_facts){.time = is_constant ? OF_WEIGHTS : AT_START, .from_input = !is_constant};
    }
    ok = ok && add_stages(&c, order) && list_releases(&c);
    if (ok)
        find_companions(&c);
    free(c.members.items);
    free(c.inputs.items);
    free(c.outputs.items);
    free(c.part_edges.items);
    jf_arena_free(&scratch);
    if (c.copied_edges > MOST_COPIED_EDGES)
        return jf_fail(err, JF_UNSUPPORTED,
                       "its stages would repeat nodes of weights with more than %d inputs and "
                       "outputs in all, which is not supported",
                       MOST_COPIED_EDGES);
    return ok ? JF_OK : jf_fail_memory(err);
}
