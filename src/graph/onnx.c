/* Reads an ONNX model into a graph. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "graph/onnx_reader.h"

enum { NEWEST_IR_VERSION = 14 };

/* Each subgraph costs a session about 100 kB, however small it is. */
enum { MOST_SUBGRAPHS = 10000 };

/* Of one graph. */
enum { MOST_PORTS = 100000, MOST_DOMAINS = 1000 };

/* Fields are looked at once for each that is sought in their message, and again for each call of
 * their function. The second figure is for each byte of the file. */
enum { FREE_FIELD_VISITS = 50 * 1000 * 1000, FIELD_VISITS_PER_BYTE = 8 };

static jf_status read_initializer(jf_onnx_scope *scope, jf_message message) {
    const char *name;
    const jf_tensor *tensor = NULL;
    size_t edge;
    JF_TRY(jf_onnx_text(scope, jf_message_get(message, TENSOR_NAME), &name));
    JF_TRY(
        jf_onnx_within(scope, jf_onnx_keep_tensor(scope, message, &tensor), "initializer", name));
    return jf_graph_define_edge(scope->graph, name, tensor, &edge, scope->file->err);
}

static jf_status read_port_type(jf_onnx_scope *scope, jf_message type, jf_port *port) {
    const jf_field tensor = jf_message_get(type, TYPE_TENSOR);
    const int64_t element = (int64_t)jf_message_get(tensor.content, TYPE_ELEMENT).bits;
    if (element)
        JF_TRY(jf_type_from_onnx(element, &port->type, scope->file->err));

    jf_field shape = jf_message_get(tensor.content, TYPE_SHAPE);
    port->shape.rank = shape.has_content ? 0 : JF_FREE;
    for (jf_field dim; jf_message_next_of(&shape.content, SHAPE_DIM, &dim); port->shape.rank++) {
        const int axis = port->shape.rank;
        if (axis == JF_MAX_RANK)
            return jf_fail(scope->file->err, JF_UNSUPPORTED, "it has more than %d dimensions",
                           JF_MAX_RANK);
        const jf_field value = jf_message_get(dim.content, DIM_VALUE);
        const jf_field name = jf_message_get(dim.content, DIM_NAME);
        const bool fixed = value.number && (int64_t)value.bits >= 0;
        port->shape.dims[axis] = fixed ? (int64_t)value.bits : JF_FREE;
        /* Some exporters call every free dimension "?", which does not make them equal. */
        if (!fixed && name.content.rest.size && !jf_field_is_text(name, "?"))
            JF_TRY(jf_onnx_text(scope, name, &port->dim_names[axis]));
    }
    return JF_OK;
}

static jf_status read_port(jf_onnx_scope *scope, jf_message message, const char *kind,
                           jf_port *port) {
    const jf_graph *graph = scope->graph;
    if (graph->inputs.count + graph->outputs.count >= MOST_PORTS)
        return jf_fail(scope->file->err, JF_UNSUPPORTED,
                       "a graph has more than %d inputs and outputs", MOST_PORTS);
    JF_TRY(jf_onnx_charge(scope->file, 1, sizeof *port));
    *port = (jf_port){0};
    JF_TRY(jf_onnx_text(scope, jf_message_get(message, PORT_NAME), &port->name));
    const jf_message type = jf_message_get(message, PORT_TYPE).content;
    return jf_onnx_within(scope, read_port_type(scope, type, port), kind, port->name);
}

static bool declares_no_tensor(jf_message port) {
    const jf_message type = jf_message_get(port, PORT_TYPE).content;
    return type.rest.size && !jf_message_get(type, TYPE_TENSOR).has_content;
}

static jf_status refuse_port(const jf_onnx_scope *scope, const char *kind, const char *name) {
    return jf_fail(scope->file->err, JF_UNSUPPORTED,
                   "%s \"%s\": sequences, maps, optionals and sparse tensors are not supported "
                   "as a model's inputs and outputs",
                   kind, name);
}

static jf_status make_variable(jf_onnx_scope *scope, const char *name, size_t edge) {
    const jf_tensor *initial = scope->graph->edges.items[edge].constant;
    scope->graph->edges.items[edge].constant = NULL;
    const jf_port port = {name, edge, initial->type, initial->shape, {0}};
    return jf_array_push(&scope->graph->variables, (jf_variable){port, initial})
               ? JF_OK
               : jf_fail_memory(scope->file->err);
}

static jf_status read_input(jf_onnx_scope *scope, jf_message message) {
    jf_graph *graph = scope->graph;
    jf_port port;
    JF_TRY(read_port(scope, message, "input", &port));
    port.edge = jf_graph_find_edge(graph, port.name);
    /* Older exporters list every weight as an input too. */
    if (port.edge != JF_NO_EDGE && graph->edges.items[port.edge].constant)
        return !scope->outer &&
                       jf_field_is_text(jf_message_get(message, PORT_DESCRIPTION), JF_VARIABLE_MARK)
                   ? make_variable(scope, port.name, port.edge)
                   : JF_OK;
    if (!scope->outer && declares_no_tensor(message))
        return refuse_port(scope, "input", port.name);
    if (!port.type && !scope->outer)
        return jf_fail(scope->file->err, JF_BAD_MODEL, "input \"%s\" has no type", port.name);
    JF_TRY(jf_graph_define_edge(graph, port.name, NULL, &port.edge, scope->file->err));
    return jf_array_push(&graph->inputs, port) ? JF_OK : jf_fail_memory(scope->file->err);
}

static jf_status read_output(jf_onnx_scope *scope, jf_message message) {
    jf_port port;
    JF_TRY(read_port(scope, message, "output", &port));
    JF_TRY(jf_onnx_find_edge(scope, port.name, &port.edge));
    if (port.edge == JF_NO_EDGE)
        return jf_fail(scope->file->err, JF_BAD_MODEL, "nothing defines the output \"%s\"",
                       port.name);
    return jf_array_push(&scope->graph->outputs, port) ? JF_OK : jf_fail_memory(scope->file->err);
}

/* maker is the type of the output's node, or NULL. What an operator of another domain makes is let
 * through, so that a session can name that operator with all the others that it lacks. */
static bool gives_no_tensor(const char *maker, jf_message declaration) {
    static const char *const sequence_makers[] = {
        "SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence"};
    for (size_t i = 0; maker && i < JF_COUNT_OF(sequence_makers); i++)
        if (strcmp(maker, sequence_makers[i]) == 0)
            return true;
    return declares_no_tensor(declaration) && !(maker && strchr(maker, '.'));
}

static jf_status check_outputs_are_tensors(jf_onnx_scope *scope, jf_message message) {
    const jf_graph *graph = scope->graph;
    const char **makers = calloc(graph->edges.count + 1, sizeof *makers);
    if (!makers)
        return jf_fail_memory(scope->file->err);
    for (size_t n = 0; n < graph->nodes.count; n++)
        for (size_t i = 0; i < graph->nodes.items[n].output_count; i++)
            if (graph->nodes.items[n].outputs[i] != JF_NO_EDGE)
                makers[graph->nodes.items[n].outputs[i]] = graph->nodes.items[n].op_type;
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < graph->outputs.count; i++) {
        const jf_port *port = &graph->outputs.items[i];
        jf_field declaration;
        jf_message_next_of(&message, GRAPH_OUTPUT, &declaration);
        if (!port->type && gives_no_tensor(makers[port->edge], declaration.content))
            status = refuse_port(scope, "output", port->name);
    }
    free(makers);
    return status;
}

static jf_status read_each(jf_onnx_scope *scope, jf_message message, uint32_t number,
                           jf_status (*read)(jf_onnx_scope *, jf_message)) {
    for (jf_field field; jf_message_next_of(&message, number, &field);)
        JF_TRY(read(scope, field.content));
    return JF_OK;
}

static jf_status read_graph(jf_onnx_scope *scope, jf_message message) {
    if (jf_message_count(message, GRAPH_SPARSE_INITIALIZER))
        return jf_fail(scope->file->err, JF_UNSUPPORTED, "sparse initializers are not supported");
    JF_TRY(read_each(scope, message, GRAPH_INITIALIZER, read_initializer));
    JF_TRY(read_each(scope, message, GRAPH_INPUT, read_input));
    JF_TRY(read_each(scope, message, GRAPH_NODE, jf_onnx_read_node));
    JF_TRY(read_each(scope, message, GRAPH_OUTPUT, read_output));
    if (!scope->outer)
        JF_TRY(check_outputs_are_tensors(scope, message));
    /* In memory, a graph may still be unfinished. */
    return scope->graph->outputs.count || (!scope->file->path && !scope->outer)
               ? JF_OK
               : jf_fail(scope->file->err, JF_BAD_MODEL, "the graph has no outputs");
}

jf_status jf_onnx_read_subgraph(jf_onnx_scope *outer, const jf_onnx_call *call, jf_message message,
                                const jf_graph **subgraph) {
    jf_onnx_file *file = outer->file;
    JF_TRY(jf_onnx_check_depth(outer));
    if (file->root->subgraphs.count == MOST_SUBGRAPHS)
        return jf_fail(file->err, JF_UNSUPPORTED, "the model has more than %d subgraphs",
                       MOST_SUBGRAPHS);
    jf_graph *graph = calloc(1, sizeof *graph);
    if (!graph || !jf_array_push(&file->root->subgraphs, graph)) {
        free(graph);
        return jf_fail_memory(file->err);
    }
    graph->opset = file->root->opset;
    *subgraph = graph;
    return read_graph(&(jf_onnx_scope){file, graph, outer, call, "", outer->depth + 1}, message);
}

/* A model whose only nodes are calls may leave ONNX's opset to its functions. */
static jf_status read_opset(jf_onnx_scope *scope, jf_message message) {
    const jf_field name = jf_message_get(message, OPSET_DOMAIN);
    jf_domain domain = {.version = (int64_t)jf_message_get(message, OPSET_VERSION).bits};
    if (jf_onnx_is_standard_domain(name)) {
        if (!scope->graph->opset)
            scope->graph->opset = domain.version;
        return JF_OK;
    }
    JF_TRY(jf_onnx_text(scope, name, &domain.name));
    jf_onnx_file *file = scope->file;
    if (strcmp(domain.name, "jouleflow") == 0 && domain.version > JF_OWN_DOMAIN_VERSION)
        return jf_fail(file->err, JF_UNSUPPORTED,
                       "it was saved by a newer release of Jouleflow, with version %" PRId64
                       " of its operators; this release has version %d",
                       domain.version, JF_OWN_DOMAIN_VERSION);
    uint32_t number;
    if (!jf_text_set_add(&file->domain_names, domain.name, strlen(domain.name), &number))
        return jf_fail_memory(file->err);
    if (number == MOST_DOMAINS)
        return jf_fail(file->err, JF_UNSUPPORTED, "the model names more than %d domains",
                       MOST_DOMAINS);
    return number < scope->graph->domains.count || jf_array_push(&scope->graph->domains, domain)
               ? JF_OK
               : jf_fail_memory(file->err);
}

static jf_status list_function(jf_onnx_scope *scope, jf_message message) {
    jf_onnx_file *file = scope->file;
    const char *name;
    uint32_t number;
    JF_TRY(jf_onnx_qualified(scope, jf_message_get(message, FUNCTION_DOMAIN),
                             jf_message_get(message, FUNCTION_NAME), &name));
    if (!jf_text_set_add(&file->function_names, name, strlen(name), &number) ||
        !jf_array_push(&file->functions, message))
        return jf_fail_memory(file->err);
    if (number + 1 != file->functions.count)
        return jf_fail(file->err, JF_UNSUPPORTED,
                       "the function %s has several overloads, which is not supported", name);
    return read_each(scope, message, FUNCTION_OPSET, read_opset);
}

static jf_status read_model(jf_onnx_file *file, jf_message model) {
    const jf_field graph = jf_message_get(model, MODEL_GRAPH);
    if (!graph.has_content || jf_message_count(model, MODEL_OPSET) == 0) {
        model.reading->damaged = true;
        return JF_BAD_FILE;
    }
    const int64_t ir_version = (int64_t)jf_message_get(model, MODEL_IR).bits;
    if (ir_version > NEWEST_IR_VERSION)
        return jf_fail(file->err, JF_UNSUPPORTED,
                       "its IR version, %" PRId64 ", is newer than this release of Jouleflow reads "
                       "(up to %d); upgrade, or export the model with an older ir_version",
                       ir_version, NEWEST_IR_VERSION);
    jf_onnx_scope scope = {.file = file, .graph = file->root, .prefix = ""};
    JF_TRY(read_each(&scope, model, MODEL_OPSET, read_opset));
    JF_TRY(read_each(&scope, model, MODEL_FUNCTION, list_function));
    return read_graph(&scope, graph.content);
}

static jf_status decode(jf_bytes bytes, const char *path, jf_graph **graph, jf_error *err) {
    jf_onnx_file file = {.root = calloc(1, sizeof *file.root), .path = path, .err = err};
    jf_reading reading = {.fields_left = FREE_FIELD_VISITS + FIELD_VISITS_PER_BYTE * bytes.size};
    jf_onnx_allow(&file, bytes.size);
    jf_status status =
        file.root ? read_model(&file, (jf_message){bytes, &reading}) : jf_fail_memory(err);
    jf_text_set_free(&file.function_names);
    jf_text_set_free(&file.domain_names);
    free(file.functions.items);
    if (reading.fields_left == 0)
        status = jf_fail(err, JF_UNSUPPORTED,
                         "reading it takes more than %d steps plus %d for each of its bytes",
                         FREE_FIELD_VISITS, FIELD_VISITS_PER_BYTE);
    else if (reading.damaged)
        status = jf_fail(err, JF_BAD_FILE, "the file is cut off, damaged or not an ONNX model");
    if (status == JF_OK && path)
        status = jf_sources_add(&file.root->sources, path, err);
    if (status != JF_OK) {
        jf_graph_free(file.root);
        return status;
    }
    file.root->loaded_edges = file.root->edges.count;
    *graph = file.root;
    return JF_OK;
}

bool jf_graph_came_from(const jf_graph *graph, const char *path) {
    while (graph && !jf_sources_have(&graph->sources, path))
        graph = graph->original;
    return graph != NULL;
}

jf_status jf_graph_decode_onnx(const void *bytes, size_t size, jf_graph **graph, jf_error *err) {
    *graph = NULL;
    return decode((jf_bytes){size ? bytes : "", size}, NULL, graph, err);
}

jf_status jf_graph_load_onnx(const char *path, jf_graph **graph, jf_error *err) {
    *graph = NULL;
    jf_bytes bytes;
    JF_TRY(jf_file_map(path, &bytes, err));
    const jf_status status = decode(bytes, path, graph, err);
    jf_file_unmap(bytes);
    if (status != JF_OK)
        jf_error_prefix(err, "%s", path);
    return status;
}
