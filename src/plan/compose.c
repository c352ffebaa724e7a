/* Puts one graph into another, in line or as the body of a node, by building it again there. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "graph/constant_index.h"
#include "ops/op.h"
#include "plan/builder.h"

typedef struct {
    jf_graph *target;
    const jf_graph *source;
    const char *prefix;
    bool shares_weights;
    jf_value_id *values;         /* In the target, for each edge of the source, once it has one. */
    jf_constant_index constants; /* Of the source. */
    jf_arena scratch;
    jf_error *err;
} replay;

// NOLINTBEGIN(misc-no-recursion): bodies nest up to JF_MOST_NESTING deep.
static int nesting_of(const jf_graph *graph) {
    int most = 0;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        for (size_t i = 0; i < node->attribute_count; i++) {
            const int depth =
                node->attributes[i].graph ? 1 + nesting_of(node->attributes[i].graph) : 0;
            most = JF_MAX(most, depth);
        }
    }
    return most;
}
// NOLINTEND(misc-no-recursion)

/* The name lasts as long as the target. */
static jf_status new_name(replay *r, const char *stem, const char **name) {
    *name = jf_arena_printf(&r->target->arena, "%s%s", r->prefix, stem);
    for (size_t number = r->target->edges.count;
         *name && (!**name || jf_graph_find_edge(r->target, *name) != JF_NO_EDGE); number++)
        *name = jf_arena_printf(&r->target->arena, "%s%s#%zu", r->prefix, stem, number);
    return *name ? JF_OK : jf_fail_memory(r->err);
}

/* The source's names of dimensions mean nothing in the target. False on a contradiction. */
static bool learn(replay *r, size_t edge, const jf_port *stated) {
    jf_port *known = &r->target->values.items[r->values[edge]], refined = *known;
    if (!jf_port_refine(&refined, &(jf_port){.type = stated->type, .shape = stated->shape}))
        return false;
    *known = refined;
    return true;
}

static jf_status add_constant(replay *r, size_t edge, const jf_tensor *tensor) {
    jf_port port = {.type = tensor->type, .shape = tensor->shape};
    JF_TRY(new_name(r, r->source->edges.items[edge].name, &port.name));
    if (!r->shares_weights)
        JF_TRY(jf_graph_keep_tensor(r->target, tensor, &tensor, r->err));
    JF_TRY(jf_graph_define_value(r->target, &port, tensor, r->err));
    r->values[edge] = port.edge;
    return JF_OK;
}

/* Binds what a body takes from around it: its captures, and the constants that it shares. */
static jf_status describe_body(replay *r, const jf_graph *graph, jf_attribute_spec *spec) {
    jf_body_spec *body;
    jf_binding *bindings;
    if (!JF_ARENA_FILL(&r->scratch, body, 1) ||
        !JF_ARENA_FILL(&r->scratch, bindings, graph->edges.count))
        return jf_fail_memory(r->err);
    *body = (jf_body_spec){graph, bindings, 0};
    for (size_t i = 0; i < graph->captures.count; i++)
        bindings[body->binding_count++] =
            (jf_binding){graph->edges.items[graph->captures.items[i].edge].name,
                         r->values[graph->captures.items[i].outer_edge]};
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_edge *edge = &graph->edges.items[i];
        const size_t outer = jf_constant_index_find(&r->constants, edge->constant);
        if (outer != JF_NO_EDGE)
            bindings[body->binding_count++] = (jf_binding){edge->name, r->values[outer]};
    }
    spec->items = body;
    return JF_OK;
}

static jf_status describe_attribute(replay *r, const jf_attribute *a, jf_attribute_spec *spec) {
    const jf_attribute_spec forms[] = {
        {a->name, JF_ATTRIBUTE_REAL, &a->real, 1},
        {a->name, JF_ATTRIBUTE_INTEGER, &a->integer, 1},
        {a->name, JF_ATTRIBUTE_TEXT, a->text, a->text_length},
        {a->name, JF_ATTRIBUTE_TENSOR, a->tensor, 1},
        {a->name, JF_ATTRIBUTE_REALS, a->reals, a->real_count},
        {a->name, JF_ATTRIBUTE_INTEGERS, a->integers, a->integer_count},
        {a->name, JF_ATTRIBUTE_TEXTS, a->texts, a->text_count},
    };
    *spec = (jf_attribute_spec){.name = a->name, .kind = a->kind};
    for (size_t i = 0; i < JF_COUNT_OF(forms); i++)
        if (forms[i].kind == a->kind)
            *spec = forms[i];
    return a->kind == JF_ATTRIBUTE_GRAPH && a->graph ? describe_body(r, a->graph, spec) : JF_OK;
}

static jf_status describe_node(replay *r, const jf_node *node, jf_old_node *old) {
    jf_value_spec *unknown;
    *old = (jf_old_node){.original = node, .opset = jf_graph_opset(r->source)};
    if (!JF_ARENA_FILL(&r->scratch, old->inputs, node->input_count + JF_UPGRADE_ROOM) ||
        !JF_ARENA_FILL(&r->scratch, old->attributes, node->attribute_count + JF_UPGRADE_ROOM) ||
        !JF_ARENA_FILL(&r->scratch, unknown, node->output_count))
        return jf_fail_memory(r->err);
    for (size_t i = 0; i < node->input_count; i++)
        old->inputs[i] = node->inputs[i] == JF_NO_EDGE ? JF_NO_VALUE : r->values[node->inputs[i]];
    for (size_t i = 0; i < node->attribute_count; i++)
        JF_TRY(describe_attribute(r, &node->attributes[i], &old->attributes[i]));
    /* Stated outputs admit any operator, so a session can list all that are missing at once. */
    for (size_t i = 0; i < node->output_count; i++)
        unknown[i].rank = JF_FREE;
    old->spec = (jf_node_spec){node->op_type,      NULL,
                               old->inputs,        node->input_count,
                               old->attributes,    node->attribute_count,
                               node->output_count, unknown};
    return new_name(r, node->name, &old->spec.name);
}

static jf_status add_node(replay *r, const jf_node *node) {
    const jf_attribute *value = jf_node_attribute(node, "value");
    if (strcmp(node->op_type, "Constant") == 0 && node->output_count == 1 && value && value->tensor)
        return add_constant(r, node->outputs[0], value->tensor);
    jf_old_node old;
    jf_value_id *outputs;
    JF_TRY(describe_node(r, node, &old));
    if (!JF_ARENA_FILL(&r->scratch, outputs, node->output_count))
        return jf_fail_memory(r->err);
    JF_TRY(jf_graph_add_old_node(r->target, &old, outputs, r->err));
    for (size_t i = 0; i < node->output_count; i++) {
        const size_t edge = node->outputs[i];
        if (edge == JF_NO_EDGE) {
            r->target->nodes.items[r->target->nodes.count - 1].outputs[i] = JF_NO_EDGE;
            continue;
        }
        r->values[edge] = outputs[i];
        if (edge < r->source->values.count)
            learn(r, edge, &r->source->values.items[edge]);
    }
    return JF_OK;
}

/* The inputs must have their values. */
static jf_status add_constants_and_nodes(replay *r) {
    const jf_graph *source = r->source;
    for (size_t i = 0; i < source->edges.count; i++)
        if (source->edges.items[i].constant && r->values[i] == JF_NO_VALUE)
            JF_TRY(add_constant(r, i, source->edges.items[i].constant));
    for (size_t i = 0; i < source->nodes.count; i++)
        if (source->nodes.items[i].output_count > 0)
            JF_TRY(add_node(r, &source->nodes.items[i]));
    for (size_t i = 0; i < source->outputs.count; i++)
        learn(r, source->outputs.items[i].edge, &source->outputs.items[i]);
    return JF_OK;
}

/* For each edge that no node of the source computes, what is declared of it; for others, NULL. */
static const jf_port **list_sources(replay *r) {
    static const jf_port unstated = {.shape.rank = JF_FREE};
    const jf_graph *graph = r->source;
    const jf_port **sources;
    jf_port *of_constants;
    if (!JF_ARENA_FILL(&r->scratch, sources, graph->edges.count) ||
        !JF_ARENA_FILL(&r->scratch, of_constants, r->constants.count))
        return NULL;
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_tensor *constant = graph->edges.items[i].constant;
        if (constant) {
            *of_constants = (jf_port){.type = constant->type, .shape = constant->shape};
            sources[i] = of_constants++;
        }
    }
    for (size_t i = 0; i < graph->captures.count; i++)
        sources[graph->captures.items[i].edge] = &unstated;
    for (size_t i = 0; i < graph->inputs.count; i++)
        sources[graph->inputs.items[i].edge] = &graph->inputs.items[i];
    for (size_t i = 0; i < graph->variables.count; i++)
        sources[graph->variables.items[i].port.edge] = &graph->variables.items[i].port;
    return sources;
}

/* Gives a body an edge that stands for a value around it. A constant stays one. */
static jf_status capture(replay *r, const jf_graph *outer, size_t edge, jf_value_id value) {
    jf_graph *body = r->target;
    jf_port port = outer->values.items[value];
    const jf_tensor *constant = outer->edges.items[value].constant;
    JF_TRY(new_name(r, r->source->edges.items[edge].name, &port.name));
    JF_TRY(jf_graph_define_value(body, &port, constant, r->err));
    r->values[edge] = port.edge;
    return constant || jf_array_push(&body->captures, (jf_capture){port.edge, value})
               ? JF_OK
               : jf_fail_memory(r->err);
}

/* The values are those of owner, which is the target or the graph around it. */
static jf_status bind_inputs(replay *r, const jf_graph *owner, const jf_binding *bindings,
                             size_t count) {
    const jf_port **sources =
        jf_constant_index_init(&r->constants, r->source, &r->scratch) ? list_sources(r) : NULL;
    if (!sources || !JF_ARENA_FILL(&r->scratch, r->values, r->source->edges.count))
        return jf_fail_memory(r->err);
    for (size_t i = 0; i < r->source->edges.count; i++)
        r->values[i] = JF_NO_VALUE;
    for (size_t i = 0; i < count; i++) {
        if (!bindings || !bindings[i].name || bindings[i].value >= owner->edges.count)
            return jf_fail(r->err, JF_BAD_ARGUMENT, "binding %zu needs a name and a value", i);
        const char *name = bindings[i].name;
        const jf_port *given = &owner->values.items[bindings[i].value];
        const size_t edge = jf_graph_find_edge(r->source, name);
        jf_port both = *given;
        if (edge == JF_NO_EDGE || !sources[edge])
            return jf_fail(r->err, JF_BAD_ARGUMENT, "it has no input \"%s\"", name);
        if (r->values[edge] != JF_NO_VALUE)
            return jf_fail(r->err, JF_BAD_ARGUMENT, "its input \"%s\" is given twice", name);
        if (!jf_port_refine(&both, sources[edge]))
            return jf_fail(r->err, JF_BAD_MODEL, "its input \"%s\" is %s, but is given %s", name,
                           jf_port_format(sources[edge]).text, jf_port_format(given).text);
        r->values[edge] = bindings[i].value;
        if (owner != r->target)
            JF_TRY(capture(r, owner, edge, bindings[i].value));
        if (owner != r->target || !given->type || given->shape.rank == JF_FREE)
            learn(r, edge, sources[edge]);
    }
    return JF_OK;
}

static jf_status include(replay *r, const jf_binding *inputs, size_t input_count) {
    const jf_graph *model = r->source;
    JF_TRY(bind_inputs(r, r->target, inputs, input_count));
    for (size_t i = 0; i < model->inputs.count; i++)
        if (r->values[model->inputs.items[i].edge] == JF_NO_VALUE)
            return jf_fail(r->err, JF_BAD_ARGUMENT, "its input \"%s\" is not given",
                           model->inputs.items[i].name);
    for (size_t i = 0; i < model->variables.count; i++) {
        const jf_variable *variable = &model->variables.items[i];
        jf_value_id *value = &r->values[variable->port.edge];
        const char *name;
        if (*value != JF_NO_VALUE)
            continue;
        JF_TRY(new_name(r, variable->port.name, &name));
        JF_TRY(jf_graph_add_variable(r->target, name, variable->initial, value, r->err));
    }
    return add_constants_and_nodes(r);
}

static bool keeps_alive(const jf_graph *graph, const jf_graph *other) {
    while (graph && graph != other)
        graph = graph->original;
    return graph;
}

jf_status jf_graph_include(jf_graph *graph, const jf_graph *model, const char *name,
                           const jf_binding *inputs, size_t input_count, jf_value_id *outputs,
                           jf_error *err) {
    JF_TRY(jf_graph_describe_all(graph, err));
    const size_t value_count = graph->edges.count;
    const int64_t opset = graph->opset;
    JF_TRY(jf_graph_agree_on_versions(graph, model, err));
    /* A graph can keep one other alive. With no copies of its own, that closes no cycle. */
    const bool takes_hold = !graph->original && atomic_load(&graph->copy_count) == 0;
    replay r = {graph, model, .shares_weights = takes_hold || keeps_alive(graph, model),
                .err = err};
    name = name ? name : "model";
    r.prefix = jf_arena_printf(&r.scratch, "%s/", name);
    const jf_status status = r.prefix ? include(&r, inputs, input_count) : jf_fail_memory(err);
    for (size_t i = 0; status == JF_OK && i < model->outputs.count; i++)
        outputs[i] = r.values[model->outputs.items[i].edge];
    jf_arena_free(&r.scratch);
    if (status != JF_OK) {
        jf_graph_truncate(graph, value_count);
        graph->opset = opset;
        jf_error_prefix(err, "including \"%s\"", name);
    } else if (takes_hold) {
        graph->original = (jf_graph *)model;
        atomic_fetch_add(&graph->original->copy_count, 1);
    }
    return status;
}

static jf_status add_body_input(replay *r, const jf_port *input) {
    jf_port port = *input;
    JF_TRY(new_name(r, input->name, &port.name));
    for (int axis = 0; axis < port.shape.rank; axis++)
        if (input->dim_names[axis] && !(port.dim_names[axis] = jf_arena_printf(
                                            &r->target->arena, "%s", input->dim_names[axis])))
            return jf_fail_memory(r->err);
    JF_TRY(jf_graph_define_value(r->target, &port, NULL, r->err));
    r->values[input->edge] = port.edge;
    return jf_array_push(&r->target->inputs, port) ? JF_OK : jf_fail_memory(r->err);
}

static jf_status build_body(replay *r, const jf_graph *outer, const jf_body_spec *spec) {
    const jf_graph *source = r->source;
    if (nesting_of(source) >= JF_MOST_NESTING)
        return jf_fail(r->err, JF_UNSUPPORTED, "nesting more than %d deep is not supported",
                       JF_MOST_NESTING);
    JF_TRY(bind_inputs(r, outer, spec->bindings, spec->binding_count));
    for (size_t i = 0; i < source->variables.count; i++)
        if (r->values[source->variables.items[i].port.edge] == JF_NO_VALUE)
            return jf_fail(r->err, JF_UNSUPPORTED,
                           "a variable in a body is not supported; bind \"%s\" to one outside",
                           source->variables.items[i].port.name);
    for (size_t i = 0; i < source->inputs.count; i++)
        if (r->values[source->inputs.items[i].edge] == JF_NO_VALUE)
            JF_TRY(add_body_input(r, &source->inputs.items[i]));
    JF_TRY(add_constants_and_nodes(r));
    for (size_t i = 0; i < source->outputs.count; i++)
        if (!jf_array_push(&r->target->outputs,
                           r->target->values.items[r->values[source->outputs.items[i].edge]]))
            return jf_fail_memory(r->err);
    return JF_OK;
}

static jf_status adopt(jf_graph *graph, const jf_body_spec *spec, const jf_graph **adopted,
                       jf_error *err) {
    replay r = {.source = spec->graph, .prefix = "", .err = err};
    JF_TRY(jf_graph_create_at(graph->opset, &r.target, err));
    jf_graph *body = r.target;
    jf_status status = build_body(&r, graph, spec);
    jf_arena_free(&r.scratch);
    if (status == JF_OK &&
        !jf_array_reserve(&graph->subgraphs, graph->subgraphs.count + body->subgraphs.count + 1))
        status = jf_fail_memory(err);
    if (status != JF_OK) {
        jf_graph_free(body);
        return status;
    }
    while (body->subgraphs.count > 0)
        graph->subgraphs.items[graph->subgraphs.count++] =
            body->subgraphs.items[--body->subgraphs.count];
    *adopted = graph->subgraphs.items[graph->subgraphs.count++] = body;
    return JF_OK;
}

jf_status jf_graph_adopt_bodies(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                                jf_error *err) {
    /* All the bodies must be written for the opset that the graph ends with. */
    for (size_t i = 0; i < spec->attribute_count; i++) {
        const jf_body_spec *body = spec->attributes[i].items;
        if (spec->attributes[i].kind == JF_ATTRIBUTE_GRAPH)
            JF_TRY(jf_graph_agree_on_versions(graph, body->graph, err));
    }
    for (size_t i = 0; i < spec->attribute_count; i++) {
        const jf_attribute_spec *given = &spec->attributes[i];
        if (given->kind != JF_ATTRIBUTE_GRAPH)
            continue;
        const jf_status status = adopt(graph, given->items, &node->attributes[i].graph, err);
        if (status != JF_OK) {
            jf_error_prefix(err, "%s", given->name);
            return status;
        }
    }
    return JF_OK;
}
