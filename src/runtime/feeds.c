#include "runtime/feeds.h"

#include <inttypes.h>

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
    jf_line dims = "";
    for (int axis = 0; axis < declared->rank; axis++) {
        const char *comma = axis ? ", " : "", *name = port->dim_names[axis];
        if (declared->dims[axis] == JF_FREE)
            jf_line_append(dims, "%s%s", comma, name ? name : "?");
        else
            jf_line_append(dims, "%s%" PRId64, comma, declared->dims[axis]);
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "%s \"%s\" has shape %s, but the model takes [%s]", kind,
                   port->name, jf_shape_format(&tensor->shape).text, dims);
}

jf_status jf_feeds_arrange(const jf_graph *graph, const jf_feed *feeds, size_t feed_count,
                           const jf_tensor **inputs, jf_error *err) {
    const size_t count = graph->inputs.count;
    for (size_t i = 0; i < count; i++)
        inputs[i] = NULL;
    for (size_t f = 0; f < feed_count; f++) {
        if (!feeds[f].name || !feeds[f].tensor)
            return jf_fail(err, JF_BAD_ARGUMENT, "feed %zu has no name or no tensor", f);
        size_t i = 0;
        while (i < count && strcmp(graph->inputs.items[i].name, feeds[f].name) != 0)
            i++;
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

/* Fails if a named dimension has two sizes. Models run even so where the sizes broadcast. */
static jf_status check_named_dims(const jf_graph *graph, const jf_tensor *const *inputs,
                                  jf_error *err) {
    const jf_port *ports = graph->inputs.items;
    const size_t slots = graph->inputs.count * JF_MAX_RANK;
    for (size_t a = 0; a < slots; a++) {
        const char *name = ports[a / JF_MAX_RANK].dim_names[a % JF_MAX_RANK];
        for (size_t b = a + 1; name && b < slots; b++) {
            const char *other = ports[b / JF_MAX_RANK].dim_names[b % JF_MAX_RANK];
            const int64_t a_size = inputs[a / JF_MAX_RANK]->shape.dims[a % JF_MAX_RANK];
            const int64_t b_size = inputs[b / JF_MAX_RANK]->shape.dims[b % JF_MAX_RANK];
            if (other && strcmp(name, other) == 0 && a_size != b_size)
                return jf_fail(err, JF_BAD_ARGUMENT,
                               "%s is %" PRId64 " in input \"%s\", but %" PRId64 " in \"%s\"", name,
                               a_size, ports[a / JF_MAX_RANK].name, b_size,
                               ports[b / JF_MAX_RANK].name);
        }
    }
    return JF_OK;
}

jf_status jf_feeds_explain(const jf_graph *graph, const jf_tensor *const *inputs, jf_status status,
                           jf_error *err) {
    if (status != JF_BAD_MODEL)
        return status;
    JF_TRY(check_named_dims(graph, inputs, err));
    jf_line sizes = "";
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const jf_port *port = &graph->inputs.items[i];
        for (int axis = 0; axis < port->shape.rank; axis++) {
            if (!port->dim_names[axis])
                continue;
            jf_line size = "";
            jf_line_append(size, "%s=%" PRId64, port->dim_names[axis], inputs[i]->shape.dims[axis]);
            jf_line_list(sizes, size);
        }
    }
    /* The bound leaves room for the failure itself. */
    if (*sizes)
        jf_error_prefix(err, "with %.*s", JF_MESSAGE_BYTES / 4, sizes);
    return status;
}
