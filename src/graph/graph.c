#include "graph/graph.h"

#include <inttypes.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/line.h"

typedef struct {
    const char *name;
    size_t edge;
} name_entry;

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const name_entry *)a)->name, ((const name_entry *)b)->name);
}

static void leave_to_arena(void *entry) {
    (void)entry;
}

jf_status jf_graph_add_name(jf_graph *graph, const char *name, size_t edge, jf_error *err) {
    name_entry *entry = jf_arena_alloc(&graph->arena, 1, sizeof *entry);
    if (!entry)
        return jf_fail_memory(err);
    *entry = (name_entry){name, edge};
    name_entry *const *found = tsearch(entry, &graph->edges_by_name, compare_entries);
    if (!found)
        return jf_fail_memory(err);
    if (*found != entry)
        return jf_fail(err, JF_BAD_MODEL, "\"%s\" is defined twice", name);
    return JF_OK;
}

void jf_graph_remove_name(jf_graph *graph, const char *name) {
    tdelete(&(name_entry){.name = name}, &graph->edges_by_name, compare_entries);
}

jf_status jf_graph_define_edge(jf_graph *graph, const char *name, const jf_tensor *constant,
                               size_t *edge, jf_error *err) {
    *edge = graph->edges.count;
    if (!jf_array_reserve(&graph->edges, *edge + 1))
        return jf_fail_memory(err);
    JF_TRY(jf_graph_add_name(graph, name, *edge, err));
    graph->edges.items[graph->edges.count++] = (jf_edge){name, constant};
    return JF_OK;
}

size_t jf_graph_find_edge(const jf_graph *graph, const char *name) {
    name_entry *const *found =
        tfind(&(name_entry){.name = name}, &graph->edges_by_name, compare_entries);
    return found ? (*found)->edge : JF_NO_EDGE;
}

static int compare_edges(const void *edge, const void *port) {
    const size_t a = *(const size_t *)edge, b = ((const jf_port *)port)->edge;
    return (a > b) - (a < b);
}

const jf_port *jf_graph_input_at_edge(const jf_graph *graph, size_t edge) {
    return graph->inputs.count ? bsearch(&edge, graph->inputs.items, graph->inputs.count,
                                         sizeof(jf_port), compare_edges)
                               : NULL;
}

static void free_own_parts(jf_graph *graph) {
    for (size_t i = 0; i < graph->tensors.count; i++)
        jf_tensor_free(graph->tensors.items[i]);
    tdestroy(graph->edges_by_name, leave_to_arena);
    free(graph->tensors.items);
    free(graph->edges.items);
    free(graph->nodes.items);
    free(graph->inputs.items);
    free(graph->outputs.items);
    free(graph->variables.items);
    free(graph->captures.items);
    free(graph->subgraphs.items);
    free(graph->domains.items);
    free(graph->values.items);
    free(graph->sources.items);
    jf_arena_free(&graph->arena);
    free(graph);
}

void jf_graph_free(jf_graph *graph) {
    while (graph && atomic_fetch_sub(&graph->copy_count, 1) == 0) {
        jf_graph *original = graph->original;
        for (size_t i = 0; i < graph->subgraphs.count; i++)
            free_own_parts(graph->subgraphs.items[i]);
        free_own_parts(graph);
        graph = original;
    }
}

bool jf_node_next_read(const jf_node *node, jf_read_cursor *cursor, size_t *edge) {
    while (cursor->input < node->input_count)
        if ((*edge = node->inputs[cursor->input++]) != JF_NO_EDGE)
            return true;
    for (; cursor->attribute < node->attribute_count; cursor->attribute++, cursor->capture = 0) {
        const jf_graph *body = node->attributes[cursor->attribute].graph;
        if (body && cursor->capture < body->captures.count) {
            *edge = body->captures.items[cursor->capture++].outer_edge;
            return true;
        }
    }
    return false;
}

jf_status jf_node_body(const jf_node *node, const char *name, size_t inputs, size_t least_outputs,
                       const jf_graph **body, jf_error *err) {
    const jf_attribute *attribute = jf_node_attribute(node, name);
    *body = attribute ? attribute->graph : NULL;
    if (!*body)
        return jf_fail(err, JF_BAD_MODEL, "it has no %s", name);
    if ((*body)->inputs.count != inputs || (*body)->outputs.count < least_outputs)
        return jf_fail(err, JF_BAD_MODEL,
                       "its %s has %zu inputs and %zu outputs, but needs %zu and %zu", name,
                       (*body)->inputs.count, (*body)->outputs.count, inputs, least_outputs);
    return JF_OK;
}

jf_status jf_node_blame(const jf_node *node, jf_status status, jf_error *err) {
    /* The names of many nested nodes would push the cause out of the message. */
    if (status != JF_OK && err && strlen(err->message) < JF_MESSAGE_BYTES * 2 / 3)
        jf_error_prefix(err, "node \"%.200s\" (%.100s)", node->name, node->op_type);
    return status;
}

const jf_attribute *jf_node_attribute(const jf_node *node, const char *name) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t jf_node_integer(const jf_node *node, const char *name, int64_t otherwise) {
    const jf_attribute *attribute = jf_node_attribute(node, name);
    return attribute ? attribute->integer : otherwise;
}

float jf_node_real(const jf_node *node, const char *name, float otherwise) {
    const jf_attribute *attribute = jf_node_attribute(node, name);
    return attribute ? attribute->real : otherwise;
}

const char *jf_node_text(const jf_node *node, const char *name, const char *otherwise) {
    const jf_attribute *attribute = jf_node_attribute(node, name);
    return attribute ? attribute->text : otherwise;
}

int64_t jf_graph_opset(const jf_graph *graph) {
    return graph->opset ? graph->opset : JF_BUILT_OPSET;
}

size_t jf_graph_input_count(const jf_graph *graph) {
    return graph->inputs.count;
}

const jf_port *jf_graph_input(const jf_graph *graph, size_t index) {
    return index < graph->inputs.count ? &graph->inputs.items[index] : NULL;
}

size_t jf_graph_output_count(const jf_graph *graph) {
    return graph->outputs.count;
}

const jf_port *jf_graph_output(const jf_graph *graph, size_t index) {
    return index < graph->outputs.count ? &graph->outputs.items[index] : NULL;
}

const char *jf_port_name(const jf_port *port) {
    return port->name;
}

jf_type jf_port_type(const jf_port *port) {
    return port->type;
}

int jf_port_rank(const jf_port *port) {
    return port->shape.rank;
}

int64_t jf_port_dim(const jf_port *port, int axis) {
    return axis >= 0 && axis < port->shape.rank ? port->shape.dims[axis] : JF_FREE;
}

const char *jf_port_dim_name(const jf_port *port, int axis) {
    return axis >= 0 && axis < port->shape.rank ? port->dim_names[axis] : NULL;
}

jf_port_text jf_port_format(const jf_port *port) {
    jf_line line = "";
    jf_line_append(line, "%s[%s", port->type ? jf_type_name(port->type) : "?",
                   port->shape.rank == JF_FREE ? "..." : "");
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const char *comma = axis ? ", " : "", *name = port->dim_names[axis];
        if (port->shape.dims[axis] == JF_FREE)
            jf_line_append(line, "%s%s", comma, name ? name : "?");
        else
            jf_line_append(line, "%s%" PRId64, comma, port->shape.dims[axis]);
    }
    jf_port_text result;
    snprintf(result.text, sizeof result.text, "%.*s]", (int)sizeof result.text - 2, line);
    return result;
}
