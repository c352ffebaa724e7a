#include "tune/export_rewrite.h"

#include <stdlib.h>
#include <string.h>

static bool check(jf_rewrite *r, bool has_memory) {
    r->store->out_of_memory |= !has_memory;
    return !r->store->out_of_memory;
}

void *jf_rewrite_alloc(jf_rewrite *r, size_t count, size_t item_bytes) {
    void *items = jf_arena_alloc(&r->store->arena, count, item_bytes);
    return check(r, items) ? items : NULL;
}

static void *keep(jf_rewrite *r, const void *items, size_t count, size_t item_bytes) {
    void *kept = jf_rewrite_alloc(r, count, item_bytes);
    return kept && count ? memcpy(kept, items, count * item_bytes) : kept;
}

static void learn_facts(jf_rewrite *r) {
    const jf_graph *source = r->source;
    for (size_t i = 0; i < source->edges.count; i++)
        r->facts[i].is_fixed = source->edges.items[i].constant;
    for (size_t i = 0; r->outer && i < source->captures.count; i++)
        r->facts[source->captures.items[i].edge].is_fixed =
            r->outer->facts[source->captures.items[i].outer_edge].is_fixed;
    for (size_t n = 0; n < source->nodes.count; n++) {
        const jf_node *node = &source->nodes.items[n];
        bool is_fixed = true;
        jf_read_cursor cursor = {0};
        for (size_t edge; jf_node_next_read(node, &cursor, &edge);) {
            is_fixed &= r->facts[edge].is_fixed;
            r->facts[edge].last_reader = node;
            r->facts[edge].readers++;
        }
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != JF_NO_EDGE)
                r->facts[node->outputs[i]] = (jf_edge_facts){.maker = node, .is_fixed = is_fixed};
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        r->facts[source->outputs.items[i].edge].readers++;
}

bool jf_rewrite_begin(jf_rewrite *r) {
    jf_rewrite_store *store = r->store;
    r->facts = jf_rewrite_alloc(r, r->source->edges.count, sizeof *r->facts);
    if (!r->facts || !check(r, jf_array_reserve(&store->graphs, store->graphs.count + 1)) ||
        !check(r, jf_graph_copy(r->source, &r->graph, NULL) == JF_OK))
        return false;
    store->graphs.items[store->graphs.count++] = r->graph;
    r->graph->nodes.count = r->graph->values.count = 0;
    learn_facts(r);
    return true;
}

static bool mark_if_needed(const jf_node *node, bool *is_needed) {
    bool is_live = false;
    for (size_t i = 0; i < node->output_count; i++)
        is_live |= node->outputs[i] != JF_NO_EDGE && is_needed[node->outputs[i]];
    jf_read_cursor cursor = {0};
    for (size_t edge; is_live && jf_node_next_read(node, &cursor, &edge);)
        is_needed[edge] = true;
    return is_live;
}

void jf_rewrite_end(jf_rewrite *r) {
    jf_graph *graph = r->graph;
    bool *is_needed = jf_rewrite_alloc(r, graph->edges.count, sizeof *is_needed);
    if (!is_needed)
        return;
    for (size_t i = 0; i < graph->outputs.count; i++)
        is_needed[graph->outputs.items[i].edge] = true;
    size_t first = graph->nodes.count;
    for (size_t n = graph->nodes.count; n-- > 0;)
        if (mark_if_needed(&graph->nodes.items[n], is_needed))
            graph->nodes.items[--first] = graph->nodes.items[n];
    graph->nodes.count -= first;
    for (size_t n = 0; n < graph->nodes.count; n++)
        graph->nodes.items[n] = graph->nodes.items[first + n];
    for (size_t i = 0; i < graph->edges.count; i++)
        if (!is_needed[i])
            graph->edges.items[i].constant = NULL;
    for (size_t i = 0; i < r->source->captures.count; i++)
        if (is_needed[r->source->captures.items[i].edge])
            check(r, jf_array_push(&graph->captures, r->source->captures.items[i]));
}

void jf_rewrite_store_free(jf_rewrite_store *store) {
    while (store->graphs.count)
        jf_graph_free(store->graphs.items[--store->graphs.count]);
    free(store->graphs.items);
    jf_arena_free(&store->arena);
}

static size_t captured_from(const jf_graph *graph, size_t edge) {
    for (size_t i = 0; i < graph->captures.count; i++)
        if (graph->captures.items[i].edge == edge)
            return graph->captures.items[i].outer_edge;
    return JF_NO_EDGE;
}

static bool swaps_two_axes(const jf_node *node) {
    const jf_attribute *order = jf_node_attribute(node, "perm");
    return strcmp(node->op_type, "Transpose") == 0 &&
           (!order || (order->integer_count == 2 && order->integers[0] == 1));
}

const jf_tensor *jf_rewrite_floats(const jf_rewrite *r, size_t edge, bool *is_transposed) {
    const jf_tensor *tensor = NULL;
    size_t swaps = 0;
    while (r && edge != JF_NO_EDGE && !(tensor = r->source->edges.items[edge].constant)) {
        const jf_node *maker = r->facts[edge].maker;
        if (!maker) {
            edge = captured_from(r->source, edge);
            r = r->outer;
            continue;
        }
        const jf_attribute *value = jf_node_attribute(maker, "value");
        if (value && strcmp(maker->op_type, "Constant") == 0) {
            tensor = value->tensor;
            break;
        }
        const bool swaps_axes = is_transposed && swaps_two_axes(maker);
        if (maker->input_count != 1 || !(swaps_axes || strcmp(maker->op_type, "Identity") == 0))
            return NULL;
        swaps += swaps_axes;
        edge = maker->inputs[0];
    }
    if (is_transposed)
        *is_transposed = swaps % 2;
    return tensor && tensor->type == JF_FLOAT32 && (!swaps || tensor->shape.rank == 2) ? tensor
                                                                                       : NULL;
}

size_t jf_rewrite_edge(jf_rewrite *r) {
    const char *name;
    size_t edge = JF_NO_EDGE;
    do
        name = jf_arena_printf(&r->store->arena, "%.100s~%zu", r->stem, ++r->store->name_count);
    while (name && jf_graph_find_edge(r->graph, name) != JF_NO_EDGE);
    check(r, name && jf_graph_define_edge(r->graph, name, NULL, &edge, NULL) == JF_OK);
    return edge;
}

size_t jf_rewrite_constant(jf_rewrite *r, jf_type type, jf_shape shape, const void *elements) {
    const size_t edge = jf_rewrite_edge(r);
    const jf_tensor tensor = {.type = type, .shape = shape, .data = (void *)elements};
    if (!r->store->out_of_memory)
        check(r, jf_graph_keep_tensor(r->graph, &tensor, &r->graph->edges.items[edge].constant,
                                      NULL) == JF_OK);
    return edge;
}

size_t jf_rewrite_scalar(jf_rewrite *r, float value) {
    return jf_rewrite_constant(r, JF_FLOAT32, (jf_shape){0}, &value);
}

size_t jf_rewrite_integers(jf_rewrite *r, const int64_t *values, int count) {
    return jf_rewrite_constant(r, JF_INT64, (jf_shape){1, {count}}, values);
}

size_t jf_rewrite_add(jf_rewrite *r, jf_node node) {
    size_t output = node.output_count ? node.outputs[0] : jf_rewrite_edge(r);
    node.outputs = node.output_count ? node.outputs : &output;
    node.output_count = JF_MAX(node.output_count, 1);
    node.attribute_count = node.attributes ? node.attribute_count : 0;
    node.inputs = keep(r, node.inputs, node.input_count, sizeof(size_t));
    node.outputs = keep(r, node.outputs, node.output_count, sizeof(size_t));
    node.attributes = keep(r, node.attributes, node.attribute_count, sizeof(jf_attribute));
    for (size_t i = 0; node.attributes && i < node.attribute_count; i++) {
        jf_attribute *a = &node.attributes[i];
        a->integers = keep(r, a->integers, a->integer_count, sizeof(int64_t));
    }
    if (r->store->out_of_memory)
        return JF_NO_EDGE;
    node.name = node.name ? node.name : r->graph->edges.items[output].name;
    check(r, jf_array_push(&r->graph->nodes, node));
    return output;
}

size_t jf_rewrite_cast(jf_rewrite *r, size_t edge, jf_type type) {
    jf_attribute to = {"to", JF_ATTRIBUTE_INTEGER, .integer = type};
    return JF_EMIT_WITH(r, "Cast", &to, edge);
}

void jf_rewrite_finish(jf_rewrite *r, size_t edge) {
    if (!r->store->out_of_memory)
        r->graph->nodes.items[r->graph->nodes.count - 1].outputs[0] = edge;
}
