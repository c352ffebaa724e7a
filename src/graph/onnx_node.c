/* The nodes of an ONNX file. A call of one of the model's functions becomes the nodes of its body.
 */
#include <string.h>

#include "graph/onnx_reader.h"

/* Functions that call each other can make a small file into any number of nodes. */
enum { MOST_NODES = 1000000, MOST_EXPANDED_NODES = 200000 };

static jf_status prefixed(jf_onnx_scope *scope, const char *name, const char **full_name) {
    *full_name = name;
    return *scope->prefix ? jf_onnx_printf(scope, full_name, "%s%s", scope->prefix, name) : JF_OK;
}

// NOLINTBEGIN(misc-no-recursion): to JF_MOST_NESTING.
jf_status jf_onnx_find_edge(jf_onnx_scope *scope, const char *name, size_t *edge) {
    const char *full_name;
    JF_TRY(prefixed(scope, name, &full_name));
    *edge = jf_graph_find_edge(scope->graph, full_name);
    if (*edge != JF_NO_EDGE || !scope->outer)
        return JF_OK;
    size_t outer_edge;
    JF_TRY(jf_onnx_find_edge(scope->outer, name, &outer_edge));
    if (outer_edge == JF_NO_EDGE)
        return JF_OK;
    /* A constant stays one, so that a subgraph can pack the weights that it shares. */
    const jf_tensor *constant = scope->outer->graph->edges.items[outer_edge].constant;
    JF_TRY(jf_onnx_charge(scope->file, 1, sizeof(jf_port)));
    JF_TRY(jf_graph_define_edge(scope->graph, full_name, constant, edge, scope->file->err));
    return constant || jf_array_push(&scope->graph->captures, (jf_capture){*edge, outer_edge})
               ? JF_OK
               : jf_fail_memory(scope->file->err);
}

/* An input of a function that its call leaves out is absent from the nodes that read it. */
static bool is_absent_input(jf_onnx_scope *scope, const char *name) {
    jf_message function = scope->call ? scope->call->function : (jf_message){0};
    for (jf_field input; scope->call && jf_message_next_of(&function, FUNCTION_INPUT, &input);)
        if (jf_field_is_text(input, name))
            return true;
    return false;
}

static jf_status read_input(jf_onnx_scope *scope, jf_field field, size_t *edge) {
    const char *name;
    JF_TRY(jf_onnx_text(scope, field, &name));
    *edge = JF_NO_EDGE;
    if (*name)
        JF_TRY(jf_onnx_find_edge(scope, name, edge));
    return !*name || *edge != JF_NO_EDGE || is_absent_input(scope, name)
               ? JF_OK
               : jf_fail(scope->file->err, JF_BAD_MODEL,
                         "nothing before it defines its input \"%s\"", name);
}

static jf_status define_output(jf_onnx_scope *scope, jf_field field, size_t *edge) {
    const char *name, *full_name;
    JF_TRY(jf_onnx_text(scope, field, &name));
    JF_TRY(prefixed(scope, name, &full_name));
    *edge = JF_NO_EDGE;
    return *name ? jf_graph_define_edge(scope->graph, full_name, NULL, edge, scope->file->err)
                 : JF_OK;
}

static jf_status read_edges(jf_onnx_scope *scope, jf_message message, uint32_t number,
                            size_t **edges, size_t *count) {
    JF_TRY(jf_onnx_allocate(scope, jf_message_count(message, number), sizeof **edges, edges));
    for (jf_field field; jf_message_next_of(&message, number, &field);)
        JF_TRY((number == NODE_OUTPUT ? define_output : read_input)(scope, field,
                                                                    &(*edges)[(*count)++]));
    while (*count && (*edges)[*count - 1] == JF_NO_EDGE)
        --*count;
    return JF_OK;
}

static jf_status add_node(jf_onnx_scope *scope, jf_message message, jf_node *node) {
    JF_TRY(read_edges(scope, message, NODE_INPUT, &node->inputs, &node->input_count));
    JF_TRY(jf_onnx_read_attributes(scope, message, node));
    JF_TRY(read_edges(scope, message, NODE_OUTPUT, &node->outputs, &node->output_count));
    return jf_array_push(&scope->graph->nodes, *node) ? JF_OK : jf_fail_memory(scope->file->err);
}

/* Gives each name of one list, in its scope, the edge of the name at the same place in the other.
 */
static jf_status pass_edges(jf_onnx_scope *from, jf_message from_list, uint32_t from_number,
                            jf_onnx_scope *to, jf_message to_list, uint32_t to_number) {
    for (jf_field source, target; jf_message_next_of(&from_list, from_number, &source) &&
                                  jf_message_next_of(&to_list, to_number, &target);) {
        const char *name, *full_name;
        size_t edge = JF_NO_EDGE;
        JF_TRY(jf_onnx_text(to, target, &name));
        JF_TRY(prefixed(to, name, &full_name));
        if (*name)
            JF_TRY(read_input(from, source, &edge));
        if (edge != JF_NO_EDGE)
            JF_TRY(jf_graph_add_name(to->graph, full_name, edge, to->file->err));
    }
    return JF_OK;
}

static jf_status expand(jf_onnx_scope *scope, jf_message node, const char *name,
                        jf_message function) {
    jf_onnx_file *file = scope->file;
    JF_TRY(jf_onnx_check_depth(scope));
    const jf_onnx_call call = {node, function, scope->call};
    jf_onnx_scope body = {file, scope->graph, .call = &call, .depth = scope->depth + 1};
    JF_TRY(jf_onnx_printf(scope, &body.prefix, "%s#%zu/", name, ++file->calls));
    JF_TRY(pass_edges(scope, node, NODE_INPUT, &body, function, FUNCTION_INPUT));
    jf_message nodes = function;
    for (jf_field field; jf_message_next_of(&nodes, FUNCTION_NODE, &field);)
        JF_TRY(jf_onnx_read_node(&body, field.content));
    return pass_edges(&body, function, FUNCTION_OUTPUT, scope, node, NODE_OUTPUT);
}

jf_status jf_onnx_read_node(jf_onnx_scope *scope, jf_message message) {
    jf_onnx_file *file = scope->file;
    if (scope->call && ++file->expanded_nodes > MOST_EXPANDED_NODES)
        return jf_fail(file->err, JF_UNSUPPORTED, "its functions expand to more than %d nodes",
                       MOST_EXPANDED_NODES);
    if (++file->nodes > MOST_NODES)
        return jf_fail(file->err, JF_UNSUPPORTED, "the model has more than %d nodes", MOST_NODES);
    jf_node node = {0};
    const jf_field type = jf_message_get(message, NODE_OP_TYPE);
    const size_t place = scope->graph->nodes.count;
    if (type.content.rest.size == 0 || !*type.content.rest.data)
        return jf_fail(file->err, JF_BAD_MODEL, "node %zu has no operator type", place);
    const char *name;
    JF_TRY(jf_onnx_text(scope, jf_message_get(message, NODE_NAME), &name));
    JF_TRY(jf_onnx_qualified(scope, jf_message_get(message, NODE_DOMAIN), type, &node.op_type));
    if (!*name)
        JF_TRY(jf_onnx_printf(scope, &name, "%.*s#%zu", (int)type.content.rest.size,
                              (const char *)type.content.rest.data, place));
    JF_TRY(prefixed(scope, name, &node.name));
    uint32_t number;
    const bool is_call =
        jf_text_set_find(&file->function_names, node.op_type, strlen(node.op_type), &number);
    const jf_status status = is_call ? expand(scope, message, name, file->functions.items[number])
                                     : add_node(scope, message, &node);
    return jf_onnx_within(scope, status, "node", name);
}
// NOLINTEND(misc-no-recursion)
