/* The changes to a graph that need no knowledge of operators. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "graph/graph.h"

jf_status jf_graph_create(jf_graph **graph, jf_error *err) {
    *graph = calloc(1, sizeof **graph);
    if (!*graph)
        return jf_fail_memory(err);
    (*graph)->opset = JF_BUILT_OPSET;
    return JF_OK;
}

#define COPY_ARRAY(to, from)                                                                       \
    ((from).count == 0 || (jf_array_reserve(&(to), (from).count) &&                                \
                           (memcpy((to).items, (from).items, (from).count * sizeof *(from).items), \
                            (to).count = (from).count)))

static jf_status copy_lists(const jf_graph *graph, jf_graph *copy, jf_error *err) {
    if (!COPY_ARRAY(copy->edges, graph->edges) || !COPY_ARRAY(copy->nodes, graph->nodes) ||
        !COPY_ARRAY(copy->inputs, graph->inputs) || !COPY_ARRAY(copy->outputs, graph->outputs) ||
        !COPY_ARRAY(copy->variables, graph->variables) ||
        !COPY_ARRAY(copy->domains, graph->domains) || !COPY_ARRAY(copy->values, graph->values))
        return jf_fail_memory(err);
    for (size_t i = 0; i < graph->edges.count; i++)
        JF_TRY(jf_graph_add_name(copy, graph->edges.items[i].name, i, err));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const jf_port *port = &graph->outputs.items[i];
        if (jf_graph_find_edge(copy, port->name) == JF_NO_EDGE)
            JF_TRY(jf_graph_add_name(copy, port->name, port->edge, err));
    }
    return JF_OK;
}

/* What the lists point to never changes, and lasts as long as the original. */
jf_status jf_graph_copy(const jf_graph *graph, jf_graph **copy, jf_error *err) {
    JF_TRY(jf_graph_create(copy, err));
    (*copy)->opset = graph->opset;
    (*copy)->loaded_edges = graph->loaded_edges;
    (*copy)->original = (jf_graph *)graph;
    atomic_fetch_add(&(*copy)->original->copy_count, 1);
    const jf_status status = copy_lists(graph, *copy, err);
    if (status != JF_OK) {
        jf_graph_free(*copy);
        *copy = NULL;
    }
    return status;
}

jf_value_id jf_graph_find_value(const jf_graph *graph, const char *name) {
    return jf_graph_find_edge(graph, name);
}

size_t jf_graph_value_count(const jf_graph *graph) {
    return graph->edges.count;
}

static void drop_outputs(jf_graph *graph, size_t edge_count) {
    size_t kept = 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (graph->outputs.items[i].edge < edge_count)
            graph->outputs.items[kept++] = graph->outputs.items[i];
        else
            jf_graph_remove_name(graph, graph->outputs.items[i].name);
    }
    graph->outputs.count = kept;
}

/* Tensors stay until the graph is freed, since a copy may be using them. */
void jf_graph_truncate(jf_graph *graph, size_t value_count) {
    size_t count = JF_MAX(value_count, graph->loaded_edges);
    if (count >= graph->edges.count)
        return;
    for (; graph->nodes.count > 0; graph->nodes.count--) {
        const jf_node *last = &graph->nodes.items[graph->nodes.count - 1];
        if (last->output_count == 0 || last->outputs[last->output_count - 1] < count)
            break;
        count = JF_MIN(count, last->outputs[0]);
    }
    while (graph->inputs.count && graph->inputs.items[graph->inputs.count - 1].edge >= count)
        graph->inputs.count--;
    while (graph->variables.count &&
           graph->variables.items[graph->variables.count - 1].port.edge >= count)
        graph->variables.count--;
    drop_outputs(graph, count);
    while (graph->edges.count > count)
        jf_graph_remove_name(graph, graph->edges.items[--graph->edges.count].name);
    graph->values.count = JF_MIN(graph->values.count, count);
}

jf_status jf_graph_keep_tensor(jf_graph *graph, const jf_tensor *tensor, const jf_tensor **kept,
                               jf_error *err) {
    if (!tensor)
        return jf_fail(err, JF_BAD_ARGUMENT, "the tensor is NULL");
    if (!jf_array_reserve(&graph->tensors, graph->tensors.count + 1))
        return jf_fail_memory(err);
    JF_TRY(jf_tensor_copy(tensor, &graph->tensors.items[graph->tensors.count], err));
    *kept = graph->tensors.items[graph->tensors.count++];
    return JF_OK;
}

/* Never NULL, unless memory runs out: operators tell an empty list from none by that. */
static void *keep_list(jf_graph *graph, const jf_attribute_spec *spec, jf_attribute_kind kind,
                       size_t item_bytes, size_t *count) {
    *count = spec->kind == kind ? spec->count : 0;
    void *items = jf_arena_alloc(&graph->arena, *count, item_bytes);
    if (items && *count)
        memcpy(items, spec->items, *count * item_bytes);
    return items;
}

static jf_status keep_attribute(jf_graph *graph, const jf_attribute_spec *spec, jf_attribute *kept,
                                jf_error *err) {
    const jf_attribute_kind kind = spec->kind;
    if (kind < JF_ATTRIBUTE_REAL || kind > JF_ATTRIBUTE_TEXTS)
        return jf_fail(err, JF_UNSUPPORTED, "attribute \"%s\": kind %d is not supported",
                       spec->name, (int)kind);
    const bool is_list = kind == JF_ATTRIBUTE_TEXT || kind >= JF_ATTRIBUTE_REALS;
    if (!spec->items && (spec->count || !is_list))
        return jf_fail(err, JF_BAD_ARGUMENT, "attribute \"%s\" has no items", spec->name);
    kept->kind = kind;
    kept->name = jf_arena_text(&graph->arena, spec->name, strlen(spec->name));
    kept->real = kind == JF_ATTRIBUTE_REAL ? *(const float *)spec->items : 0;
    kept->integer = kind == JF_ATTRIBUTE_INTEGER ? *(const int64_t *)spec->items : 0;
    kept->text_length = kind == JF_ATTRIBUTE_TEXT ? spec->count : 0;
    kept->text = jf_arena_text(&graph->arena, spec->items, kept->text_length);
    kept->reals = keep_list(graph, spec, JF_ATTRIBUTE_REALS, sizeof(float), &kept->real_count);
    kept->integers =
        keep_list(graph, spec, JF_ATTRIBUTE_INTEGERS, sizeof(int64_t), &kept->integer_count);
    jf_string *texts = keep_list(graph, spec, JF_ATTRIBUTE_TEXTS, sizeof *texts, &kept->text_count);
    kept->texts = texts;
    if (!kept->name || !kept->text || !kept->reals || !kept->integers || !texts ||
        !jf_strings_keep(texts, kept->text_count, &graph->arena))
        return jf_fail_memory(err);
    return kind == JF_ATTRIBUTE_TENSOR
               ? jf_graph_keep_tensor(graph, spec->items, &kept->tensor, err)
               : JF_OK;
}

jf_status jf_graph_keep_attributes(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                                   jf_error *err) {
    if (!JF_ARENA_FILL(&graph->arena, node->attributes, spec->attribute_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < spec->attribute_count; i++, node->attribute_count++) {
        const char *name = spec->attributes ? spec->attributes[i].name : NULL;
        if (!name || !*name || jf_node_attribute(node, name))
            return jf_fail(err, JF_BAD_ARGUMENT, "attribute %zu has no name of its own", i);
        JF_TRY(keep_attribute(graph, &spec->attributes[i], &node->attributes[i], err));
    }
    return JF_OK;
}
