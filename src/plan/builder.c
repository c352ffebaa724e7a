/* Adds values and nodes to a graph, and keeps what is known of each value. */
#include "plan/builder.h"

#include <stdlib.h>
#include <string.h>

#include "base/line.h"
#include "plan/probe.h"

static const jf_port nothing_known = {.shape.rank = JF_FREE};

static jf_port tensor_port(const jf_tensor *tensor) {
    return (jf_port){.type = tensor->type, .shape = tensor->shape};
}

bool jf_port_refine(jf_port *known, const jf_port *stated) {
    if (known->type && stated->type && known->type != stated->type)
        return false;
    known->type = known->type ? known->type : stated->type;
    if (known->shape.rank == JF_FREE) {
        known->shape = stated->shape;
        memcpy(known->dim_names, stated->dim_names, sizeof known->dim_names);
    }
    if (stated->shape.rank != JF_FREE && stated->shape.rank != known->shape.rank)
        return false;
    for (int axis = 0; axis < stated->shape.rank; axis++) {
        const int64_t size = stated->shape.dims[axis];
        if (known->shape.dims[axis] != JF_FREE) {
            if (size != JF_FREE && size != known->shape.dims[axis])
                return false;
        } else if (size != JF_FREE || stated->dim_names[axis]) {
            known->shape.dims[axis] = size;
            known->dim_names[axis] = stated->dim_names[axis];
        }
    }
    return true;
}

static jf_port *unknown_ports(size_t count) {
    jf_port *ports = calloc(JF_MAX(count, 1), sizeof *ports);
    for (size_t i = 0; ports && i < count; i++)
        ports[i] = nothing_known;
    return ports;
}

/* A node that its operator refuses is left for a session to report, if any output needs it. */
static bool describe_loaded_node(jf_graph *graph, const jf_node *node) {
    const jf_op *op = jf_op_find(node->op_type);
    jf_port *ports = unknown_ports(node->output_count);
    if (!ports)
        return false;
    const jf_status status = op ? jf_probe_node(graph, node, op, ports, NULL) : JF_UNSUPPORTED;
    for (size_t i = 0; status == JF_OK && i < node->output_count; i++)
        if (node->outputs[i] != JF_NO_EDGE)
            jf_port_refine(&graph->values.items[node->outputs[i]], &ports[i]);
    free(ports);
    return status != JF_NO_MEMORY;
}

jf_status jf_graph_describe_all(jf_graph *graph, jf_error *err) {
    graph->opset = jf_graph_opset(graph);
    if (graph->values.count == graph->edges.count)
        return JF_OK;
    if (!jf_array_reserve(&graph->values, graph->edges.count))
        return jf_fail_memory(err);
    jf_port *values = graph->values.items;
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_edge *edge = &graph->edges.items[i];
        values[i] = edge->constant ? tensor_port(edge->constant) : nothing_known;
        values[i].name = edge->name;
        values[i].edge = i;
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        jf_port_refine(&values[graph->inputs.items[i].edge], &graph->inputs.items[i]);
    for (size_t i = 0; i < graph->variables.count; i++)
        jf_port_refine(&values[graph->variables.items[i].port.edge],
                       &graph->variables.items[i].port);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!describe_loaded_node(graph, &graph->nodes.items[i]))
            return jf_fail_memory(err);
    for (size_t i = 0; i < graph->outputs.count; i++)
        jf_port_refine(&values[graph->outputs.items[i].edge], &graph->outputs.items[i]);
    graph->values.count = graph->edges.count;
    return JF_OK;
}

jf_status jf_graph_describe(jf_graph *graph, jf_value_id value, const jf_port **port,
                            jf_error *err) {
    if (value >= graph->edges.count)
        return jf_fail(err, JF_BAD_ARGUMENT, "the graph has no value %zu", value);
    JF_TRY(jf_graph_describe_all(graph, err));
    *port = &graph->values.items[value];
    return JF_OK;
}

static jf_status keep_text(jf_graph *graph, const char *text, const char **kept, jf_error *err) {
    *kept = jf_arena_text(&graph->arena, text, strlen(text));
    return *kept ? JF_OK : jf_fail_memory(err);
}

static jf_status keep_name(jf_graph *graph, const char *name, const char **kept, jf_error *err) {
    if (!name || !*name)
        return jf_fail(err, JF_BAD_ARGUMENT, "a name may not be empty");
    if (jf_graph_find_edge(graph, name) != JF_NO_EDGE)
        return jf_fail(err, JF_BAD_ARGUMENT, "the name \"%s\" is taken", name);
    return keep_text(graph, name, kept, err);
}

/* Values are counted rather than nodes, so that the first number is nearly always free. */
static jf_status make_up_name(jf_graph *graph, const char *stem, const char **name, jf_error *err) {
    size_t number = graph->edges.count;
    do
        *name = jf_arena_printf(&graph->arena, "%s#%zu", stem, number++);
    while (*name && jf_graph_find_edge(graph, *name) != JF_NO_EDGE);
    return *name ? JF_OK : jf_fail_memory(err);
}

static jf_status read_spec(jf_graph *graph, const jf_value_spec *spec, jf_port *port,
                           jf_error *err) {
    if (spec->type && !jf_type_name(spec->type))
        return jf_fail(err, JF_BAD_ARGUMENT, "%d is not an element type", (int)spec->type);
    if (spec->rank < JF_FREE || spec->rank > JF_MAX_RANK)
        return jf_fail(err, JF_UNSUPPORTED, "a rank of %d is not supported, only up to %d",
                       spec->rank, JF_MAX_RANK);
    if (spec->rank > 0 && !spec->dims)
        return jf_fail(err, JF_BAD_ARGUMENT, "the rank is %d, but dims is NULL", spec->rank);
    *port = (jf_port){.type = spec->type, .shape.rank = spec->rank};
    jf_shape smallest = port->shape;
    for (int axis = 0; axis < spec->rank; axis++) {
        const bool is_free = spec->dims[axis] == JF_FREE;
        const char *name = is_free && spec->dim_names ? spec->dim_names[axis] : NULL;
        port->shape.dims[axis] = spec->dims[axis];
        smallest.dims[axis] = is_free ? 1 : spec->dims[axis];
        if (name && *name && strcmp(name, "?") != 0)
            JF_TRY(keep_text(graph, name, &port->dim_names[axis], err));
    }
    return jf_shape_check(&smallest, err);
}

jf_status jf_graph_define_value(jf_graph *graph, jf_port *port, const jf_tensor *constant,
                                jf_error *err) {
    JF_TRY(jf_graph_describe_all(graph, err));
    if (!jf_array_reserve(&graph->values, graph->values.count + 1))
        return jf_fail_memory(err);
    JF_TRY(jf_graph_define_edge(graph, port->name, constant, &port->edge, err));
    graph->values.items[graph->values.count++] = *port;
    return JF_OK;
}

jf_status jf_graph_add_placeholder(jf_graph *graph, const char *name, const jf_value_spec *spec,
                                   jf_value_id *value, jf_error *err) {
    if (!spec || !spec->type)
        return jf_fail(err, JF_BAD_ARGUMENT, "a placeholder needs a type");
    jf_port port;
    JF_TRY(read_spec(graph, spec, &port, err));
    JF_TRY(keep_name(graph, name, &port.name, err));
    if (!jf_array_reserve(&graph->inputs, graph->inputs.count + 1))
        return jf_fail_memory(err);
    JF_TRY(jf_graph_define_value(graph, &port, NULL, err));
    graph->inputs.items[graph->inputs.count++] = port;
    *value = port.edge;
    return JF_OK;
}

jf_status jf_graph_add_constant(jf_graph *graph, const char *name, const jf_tensor *tensor,
                                jf_value_id *value, jf_error *err) {
    JF_TRY(name ? keep_name(graph, name, &name, err) : make_up_name(graph, "constant", &name, err));
    JF_TRY(jf_graph_keep_tensor(graph, tensor, &tensor, err));
    jf_port port = tensor_port(tensor);
    port.name = name;
    JF_TRY(jf_graph_define_value(graph, &port, tensor, err));
    *value = port.edge;
    return JF_OK;
}

jf_status jf_graph_add_variable(jf_graph *graph, const char *name, const jf_tensor *initial,
                                jf_value_id *value, jf_error *err) {
    JF_TRY(keep_name(graph, name, &name, err));
    JF_TRY(jf_graph_keep_tensor(graph, initial, &initial, err));
    jf_port port = tensor_port(initial);
    port.name = name;
    if (!jf_array_reserve(&graph->variables, graph->variables.count + 1))
        return jf_fail_memory(err);
    JF_TRY(jf_graph_define_value(graph, &port, NULL, err));
    graph->variables.items[graph->variables.count++] = (jf_variable){port, initial};
    *value = port.edge;
    return JF_OK;
}

jf_status jf_graph_add_output(jf_graph *graph, const char *name, jf_value_id value, jf_error *err) {
    const jf_port *known;
    JF_TRY(jf_graph_describe(graph, value, &known, err));
    jf_port port = *known;
    if (!jf_array_reserve(&graph->outputs, graph->outputs.count + 1))
        return jf_fail_memory(err);
    bool has_own_name = name && strcmp(name, port.name) == 0;
    for (size_t i = 0; has_own_name && i < graph->outputs.count; i++)
        has_own_name = strcmp(graph->outputs.items[i].name, name) != 0;
    if (!has_own_name) {
        JF_TRY(keep_name(graph, name, &port.name, err));
        JF_TRY(jf_graph_add_name(graph, port.name, value, err));
    }
    graph->outputs.items[graph->outputs.count++] = port;
    return JF_OK;
}

static jf_status read_node(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                           jf_error *err) {
    const char *dot = spec->type ? strrchr(spec->type, '.') : NULL;
    if (!spec->type || !*spec->type || dot == spec->type || (dot && !dot[1]))
        return jf_fail(err, JF_BAD_ARGUMENT, "a node needs a type, such as Add or my.Scale");
    JF_TRY(keep_text(graph, spec->type, &node->op_type, err));
    JF_TRY(spec->name ? keep_name(graph, spec->name, &node->name, err)
                      : make_up_name(graph, dot ? dot + 1 : spec->type, &node->name, err));
    if (!JF_ARENA_FILL(&graph->arena, node->inputs, spec->input_count) ||
        !JF_ARENA_FILL(&graph->arena, node->outputs, node->output_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < spec->input_count; i++) {
        if (!spec->inputs ||
            (spec->inputs[i] >= graph->edges.count && spec->inputs[i] != JF_NO_EDGE))
            return jf_fail(err, JF_BAD_ARGUMENT, "input %zu is no value of this graph", i);
        node->inputs[i] = spec->inputs[i];
        if (node->inputs[i] != JF_NO_EDGE)
            node->input_count = i + 1;
    }
    return jf_graph_keep_attributes(graph, spec, node, err);
}

static jf_status check_bodies(const jf_node *node, jf_error *err) {
    const size_t inputs = node->input_count, outputs = node->output_count;
    const jf_graph *body;
    if (strcmp(node->op_type, "Loop") == 0)
        return jf_node_body(node, "body", JF_MAX(inputs, 2), outputs + 1, &body, err);
    if (strcmp(node->op_type, "Scan") == 0)
        return jf_node_body(node, "body", inputs, outputs, &body, err);
    if (strcmp(node->op_type, "If") != 0)
        return JF_OK;
    JF_TRY(jf_node_body(node, "then_branch", 0, outputs, &body, err));
    return jf_node_body(node, "else_branch", 0, outputs, &body, err);
}

static jf_status check_node(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                            jf_port *ports, jf_error *err) {
    const jf_op *op = jf_op_find(node->op_type);
    const bool is_ours =
        !strchr(node->op_type, '.') || strstr(spec->type, "jouleflow.") == spec->type;
    if (!op && is_ours && !spec->outputs)
        return jf_fail(err, JF_UNSUPPORTED, "the operator is not supported");
    if (op && node->output_count - 1 > op->extra_outputs)
        return jf_fail(err, JF_UNSUPPORTED, "%zu outputs are not supported", node->output_count);
    JF_TRY(jf_graph_adopt_bodies(graph, spec, node, err));
    JF_TRY(check_bodies(node, err));
    if (op)
        JF_TRY(jf_probe_node(graph, node, op, ports, err));
    for (size_t i = 0; spec->outputs && i < node->output_count; i++) {
        const jf_port inferred = ports[i];
        jf_port stated;
        JF_TRY(read_spec(graph, &spec->outputs[i], &stated, err));
        if (!jf_port_refine(&ports[i], &stated))
            return jf_fail(err, JF_BAD_MODEL, "output %zu is %s, not %s", i,
                           jf_port_format(&inferred).text, jf_port_format(&stated).text);
    }
    return JF_OK;
}

static jf_status append_node(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                             jf_port *ports, jf_error *err) {
    const jf_status status = check_node(graph, spec, node, ports, err);
    if (status != JF_OK) {
        jf_line inputs = "";
        for (size_t i = 0; i < JF_MIN(node->input_count, JF_MIN_STEP_SLOTS); i++)
            if (node->inputs[i] != JF_NO_EDGE)
                jf_line_append(inputs, "%s%s", *inputs ? ", " : " of ",
                               jf_port_format(&graph->values.items[node->inputs[i]]).text);
        jf_error_prefix(err, "node \"%s\" (%s)%.300s", node->name, node->op_type, inputs);
        return status;
    }
    for (size_t i = 0; i < node->output_count; i++) {
        ports[i].name = i ? jf_arena_printf(&graph->arena, "%s:%zu", node->name, i) : node->name;
        JF_TRY(ports[i].name ? jf_graph_define_value(graph, &ports[i], NULL, err)
                             : jf_fail_memory(err));
        node->outputs[i] = ports[i].edge;
    }
    return jf_array_push(&graph->nodes, *node) ? JF_OK : jf_fail_memory(err);
}

jf_status jf_graph_add_node(jf_graph *graph, const jf_node_spec *spec, jf_value_id *outputs,
                            jf_error *err) {
    jf_node node = {.output_count = JF_MAX(spec->output_count, 1)};
    JF_TRY(jf_graph_describe_all(graph, err));
    JF_TRY(read_node(graph, spec, &node, err));
    jf_port *ports = unknown_ports(node.output_count);
    if (!ports)
        return jf_fail_memory(err);
    const size_t value_count = graph->edges.count;
    const int64_t opset = graph->opset;
    const jf_status status = append_node(graph, spec, &node, ports, err);
    free(ports);
    if (status == JF_OK) {
        memcpy(outputs, node.outputs, node.output_count * sizeof *outputs);
    } else {
        jf_graph_truncate(graph, value_count);
        graph->opset = opset;
    }
    return status;
}
