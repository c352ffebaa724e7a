/* Writes a graph as an ONNX model. */
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/text_set.h"
#include "graph/constant_index.h"
#include "graph/message_writer.h"
#include "graph/onnx_fields.h"

/* The one that came with JF_BUILT_OPSET. Later ones add only what graphs here cannot hold. */
enum { IR_VERSION = 10 };

typedef struct {
    jf_message_writer out;
    jf_arena arena;
    jf_text_set domains, node_names;
    JF_ARRAY(int64_t) versions; /* Of the domains. */
    size_t renamed_count;
    jf_error *err;
} writer;

typedef struct scope {
    const jf_graph *graph;
    const struct scope *outer;
    const char **names; /* Of each edge, in the file. */
    bool *is_output;    /* Of each edge, so far. */
    jf_constant_index constants;
} scope;

static size_t mark(const writer *w) {
    return w->out.bytes.count;
}

static void put_tensor(writer *w, uint32_t number, const char *name, const jf_tensor *tensor) {
    jf_message_writer *out = &w->out;
    const size_t start = mark(w);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        jf_put_integer(out, TENSOR_DIMS, tensor->shape.dims[axis]);
    jf_put_integer(out, TENSOR_TYPE, tensor->type);
    const jf_string *strings = tensor->data;
    for (size_t i = 0; tensor->type == JF_STRING && i < jf_shape_count(&tensor->shape); i++)
        jf_put_bytes(out, TENSOR_STRINGS, strings[i].bytes, strings[i].length);
    jf_put_text(out, TENSOR_NAME, name);
    if (tensor->type != JF_STRING)
        jf_put_bytes(out, TENSOR_RAW, tensor->data, jf_tensor_bytes(tensor));
    jf_put_since(out, number, start);
}

static void put_port(writer *w, uint32_t number, const char *name, const jf_port *port,
                     const char *description) {
    jf_message_writer *out = &w->out;
    const size_t start = mark(w);
    jf_put_text(out, PORT_NAME, name);
    if (port->type) {
        const size_t type_start = mark(w);
        jf_put_integer(out, TYPE_ELEMENT, port->type);
        const size_t shape_start = mark(w);
        for (int axis = 0; axis < port->shape.rank; axis++) {
            const size_t dim_start = mark(w);
            if (port->shape.dims[axis] != JF_FREE)
                jf_put_integer(out, DIM_VALUE, port->shape.dims[axis]);
            else if (port->dim_names[axis])
                jf_put_text(out, DIM_NAME, port->dim_names[axis]);
            jf_put_since(out, SHAPE_DIM, dim_start);
        }
        if (port->shape.rank != JF_FREE)
            jf_put_since(out, TYPE_SHAPE, shape_start);
        jf_put_since(out, TYPE_TENSOR, type_start);
        jf_put_since(out, PORT_TYPE, type_start);
    }
    if (description)
        jf_put_text(out, PORT_DESCRIPTION, description);
    jf_put_since(out, number, start);
}

static jf_status note_domain(writer *w, const char *name, size_t length, int64_t version) {
    uint32_t number;
    return jf_text_set_add(&w->domains, name, length, &number) &&
                   (number < w->versions.count || jf_array_push(&w->versions, version))
               ? JF_OK
               : jf_fail_memory(w->err);
}

static bool is_taken(const scope *s, const char *name) {
    while (s && jf_graph_find_edge(s->graph, name) == JF_NO_EDGE)
        s = s->outer;
    return s;
}

/* NULL with no memory. */
static const char *fresh_name(writer *w, const scope *s, const char *stem) {
    const char *name;
    do
        name = jf_arena_printf(&w->arena, "%s~%zu", stem, ++w->renamed_count);
    while (name && is_taken(s, name));
    return name;
}

static const char *outer_name_of(const scope *outer, const jf_tensor *constant) {
    const size_t edge = outer ? jf_constant_index_find(&outer->constants, constant) : JF_NO_EDGE;
    return edge == JF_NO_EDGE ? NULL : outer->names[edge];
}

/* Also writes the graph's own constants. A subgraph's names may not hide those around it. */
static jf_status name_edges(writer *w, scope *s) {
    const jf_graph *graph = s->graph;
    if (!JF_ARENA_FILL(&w->arena, s->names, graph->edges.count) ||
        !JF_ARENA_FILL(&w->arena, s->is_output, graph->edges.count) ||
        !jf_constant_index_init(&s->constants, graph, &w->arena))
        return jf_fail_memory(w->err);
    for (size_t i = 0; s->outer && i < graph->captures.count; i++)
        s->names[graph->captures.items[i].edge] =
            s->outer->names[graph->captures.items[i].outer_edge];
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_edge *edge = &graph->edges.items[i];
        if (edge->constant)
            s->names[i] = outer_name_of(s->outer, edge->constant);
        if (s->names[i])
            continue;
        s->names[i] = is_taken(s->outer, edge->name) ? fresh_name(w, s, edge->name) : edge->name;
        if (!s->names[i])
            return jf_fail_memory(w->err);
        if (edge->constant)
            put_tensor(w, GRAPH_INITIALIZER, s->names[i], edge->constant);
    }
    return JF_OK;
}

// NOLINTBEGIN(misc-no-recursion): the reader limits how deep subgraphs nest.
static jf_status put_graph(writer *w, uint32_t number, const jf_graph *graph, const scope *outer);

static jf_status put_attribute(writer *w, const scope *s, const jf_attribute *a) {
    jf_message_writer *out = &w->out;
    const size_t start = mark(w);
    const uint32_t field = (uint32_t)a->kind + 1;
    jf_put_text(out, ATTRIBUTE_NAME, a->name);
    if (a->kind == JF_ATTRIBUTE_REAL)
        jf_put_real(out, field, a->real);
    else if (a->kind == JF_ATTRIBUTE_INTEGER)
        jf_put_integer(out, field, a->integer);
    else if (a->kind == JF_ATTRIBUTE_TEXT)
        jf_put_bytes(out, field, a->text, a->text_length);
    else if (a->kind == JF_ATTRIBUTE_TENSOR && a->tensor)
        put_tensor(w, field, "", a->tensor);
    else if (a->kind == JF_ATTRIBUTE_GRAPH && a->graph)
        JF_TRY(put_graph(w, field, a->graph, s));
    else if (a->kind < JF_ATTRIBUTE_REALS || a->kind > JF_ATTRIBUTE_TEXTS)
        return jf_fail(w->err, JF_UNSUPPORTED, "saving attribute \"%s\" is not supported", a->name);
    for (size_t i = 0; a->kind == JF_ATTRIBUTE_REALS && i < a->real_count; i++)
        jf_put_real(out, field, a->reals[i]);
    for (size_t i = 0; a->kind == JF_ATTRIBUTE_INTEGERS && i < a->integer_count; i++)
        jf_put_integer(out, field, a->integers[i]);
    for (size_t i = 0; a->kind == JF_ATTRIBUTE_TEXTS && i < a->text_count; i++)
        jf_put_bytes(out, field, a->texts[i].bytes, a->texts[i].length);
    jf_put_integer(out, ATTRIBUTE_KIND, a->kind);
    jf_put_since(out, NODE_ATTRIBUTE, start);
    return JF_OK;
}

static void put_edges(writer *w, const scope *s, uint32_t number, const size_t *edges,
                      size_t count) {
    for (size_t i = 0; i < count; i++)
        jf_put_text(&w->out, number, edges[i] == JF_NO_EDGE ? "" : s->names[edges[i]]);
}

/* For a domain that no file has given a version. */
static int64_t version_of(const jf_node *node) {
    return strstr(node->op_type, "jouleflow.") == node->op_type ? JF_OWN_DOMAIN_VERSION : 1;
}

static jf_status put_node(writer *w, const scope *s, const jf_node *node) {
    jf_message_writer *out = &w->out;
    const size_t start = mark(w), name_count = w->node_names.texts.count;
    put_edges(w, s, NODE_INPUT, node->inputs, node->input_count);
    put_edges(w, s, NODE_OUTPUT, node->outputs, node->output_count);
    /* ONNX Runtime refuses two nodes of one name in a graph. */
    uint32_t number;
    const char *key = jf_arena_printf(&w->arena, "%p %s", (const void *)s->graph, node->name);
    if (!key || !jf_text_set_add(&w->node_names, key, strlen(key), &number))
        return jf_fail_memory(w->err);
    if (number == name_count)
        jf_put_text(out, NODE_NAME, node->name);
    const char *dot = strrchr(node->op_type, '.');
    jf_put_text(out, NODE_OP_TYPE, dot ? dot + 1 : node->op_type);
    for (size_t i = 0; i < node->attribute_count; i++)
        JF_TRY(put_attribute(w, s, &node->attributes[i]));
    if (dot) {
        jf_put_bytes(out, NODE_DOMAIN, node->op_type, (size_t)(dot - node->op_type));
        JF_TRY(note_domain(w, node->op_type, (size_t)(dot - node->op_type), version_of(node)));
    }
    jf_put_since(out, GRAPH_NODE, start);
    return JF_OK;
}

/* In a file, an output has the name of its edge. A subgraph must also define that itself,
 * and once only. */
static jf_status put_output(writer *w, const scope *s, const jf_port *port) {
    const char *source = s->names[port->edge], *name = port->name;
    const bool is_own = source == s->graph->edges.items[port->edge].name &&
                        !s->is_output[port->edge] && !jf_graph_input_at_edge(s->graph, port->edge);
    s->is_output[port->edge] = true;
    if (s->outer && !is_own)
        name = fresh_name(w, s, name);
    else if (s->outer)
        name = source;
    if (!name)
        return jf_fail_memory(w->err);
    if (strcmp(name, source) != 0) {
        const size_t start = mark(w);
        jf_put_text(&w->out, NODE_INPUT, source);
        jf_put_text(&w->out, NODE_OUTPUT, name);
        jf_put_text(&w->out, NODE_OP_TYPE, "Identity");
        jf_put_since(&w->out, GRAPH_NODE, start);
    }
    put_port(w, GRAPH_OUTPUT, name, port, NULL);
    return JF_OK;
}

static jf_status put_graph(writer *w, uint32_t number, const jf_graph *graph, const scope *outer) {
    const size_t start = mark(w);
    scope s = {.graph = graph, .outer = outer};
    jf_put_text(&w->out, GRAPH_NAME, outer ? "body" : "graph");
    JF_TRY(name_edges(w, &s));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const jf_port *port = &graph->inputs.items[i];
        put_port(w, GRAPH_INPUT, s.names[port->edge], port, NULL);
    }
    for (size_t i = 0; i < graph->variables.count; i++) {
        const jf_variable *variable = &graph->variables.items[i];
        put_tensor(w, GRAPH_INITIALIZER, variable->port.name, variable->initial);
        put_port(w, GRAPH_INPUT, variable->port.name, &variable->port, JF_VARIABLE_MARK);
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const jf_node *node = &graph->nodes.items[i];
        JF_TRY(jf_node_blame(node, put_node(w, &s, node), w->err));
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        JF_TRY(put_output(w, &s, &graph->outputs.items[i]));
    jf_put_since(&w->out, number, start);
    return JF_OK;
}
// NOLINTEND(misc-no-recursion)

static jf_status put_model(writer *w, const jf_graph *graph) {
    jf_put_integer(&w->out, MODEL_IR, IR_VERSION);
    jf_put_text(&w->out, MODEL_PRODUCER, "jouleflow");
    jf_put_text(&w->out, MODEL_PRODUCER_VERSION, jf_version());
    JF_TRY(note_domain(w, "", 0, jf_graph_opset(graph)));
    for (size_t i = 0; i < graph->domains.count; i++) {
        const jf_domain *domain = &graph->domains.items[i];
        JF_TRY(note_domain(w, domain->name, strlen(domain->name), domain->version));
    }
    JF_TRY(put_graph(w, MODEL_GRAPH, graph, NULL));
    for (size_t i = 0; i < w->versions.count; i++) {
        const size_t start = mark(w);
        jf_put_text(&w->out, OPSET_DOMAIN, w->domains.texts.items[i].bytes);
        jf_put_integer(&w->out, OPSET_VERSION, w->versions.items[i]);
        jf_put_since(&w->out, MODEL_OPSET, start);
    }
    if (w->out.too_large)
        return jf_fail(w->err, JF_UNSUPPORTED, "saving a model of 2 GiB or more is not supported");
    return w->out.out_of_memory ? jf_fail_memory(w->err) : JF_OK;
}

jf_status jf_graph_encode_onnx(const jf_graph *graph, char **bytes, size_t *size, jf_error *err) {
    writer w = {.err = err};
    const jf_status status = put_model(&w, graph);
    *bytes = status == JF_OK ? w.out.bytes.items : NULL;
    *size = status == JF_OK ? w.out.bytes.count : 0;
    if (status != JF_OK)
        free(w.out.bytes.items);
    free(w.versions.items);
    jf_text_set_free(&w.domains);
    jf_text_set_free(&w.node_names);
    jf_arena_free(&w.arena);
    return status;
}

jf_status jf_graph_save_onnx(const jf_graph *graph, const char *path, jf_error *err) {
    if (graph->outputs.count == 0)
        return jf_fail(err, JF_BAD_MODEL, "the graph has no outputs");
    char *bytes;
    size_t size;
    JF_TRY(jf_graph_encode_onnx(graph, &bytes, &size, err));
    const jf_status status = jf_replace_file(path, bytes, size, err);
    free(bytes);
    return status;
}
