#include "runtime/feeds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/line.h"

static jf_status fail_name(const jf_graph *graph, const char *name, const char *problem,
                           jf_error *err) {
    jf_line names = "";
    for (size_t i = 0; i < graph->inputs.count; i++)
        jf_line_list(names, graph->inputs.items[i].name);
    return jf_fail(err, JF_BAD_ARGUMENT, "input \"%s\" is %s; the model takes %s", name, problem,
                   *names ? names : "none");
}

jf_status jf_port_check(const jf_port *port, const char *kind, const jf_tensor *tensor,
                        jf_error *err) {
    if (tensor->type != port->type)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s \"%s\" is %s, but the model takes %s", kind,
                       port->name, jf_type_name(tensor->type), jf_type_name(port->type));
    const jf_shape *declared = &port->shape;
    bool fits = declared->rank == JF_FREE || declared->rank == tensor->shape.rank;
    for (int axis = 0; fits && axis < declared->rank; axis++)
        fits = declared->dims[axis] == JF_FREE || declared->dims[axis] == tensor->shape.dims[axis];
    if (fits)
        return JF_OK;
    const jf_port_text wanted = jf_port_format(port);
    return jf_fail(err, JF_BAD_ARGUMENT, "%s \"%s\" has shape %s, but the model takes %s", kind,
                   port->name, jf_shape_format(&tensor->shape).text, strchr(wanted.text, '['));
}

/* The count of the inputs, if none has that name. Feeds usually come in the graph's order. */
static size_t find_input(const jf_graph *graph, const char *name, size_t likely) {
    if (likely < graph->inputs.count && strcmp(graph->inputs.items[likely].name, name) == 0)
        return likely;
    const jf_port *port = jf_graph_input_at_edge(graph, jf_graph_find_edge(graph, name));
    return port && strcmp(port->name, name) == 0 ? (size_t)(port - graph->inputs.items)
                                                 : graph->inputs.count;
}

jf_status jf_feeds_arrange(const jf_graph *graph, const jf_feed *feeds, size_t feed_count,
                           const jf_tensor **inputs, jf_error *err) {
    const size_t count = graph->inputs.count;
    for (size_t i = 0; i < count; i++)
        inputs[i] = NULL;
    for (size_t f = 0; f < feed_count; f++) {
        if (!feeds[f].name || !feeds[f].tensor)
            return jf_fail(err, JF_BAD_ARGUMENT, "feed %zu has no name or no tensor", f);
        const size_t i = find_input(graph, feeds[f].name, f);
        if (i == count || inputs[i])
            return fail_name(graph, feeds[f].name, i == count ? "unknown" : "given twice", err);
        JF_TRY(jf_port_check(&graph->inputs.items[i], "input", feeds[f].tensor, err));
        inputs[i] = feeds[f].tensor;
    }
    for (size_t i = 0; i < count; i++)
        if (!inputs[i])
            return fail_name(graph, graph->inputs.items[i].name, "missing", err);
    return JF_OK;
}

typedef struct {
    const char *name, *input;
    int64_t size;
    size_t place;
} named_dim;

static int compare_dims(const void *left, const void *right) {
    const named_dim *a = left, *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* Fails if a named dimension has two sizes. Models run even so where the sizes broadcast. */
static jf_status check_named_dims(named_dim *dims, size_t count, jf_error *err) {
    qsort(dims, count, sizeof *dims, compare_dims);
    for (const named_dim *dim = dims, *first = dims; dim < dims + count; dim++) {
        if (strcmp(dim->name, first->name) != 0)
            first = dim;
        if (dim->size != first->size)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "%s is %" PRId64 " in input \"%s\", but %" PRId64 " in \"%s\"",
                           dim->name, first->size, first->input, dim->size, dim->input);
    }
    return JF_OK;
}

jf_status jf_feeds_explain(const jf_graph *graph, const jf_tensor *const *inputs, jf_status status,
                           jf_error *err) {
    named_dim *dims =
        status == JF_BAD_MODEL ? calloc(graph->inputs.count * JF_MAX_RANK + 1, sizeof *dims) : NULL;
    if (!dims)
        return status;
    size_t count = 0;
    jf_line sizes = "";
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const jf_port *port = &graph->inputs.items[i];
        for (int axis = 0; axis < port->shape.rank; axis++) {
            if (!port->dim_names[axis])
                continue;
            dims[count] =
                (named_dim){port->dim_names[axis], port->name, inputs[i]->shape.dims[axis], count};
            count++;
            jf_line size = "";
            jf_line_append(size, "%s=%" PRId64, port->dim_names[axis], inputs[i]->shape.dims[axis]);
            jf_line_list(sizes, size);
        }
    }
    const jf_status mismatch = check_named_dims(dims, count, err);
    free(dims);
    JF_TRY(mismatch);
    /* The bound leaves room for the failure itself. */
    if (*sizes)
        jf_error_prefix(err, "with %.*s", JF_MESSAGE_BYTES / 4, sizes);
    return status;
}
