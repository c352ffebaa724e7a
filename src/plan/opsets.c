/* Rewrites nodes for a newer opset. Most versions of an operator only add types or options. */
#include <inttypes.h>
#include <string.h>

#include "ops/op.h"
#include "plan/builder.h"

typedef enum { TO_INPUTS, COUNTS_PARTS, STOPS_FLATTENING, REFUSED } change_kind;

typedef struct {
    const char *type;
    int64_t opset; /* The first with the new form. */
    change_kind kind;
    const char *attributes[JF_UPGRADE_ROOM]; /* Those that became the inputs after the first. */
    bool (*concerns)(const jf_node *node);   /* NULL for every node of the type. */
} change;

static bool has_mask(const jf_node *node) {
    return node->output_count > 1;
}

static bool has_spatial(const jf_node *node) {
    return jf_node_attribute(node, "spatial");
}

static bool has_withdrawn_mode(const jf_node *node) {
    return !strcmp(jf_node_text(node, "coordinate_transformation_mode", ""),
                   "tf_half_pixel_for_nn");
}

/* The changes of one type are oldest first. */
static const change changes[] = {
    {"BatchNormalization", 9, REFUSED, .concerns = has_spatial},
    {"Clip", 11, TO_INPUTS, .attributes = {"min", "max"}},
    {"DFT", 20, .kind = REFUSED},
    {"Dropout", 10, REFUSED, .concerns = has_mask},
    {"Dropout", 12, TO_INPUTS, .attributes = {"ratio"}},
    {"GridSample", 20, .kind = REFUSED},
    {"GroupNormalization", 21, .kind = REFUSED},
    {"HammingWindow", 29, .kind = REFUSED},
    {"Hardmax", 13, .kind = STOPS_FLATTENING},
    {"LogSoftmax", 13, .kind = STOPS_FLATTENING},
    {"OneHot", 11, .kind = REFUSED},
    {"Pad", 11, TO_INPUTS, .attributes = {"pads", "value"}},
    {"ReduceL1", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceL2", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceLogSum", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceLogSumExp", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceMax", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceMean", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceMin", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceProd", 18, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceSum", 13, TO_INPUTS, .attributes = {"axes"}},
    {"ReduceSumSquare", 18, TO_INPUTS, .attributes = {"axes"}},
    {"Resize", 11, .kind = REFUSED},
    {"Resize", 13, REFUSED, .concerns = has_withdrawn_mode},
    {"RoiAlign", 16, .kind = REFUSED},
    {"Scan", 9, .kind = REFUSED},
    {"Scatter", 11, .kind = REFUSED},
    {"Slice", 10, TO_INPUTS, .attributes = {"starts", "ends", "axes"}},
    {"Softmax", 13, .kind = STOPS_FLATTENING},
    {"Split", 13, TO_INPUTS, .attributes = {"split"}},
    {"Split", 18, .kind = COUNTS_PARTS},
    {"Squeeze", 13, TO_INPUTS, .attributes = {"axes"}},
    {"TopK", 10, TO_INPUTS, .attributes = {"k"}},
    {"Unsqueeze", 13, TO_INPUTS, .attributes = {"axes"}},
    {"Upsample", 10, .kind = REFUSED},
};

static bool applies(const change *c, const jf_node *node, int64_t from_opset, int64_t to_opset) {
    return from_opset < c->opset && c->opset <= to_opset && strcmp(c->type, node->op_type) == 0 &&
           (!c->concerns || c->concerns(node));
}

static bool changes_between(const jf_node *node, const void *opsets) {
    const int64_t *from_and_to = opsets;
    for (size_t i = 0; i < JF_COUNT_OF(changes); i++)
        if (applies(&changes[i], node, from_and_to[0], from_and_to[1]))
            return true;
    return false;
}

static jf_status refuse(const jf_graph *graph, const jf_old_node *node, jf_error *err) {
    return jf_node_blame(node->original,
                         jf_fail(err, JF_UNSUPPORTED,
                                 "moving it from opset %" PRId64 " to %" PRId64 " is not supported",
                                 node->opset, graph->opset),
                         err);
}

/* Its kind is 0 if the node has none of that name. */
static jf_attribute_spec take_attribute(jf_old_node *node, const char *name) {
    for (size_t i = 0; i < node->spec.attribute_count; i++) {
        const jf_attribute_spec found = node->attributes[i];
        if (strcmp(found.name, name) == 0) {
            node->attributes[i] = node->attributes[--node->spec.attribute_count];
            return found;
        }
    }
    return (jf_attribute_spec){0};
}

static jf_attribute_spec integer_attribute(const char *name, const int64_t *value) {
    return (jf_attribute_spec){name, JF_ATTRIBUTE_INTEGER, value, 1};
}

static jf_status move_to_input(jf_graph *graph, jf_old_node *node, const char *name, size_t place,
                               jf_error *err) {
    const jf_attribute_spec given = take_attribute(node, name);
    const bool is_real = given.kind == JF_ATTRIBUTE_REAL;
    if (given.count == 0)
        return JF_OK;
    if (is_real ? graph->values.items[node->inputs[0]].type != JF_FLOAT32
                : given.kind != JF_ATTRIBUTE_INTEGER && given.kind != JF_ATTRIBUTE_INTEGERS)
        return refuse(graph, node, err);
    const jf_tensor tensor = {.type = is_real ? JF_FLOAT32 : JF_INT64,
                              .shape = {.rank = !is_real, .dims = {(int64_t)given.count}},
                              .data = (void *)given.items};
    while (node->spec.input_count <= place)
        node->inputs[node->spec.input_count++] = JF_NO_VALUE;
    return jf_graph_add_constant(graph, NULL, &tensor, &node->inputs[place], err);
}

/* Softmax and its kin took all the axes from the given one on as one. */
static jf_status add_flattened(jf_graph *graph, jf_old_node *node, jf_value_id *outputs,
                               jf_error *err) {
    const jf_value_id x = node->inputs[0];
    const int64_t axis = jf_node_integer(node->original, "axis", 1), yes = 1;
    const int rank = graph->values.items[x].shape.rank;
    take_attribute(node, "axis");
    if (axis == -1 || (rank > 0 && axis == rank - 1))
        return jf_graph_add_node(graph, &node->spec, outputs, err);

    jf_value_id rows_and_shape[2];
    const jf_attribute_spec at_axis = integer_attribute("axis", &axis),
                            allows_zero = integer_attribute("allowzero", &yes);
    const jf_node_spec flatten = {"Flatten", NULL, &x, 1, &at_axis, 1, 1, NULL},
                       shape = {.type = "Shape", .inputs = &x, .input_count = 1},
                       reshape = {"Reshape", NULL,         rows_and_shape,
                                  2,         &allows_zero, graph->opset >= 14,
                                  1,         NULL};
    JF_TRY(jf_graph_add_node(graph, &flatten, &node->inputs[0], err));
    JF_TRY(jf_graph_add_node(graph, &node->spec, &rows_and_shape[0], err));
    JF_TRY(jf_graph_add_node(graph, &shape, &rows_and_shape[1], err));
    return jf_graph_add_node(graph, &reshape, outputs, err);
}

jf_status jf_graph_add_old_node(jf_graph *graph, jf_old_node *node, jf_value_id *outputs,
                                jf_error *err) {
    const int64_t part_count = (int64_t)node->spec.output_count;
    for (const change *c = changes; c < changes + JF_COUNT_OF(changes); c++) {
        if (!applies(c, node->original, node->opset, graph->opset))
            continue;
        if (c->kind == REFUSED || node->spec.input_count == 0 || node->inputs[0] == JF_NO_VALUE ||
            (c->kind == STOPS_FLATTENING && part_count != 1))
            return refuse(graph, node, err);
        if (c->kind == STOPS_FLATTENING)
            return add_flattened(graph, node, outputs, err);
        if (c->kind == COUNTS_PARTS && node->spec.input_count == 1)
            node->attributes[node->spec.attribute_count++] =
                integer_attribute("num_outputs", &part_count);
        for (size_t i = 0; i < JF_UPGRADE_ROOM && c->attributes[i]; i++)
            JF_TRY(move_to_input(graph, node, c->attributes[i], i + 1, err));
    }
    return jf_graph_add_node(graph, &node->spec, outputs, err);
}

typedef bool node_test(const jf_node *node, const void *context);

/* The first node, at any depth, that passes the test; or NULL. */
// NOLINTNEXTLINE(misc-no-recursion): bodies nest to a limited depth.
static const jf_node *find_node(const jf_graph *graph, node_test *test, const void *context) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        if (test(node, context))
            return node;
        for (size_t i = 0; i < node->attribute_count; i++) {
            const jf_graph *body = node->attributes[i].graph;
            const jf_node *found = body ? find_node(body, test, context) : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

static jf_status check_opset(int64_t opset, jf_error *err) {
    if (opset < JF_OLDEST_OPSET || opset > JF_NEWEST_OPSET)
        return jf_fail(err, JF_UNSUPPORTED, "opset %" PRId64 " is not supported, only %d to %d",
                       opset, JF_OLDEST_OPSET, JF_NEWEST_OPSET);
    return JF_OK;
}

jf_status jf_graph_create_at(int64_t opset, jf_graph **graph, jf_error *err) {
    *graph = NULL;
    JF_TRY(check_opset(opset, err));
    JF_TRY(jf_graph_create(graph, err));
    (*graph)->opset = opset;
    return JF_OK;
}

static bool is_in_domain(const jf_node *node, const void *domain) {
    const size_t length = strlen(domain);
    return strncmp(node->op_type, domain, length) == 0 &&
           strrchr(node->op_type, '.') == node->op_type + length;
}

static jf_status agree_on_domain(jf_graph *graph, jf_domain wanted, jf_error *err) {
    jf_domain *own = NULL;
    for (size_t i = 0; !own && i < graph->domains.count; i++)
        if (strcmp(graph->domains.items[i].name, wanted.name) == 0)
            own = &graph->domains.items[i];
    const int64_t version = own ? own->version : 1;
    if (version == wanted.version)
        return JF_OK;
    if (find_node(graph, is_in_domain, wanted.name))
        return jf_fail(err, JF_UNSUPPORTED,
                       "versions %" PRId64 " and %" PRId64 " of %s in one graph are not supported",
                       version, wanted.version, wanted.name);
    if (own) {
        own->version = wanted.version;
        return JF_OK;
    }
    wanted.name = jf_arena_text(&graph->arena, wanted.name, strlen(wanted.name));
    return wanted.name && jf_array_push(&graph->domains, wanted) ? JF_OK : jf_fail_memory(err);
}

jf_status jf_graph_agree_on_versions(jf_graph *graph, const jf_graph *other, jf_error *err) {
    if (!other || other == graph)
        return jf_fail(err, JF_BAD_ARGUMENT, "another graph is needed, or a copy of this one");
    const int64_t opsets[] = {graph->opset, jf_graph_opset(other)};
    JF_TRY(check_opset(opsets[1], err));
    const jf_node *obstacle =
        opsets[0] < opsets[1] ? find_node(graph, changes_between, opsets) : NULL;
    if (obstacle)
        return jf_fail(err, JF_UNSUPPORTED,
                       "moving node \"%s\" (%s) from opset %" PRId64 " to %" PRId64
                       " in place is not supported; include both graphs in a new one",
                       obstacle->name, obstacle->op_type, opsets[0], opsets[1]);
    for (size_t i = 0; i < other->domains.count; i++)
        if (find_node(other, is_in_domain, other->domains.items[i].name))
            JF_TRY(agree_on_domain(graph, other->domains.items[i], err));
    graph->opset = JF_MAX(opsets[0], opsets[1]);
    return JF_OK;
}
