/* Reads an ONNX model into a graph. Nothing here recurses, so no file can exhaust the stack. */
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "graph/onnx_tensor.h"

/* Field numbers from onnx.proto. */
enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { GRAPH_SPARSE_INITIALIZER = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT, NODE_NAME, NODE_OP_TYPE, NODE_ATTRIBUTE, NODE_DOMAIN = 7 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_REAL, ATTRIBUTE_INTEGER, ATTRIBUTE_TEXT, ATTRIBUTE_TENSOR };
enum { ATTRIBUTE_REALS = 7, ATTRIBUTE_INTEGERS = 8 };
enum { PORT_NAME = 1, PORT_TYPE = 2, TYPE_TENSOR = 1, TENSOR_ELEMENT = 1, TENSOR_SHAPE = 2 };
enum { SHAPE_DIM = 1, DIM_VALUE = 1, DIM_NAME = 2 };

typedef struct {
    jf_graph *graph;
    const char *path;
    jf_error *err;
} importer;

static jf_status copy_text(importer *in, jf_field field, const char **text) {
    const jf_bytes bytes = field.content.rest;
    *text = jf_arena_text(&in->graph->arena, (const char *)bytes.data, bytes.size);
    return *text ? JF_OK : jf_fail_memory(in->err);
}

/* Says in which part of the model an error arose. */
static jf_status within(importer *in, jf_status status, const char *kind, const char *name) {
    if (status != JF_OK)
        jf_error_prefix(in->err, "%s \"%s\"", kind, name);
    return status;
}

static bool is_onnx_domain(jf_field domain) {
    return jf_field_is_text(domain, "") || jf_field_is_text(domain, "ai.onnx");
}

static jf_status read_tensor(importer *in, jf_message message, const jf_tensor **tensor) {
    if (!jf_array_push(&in->graph->tensors, NULL))
        return jf_fail_memory(in->err);
    jf_tensor **owner = &in->graph->tensors.items[in->graph->tensors.count - 1];
    JF_TRY(jf_onnx_read_tensor(message, in->path, owner, in->err));
    *tensor = *owner;
    return JF_OK;
}

static jf_status read_initializer(importer *in, jf_message message) {
    const char *name;
    const jf_tensor *tensor = NULL;
    size_t edge;
    JF_TRY(copy_text(in, jf_message_get(message, JF_ONNX_TENSOR_NAME), &name));
    JF_TRY(within(in, read_tensor(in, message, &tensor), "initializer", name));
    return jf_graph_define_edge(in->graph, name, tensor, &edge, in->err);
}

/* NULL with no memory. */
static void *read_list(importer *in, jf_message message, uint32_t number, jf_wire_encoding encoding,
                       size_t item_bytes, size_t *count) {
    *count = jf_message_numbers(message, number, encoding, NULL, 0);
    void *items = jf_arena_alloc(&in->graph->arena, *count, item_bytes);
    jf_message_numbers(message, number, encoding, items, item_bytes);
    return items;
}

static jf_status read_attribute(importer *in, jf_message message, jf_attribute *attribute) {
    JF_TRY(copy_text(in, jf_message_get(message, ATTRIBUTE_NAME), &attribute->name));
    JF_TRY(copy_text(in, jf_message_get(message, ATTRIBUTE_TEXT), &attribute->text));
    attribute->integer = (int64_t)jf_message_get(message, ATTRIBUTE_INTEGER).bits;
    const uint32_t real_bits = (uint32_t)jf_message_get(message, ATTRIBUTE_REAL).bits;
    memcpy(&attribute->real, &real_bits, sizeof real_bits);
    attribute->integers = read_list(in, message, ATTRIBUTE_INTEGERS, JF_WIRE_VARINT,
                                    sizeof(int64_t), &attribute->integer_count);
    attribute->reals = read_list(in, message, ATTRIBUTE_REALS, JF_WIRE_FIXED32, sizeof(float),
                                 &attribute->real_count);
    if (!attribute->integers || !attribute->reals)
        return jf_fail_memory(in->err);
    const jf_field tensor = jf_message_get(message, ATTRIBUTE_TENSOR);
    return tensor.has_content ? read_tensor(in, tensor.content, &attribute->tensor) : JF_OK;
}

/* Looks up a node's inputs, or defines its outputs. */
static jf_status read_edges(importer *in, jf_message message, uint32_t number, size_t **edges,
                            size_t *count) {
    *edges = jf_arena_alloc(&in->graph->arena, jf_message_count(message, number), sizeof **edges);
    if (!*edges)
        return jf_fail_memory(in->err);
    for (jf_field field; jf_message_next_of(&message, number, &field);) {
        const char *name;
        JF_TRY(copy_text(in, field, &name));
        size_t *edge = &(*edges)[(*count)++];
        if (!*name)
            *edge = JF_NO_EDGE;
        else if (number == NODE_OUTPUT)
            JF_TRY(jf_graph_define_edge(in->graph, name, NULL, edge, in->err));
        else if ((*edge = jf_graph_find_edge(in->graph, name)) == JF_NO_EDGE)
            return jf_fail(in->err, JF_BAD_MODEL, "nothing before it defines its input \"%s\"",
                           name);
    }
    while (*count && (*edges)[*count - 1] == JF_NO_EDGE)
        --*count;
    return JF_OK;
}

static jf_status read_node_parts(importer *in, jf_message message, jf_node *node) {
    JF_TRY(read_edges(in, message, NODE_INPUT, &node->inputs, &node->input_count));
    JF_TRY(read_edges(in, message, NODE_OUTPUT, &node->outputs, &node->output_count));
    node->attributes = jf_arena_alloc(&in->graph->arena, jf_message_count(message, NODE_ATTRIBUTE),
                                      sizeof *node->attributes);
    if (!node->attributes)
        return jf_fail_memory(in->err);
    for (jf_field field; jf_message_next_of(&message, NODE_ATTRIBUTE, &field);)
        JF_TRY(read_attribute(in, field.content, &node->attributes[node->attribute_count++]));
    return JF_OK;
}

static jf_status read_node(importer *in, jf_message message) {
    jf_graph *graph = in->graph;
    jf_node node = {0};
    const char *domain;
    const jf_field domain_field = jf_message_get(message, NODE_DOMAIN);
    JF_TRY(copy_text(in, domain_field, &domain));
    JF_TRY(copy_text(in, jf_message_get(message, NODE_NAME), &node.name));
    JF_TRY(copy_text(in, jf_message_get(message, NODE_OP_TYPE), &node.op_type));
    if (!*node.op_type)
        return jf_fail(in->err, JF_BAD_MODEL, "node %zu has no operator type", graph->nodes.count);
    if (!*node.name)
        node.name = jf_arena_printf(&graph->arena, "%s#%zu", node.op_type, graph->nodes.count);
    if (!is_onnx_domain(domain_field))
        node.op_type = jf_arena_printf(&graph->arena, "%s.%s", domain, node.op_type);
    if (!node.name || !node.op_type)
        return jf_fail_memory(in->err);
    JF_TRY(within(in, read_node_parts(in, message, &node), "node", node.name));
    return jf_array_push(&graph->nodes, node) ? JF_OK : jf_fail_memory(in->err);
}

static jf_status read_port_type(importer *in, jf_message type, jf_port *port) {
    const jf_field tensor = jf_message_get(type, TYPE_TENSOR);
    if (type.rest.size && !tensor.has_content)
        return jf_fail(in->err, JF_UNSUPPORTED,
                       "sequences, maps, optionals and sparse tensors are not supported");
    const int64_t element = (int64_t)jf_message_get(tensor.content, TENSOR_ELEMENT).bits;
    if (element)
        JF_TRY(jf_type_from_onnx(element, &port->type, in->err));

    jf_field shape = jf_message_get(tensor.content, TENSOR_SHAPE);
    port->shape.rank = shape.has_content ? 0 : JF_FREE;
    for (jf_field dim; jf_message_next_of(&shape.content, SHAPE_DIM, &dim); port->shape.rank++) {
        const int axis = port->shape.rank;
        if (axis == JF_MAX_RANK)
            return jf_fail(in->err, JF_UNSUPPORTED, "it has more than %d dimensions", JF_MAX_RANK);
        const jf_field value = jf_message_get(dim.content, DIM_VALUE);
        const jf_field name = jf_message_get(dim.content, DIM_NAME);
        const bool fixed = value.number && (int64_t)value.bits >= 0;
        port->shape.dims[axis] = fixed ? (int64_t)value.bits : JF_FREE;
        /* Some exporters call every free dimension "?", which does not make them equal. */
        if (!fixed && name.content.rest.size && !jf_field_is_text(name, "?"))
            JF_TRY(copy_text(in, name, &port->dim_names[axis]));
    }
    return JF_OK;
}

static jf_status read_port(importer *in, jf_message message, const char *kind, jf_port *port) {
    *port = (jf_port){0};
    JF_TRY(copy_text(in, jf_message_get(message, PORT_NAME), &port->name));
    port->edge = jf_graph_find_edge(in->graph, port->name);
    const jf_message type = jf_message_get(message, PORT_TYPE).content;
    return within(in, read_port_type(in, type, port), kind, port->name);
}

static jf_status read_input(importer *in, jf_message message) {
    jf_port port;
    JF_TRY(read_port(in, message, "input", &port));
    /* Older exporters list every weight as an input too. */
    if (port.edge != JF_NO_EDGE && in->graph->edges.items[port.edge].constant)
        return JF_OK;
    if (!port.type)
        return jf_fail(in->err, JF_BAD_MODEL, "input \"%s\" has no type", port.name);
    JF_TRY(jf_graph_define_edge(in->graph, port.name, NULL, &port.edge, in->err));
    return jf_array_push(&in->graph->inputs, port) ? JF_OK : jf_fail_memory(in->err);
}

static jf_status read_output(importer *in, jf_message message) {
    jf_port port;
    JF_TRY(read_port(in, message, "output", &port));
    if (port.edge == JF_NO_EDGE)
        return jf_fail(in->err, JF_BAD_MODEL, "nothing defines the output \"%s\"", port.name);
    return jf_array_push(&in->graph->outputs, port) ? JF_OK : jf_fail_memory(in->err);
}

static jf_status read_each(importer *in, jf_message message, uint32_t number,
                           jf_status (*read)(importer *, jf_message)) {
    for (jf_field field; jf_message_next_of(&message, number, &field);)
        JF_TRY(read(in, field.content));
    return JF_OK;
}

static jf_status read_opset(importer *in, jf_message message) {
    if (is_onnx_domain(jf_message_get(message, OPSET_DOMAIN)))
        in->graph->opset = (int64_t)jf_message_get(message, OPSET_VERSION).bits;
    return JF_OK;
}

static jf_status read_model(importer *in, jf_message model) {
    const jf_field graph = jf_message_get(model, MODEL_GRAPH);
    if (!graph.has_content || jf_message_count(model, MODEL_OPSET) == 0) {
        *model.damaged = true;
        return JF_BAD_FILE;
    }
    if (jf_message_count(graph.content, GRAPH_SPARSE_INITIALIZER))
        return jf_fail(in->err, JF_UNSUPPORTED, "sparse initializers are not supported");
    JF_TRY(read_each(in, model, MODEL_OPSET, read_opset));
    JF_TRY(read_each(in, graph.content, GRAPH_INITIALIZER, read_initializer));
    JF_TRY(read_each(in, graph.content, GRAPH_INPUT, read_input));
    JF_TRY(read_each(in, graph.content, GRAPH_NODE, read_node));
    JF_TRY(read_each(in, graph.content, GRAPH_OUTPUT, read_output));
    if (in->graph->outputs.count == 0)
        return jf_fail(in->err, JF_BAD_MODEL, "the graph has no outputs");
    return JF_OK;
}

jf_status jf_graph_load_onnx(const char *path, jf_graph **graph, jf_error *err) {
    *graph = NULL;
    jf_bytes file;
    JF_TRY(jf_file_map(path, &file, err));
    importer in = {.graph = calloc(1, sizeof *in.graph), .path = path, .err = err};
    bool damaged = false;
    jf_status status =
        in.graph ? read_model(&in, (jf_message){file, &damaged}) : jf_fail_memory(err);
    jf_file_unmap(file);
    if (damaged)
        status = jf_fail(err, JF_BAD_FILE, "the file is cut off, damaged or not an ONNX model");
    if (status != JF_OK) {
        jf_error_prefix(err, "%s", path);
        jf_graph_free(in.graph);
        return status;
    }
    *graph = in.graph;
    return JF_OK;
}
