/* Writes a graph as standard ONNX, with a plan's precisions spelt out. */
#include <stdlib.h>

#include "base/text.h"
#include "base/text_set.h"
#include "ops/narrow.h"
#include "plan/builder.h"
#include "plan/choices.h"
#include "runtime/tuned_plan.h"
#include "tune/export_int8.h"

enum { MOST_NAMES_IN_A_LINE = 3 };

typedef struct {
    size_t count;
    jf_line names;
} left_out;

typedef struct {
    jf_rewrite_store store;
    jf_choices choices;
    /* Of each product in the user's graph, in order. An upgrade keeps the order but not names. */
    JF_ARRAY(jf_choice) products;
    size_t next_product;
    bool wants_int8;
    jf_error upgrade_failure;
    jf_text_set reasons;
    JF_ARRAY(left_out) left; /* For each reason. */
    jf_line foreign_types;
} exporter;

static bool is_product(const jf_node *node) {
    return node->output_count && (!strcmp(node->op_type, "MatMul") ||
                                  !strcmp(node->op_type, "Gemm") || !strcmp(node->op_type, "Conv"));
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits how deep subgraphs nest.
static void survey(exporter *e, const jf_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        if (strchr(node->op_type, '.'))
            jf_line_list(e->foreign_types, node->op_type);
        if (is_product(node)) {
            const jf_choice choice = jf_choices_get(&e->choices, node->name);
            e->wants_int8 |= choice.precision == JF_PRECISION_INT8;
            e->store.out_of_memory |= !jf_array_push(&e->products, choice);
        }
        for (size_t i = 0; node->output_count && i < node->attribute_count; i++)
            if (node->attributes[i].graph)
                survey(e, node->attributes[i].graph);
    }
}

/* Builds the graph again in an empty one of a newer opset, with the same ports. */
static jf_status upgrade(const jf_graph *graph, jf_graph *newer, jf_arena *arena, jf_error *err) {
    jf_binding *bindings;
    jf_value_id *outputs;
    size_t count = 0;
    if (!JF_ARENA_FILL(arena, bindings, graph->inputs.count + graph->variables.count) ||
        !JF_ARENA_FILL(arena, outputs, graph->outputs.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < graph->inputs.count; i++, count++) {
        const jf_port *port = &graph->inputs.items[i];
        const jf_value_spec spec = {port->type, port->shape.rank, port->shape.dims,
                                    port->dim_names};
        bindings[count].name = port->name;
        JF_TRY(jf_graph_add_placeholder(newer, port->name, &spec, &bindings[count].value, err));
    }
    for (size_t i = 0; i < graph->variables.count; i++, count++) {
        const jf_variable *variable = &graph->variables.items[i];
        bindings[count].name = variable->port.name;
        JF_TRY(jf_graph_add_variable(newer, variable->port.name, variable->initial,
                                     &bindings[count].value, err));
    }
    JF_TRY(jf_graph_include(newer, graph, NULL, bindings, count, outputs, err));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        JF_TRY(jf_graph_add_output(newer, graph->outputs.items[i].name, outputs[i], err));
        jf_port_refine(&newer->outputs.items[i], &graph->outputs.items[i]);
    }
    return JF_OK;
}

/* False for a product that a session leaves in float32, whatever its choice. */
static bool read_weights(const jf_node *node, bool is_transposed, jf_export_weights *w) {
    const jf_shape *shape = &w->tensor->shape;
    const bool is_conv = strcmp(node->op_type, "Conv") == 0;
    const int64_t groups = is_conv ? jf_node_integer(node, "group", 1) : 1;
    if (shape->rank < 2 + is_conv || groups < 1)
        return false;
    const int first = is_conv ? 0 : shape->rank - 2;
    const size_t major = (size_t)shape->dims[first], minor = (size_t)shape->dims[first + 1];
    w->taps = jf_shape_span(shape, first + 2, shape->rank);
    is_transposed ^= strcmp(node->op_type, "Gemm") == 0 && jf_node_integer(node, "transB", 0);
    *w = is_conv || is_transposed
             ? (jf_export_weights){w->tensor, w->taps, minor, major, w->taps, minor * w->taps}
             : (jf_export_weights){w->tensor, 1, major, minor, minor, 1};
    return w->taps > 0 &&
           JF_MIN(w->channels, w->columns / (size_t)groups) >= JF_FEWEST_NARROW_ELEMENTS &&
           w->taps * w->channels <= JF_MOST_INTEGER_DEPTH;
}

static void add_in_float16(jf_rewrite *r, jf_node node) {
    size_t inputs[3];
    const size_t output = node.outputs[0];
    for (size_t i = 0; i < node.input_count; i++)
        inputs[i] = jf_rewrite_cast(r, node.inputs[i], JF_FLOAT16);
    node.inputs = inputs;
    node.output_count = 0;
    jf_rewrite_cast(r, jf_rewrite_add(r, node), JF_FLOAT32);
    jf_rewrite_finish(r, output);
}

static void leave_out(exporter *e, const char *node, const char *reason) {
    uint32_t number;
    if (!jf_text_set_add(&e->reasons, reason, strlen(reason), &number) ||
        !jf_array_reserve(&e->left, number + 1)) {
        e->store.out_of_memory = true;
        return;
    }
    e->left.count = e->reasons.texts.count;
    left_out *left = &e->left.items[number];
    if (left->count++ < MOST_NAMES_IN_A_LINE)
        jf_line_append(left->names, "%s\"%.100s\"", *left->names ? ", " : "", node);
}

/* False if the node is to stay as it is. */
static bool narrow(exporter *e, jf_rewrite *r, const jf_node *node, jf_choice choice) {
    if (choice.precision == JF_PRECISION_FP32 || node->input_count < 2 || node->input_count > 3 ||
        node->output_count != 1 || node->inputs[0] == JF_NO_EDGE || node->inputs[1] == JF_NO_EDGE ||
        r->facts[node->inputs[0]].is_fixed || !r->facts[node->inputs[1]].is_fixed)
        return false;
    bool is_transposed = false;
    jf_export_weights w = {.tensor = jf_rewrite_floats(r, node->inputs[1], &is_transposed)};
    if (w.tensor ? !read_weights(node, is_transposed, &w)
                 : r->source->edges.items[node->inputs[1]].constant != NULL)
        return false;
    r->stem = choice.node;
    jf_line text = "";
    const char *reason = text;
    if (choice.precision == JF_PRECISION_BF16) {
        reason = "ONNX Runtime has no bf16 products on a CPU";
    } else if (choice.precision != JF_PRECISION_INT8 && choice.precision != JF_PRECISION_FP16) {
        jf_line_append(text, "%s has no standard form that helps",
                       jf_precision_name(choice.precision));
    } else if (!w.tensor) {
        reason = "the weights are computed in the graph";
    } else if (choice.precision == JF_PRECISION_FP16) {
        add_in_float16(r, *node);
        reason = NULL;
    } else if (jf_graph_opset(r->graph) < JF_INT8_OPSET) {
        jf_line_append(text, "int8 needs opset %d (%.400s)", JF_INT8_OPSET,
                       e->upgrade_failure.message);
    } else {
        reason = strcmp(node->op_type, "Conv") == 0 ? jf_export_int8_conv(r, node, &w)
                                                    : jf_export_int8_matmul(r, node, &w);
    }
    if (reason)
        leave_out(e, choice.node, reason);
    return !reason;
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits how deep subgraphs nest.
static jf_graph *rewrite(exporter *e, const jf_graph *source, const jf_rewrite *outer) {
    jf_rewrite r = {.store = &e->store, .outer = outer, .source = source};
    if (!jf_rewrite_begin(&r))
        return NULL;
    for (size_t n = 0; n < source->nodes.count && !e->store.out_of_memory; n++) {
        const jf_node *node = &source->nodes.items[n];
        if (node->output_count == 0 ||
            (node->outputs[0] != JF_NO_EDGE && r.facts[node->outputs[0]].is_done) ||
            (is_product(node) && e->next_product < e->products.count &&
             narrow(e, &r, node, e->products.items[e->next_product++])))
            continue;
        jf_rewrite_add(&r, *node);
        for (size_t i = 0; i < node->attribute_count && !e->store.out_of_memory; i++)
            if (node->attributes[i].graph)
                r.graph->nodes.items[r.graph->nodes.count - 1].attributes[i].graph =
                    rewrite(e, node->attributes[i].graph, &r);
    }
    jf_rewrite_end(&r);
    return r.graph;
}

/* As a message, a line loses any control characters. */
static bool add_line(jf_arena *arena, const char **note, const char *line) {
    jf_error safe;
    jf_error_set(&safe, JF_OK, "%s", line);
    *note = jf_arena_printf(arena, "%s%s%s", *note, **note ? "\n" : "", safe.message);
    return *note;
}

static jf_status write_note(exporter *e, char **note, jf_error *err) {
    const char *text = "";
    for (size_t i = 0; i <= e->left.count; i++) {
        jf_line line = "";
        if (i < e->left.count) {
            const left_out *left = &e->left.items[i];
            jf_line_append(line, "%zu operator%s float32, because %s: %s%s.", left->count,
                           left->count == 1 ? " stays" : "s stay", e->reasons.texts.items[i].bytes,
                           left->names, left->count > MOST_NAMES_IN_A_LINE ? " and others" : "");
        } else if (*e->foreign_types) {
            jf_line_append(line, "The model's own operators from other domains stay: %.800s.",
                           e->foreign_types);
        }
        if (*line && !add_line(&e->store.arena, &text, line))
            return jf_fail_memory(err);
    }
    text = jf_text_valid_utf8(&e->store.arena, text);
    return text && (!*text || (*note = strdup(text))) ? JF_OK : jf_fail_memory(err);
}

/* ONNX's checker wants each output to declare a type and a rank. */
static jf_status declare_outputs(jf_graph *graph, jf_error *err) {
    for (size_t i = 0; i < graph->outputs.count; i++) {
        jf_port *port = &graph->outputs.items[i];
        const jf_port *known;
        if (port->type && port->shape.rank != JF_FREE)
            continue;
        JF_TRY(jf_graph_describe(graph, port->edge, &known, err));
        jf_port_refine(port, known);
    }
    return JF_OK;
}

static jf_status export_graph(exporter *e, const jf_tuned_plan *plan, const jf_graph *graph,
                              const char *path, char **note, jf_error *err) {
    JF_TRY(jf_choices_init(&e->choices, graph, plan->precision, err));
    for (size_t i = 0; i < plan->choice_count; i++)
        JF_TRY(jf_choices_set(&e->choices, plan->choices[i], err));
    survey(e, graph);
    if (!jf_array_reserve(&e->store.graphs, 2))
        return jf_fail_memory(err);
    JF_TRY(jf_graph_copy(graph, &e->store.graphs.items[0], err));
    jf_graph *source = e->store.graphs.items[e->store.graphs.count++];
    JF_TRY(declare_outputs(source, err));
    if (e->wants_int8 && jf_graph_opset(graph) < JF_INT8_OPSET) {
        JF_TRY(jf_graph_create_at(JF_INT8_OPSET, &e->store.graphs.items[1], err));
        jf_graph *newer = e->store.graphs.items[e->store.graphs.count++];
        const jf_status status = upgrade(source, newer, &e->store.arena, &e->upgrade_failure);
        e->store.out_of_memory |= status == JF_NO_MEMORY;
        source = status == JF_OK ? newer : source;
    }
    jf_graph *result = rewrite(e, source, NULL);
    if (!result || e->store.out_of_memory)
        return jf_fail_memory(err);
    if (!*e->foreign_types)
        result->domains.count = 0;
    JF_TRY(write_note(e, note, err));
    return jf_graph_save_onnx(result, path, err);
}

jf_status jf_tuned_plan_export(const jf_tuned_plan *plan, const jf_graph *graph, const char *path,
                               char **note, jf_error *err) {
    if (note)
        *note = NULL;
    if (jf_graph_came_from(graph, path))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s is the model itself, or holds its weights; export to another file",
                       path);
    jf_line other_hardware;
    JF_TRY(jf_tuned_plan_check(plan, graph, "", other_hardware, err));
    exporter e = {0};
    char *text = NULL;
    const jf_status status = export_graph(&e, plan, graph, path, &text, err);
    if (note && status == JF_OK)
        *note = text;
    else
        free(text);
    free(e.products.items);
    free(e.left.items);
    jf_text_set_free(&e.reasons);
    jf_choices_free(&e.choices);
    jf_rewrite_store_free(&e.store);
    return status;
}
