#include "ops/infer.h"

#include <string.h>

jf_integers jf_attribute_integers(const jf_step *step, const char *name) {
    const jf_attribute *attribute = jf_node_attribute(step->node, name);
    return attribute ? (jf_integers){attribute->integers, attribute->integer_count}
                     : (jf_integers){0};
}

jf_status jf_step_integers(const jf_step *step, size_t input, const char *attribute,
                           jf_integers *list, jf_error *err) {
    const jf_value *value = step->inputs[input];
    if (!value) {
        *list = jf_attribute_integers(step, attribute);
        return JF_OK;
    }
    if (jf_type_kind(value->type) != 'i' || value->shape.rank > 1)
        return jf_fail(err, JF_BAD_MODEL, "%s is %s %s, but must be a list of integers", attribute,
                       jf_type_name(value->type), jf_shape_format(&value->shape).text);
    const size_t count = jf_value_count(value);
    int64_t *items = jf_arena_alloc(step->arena, count, sizeof *items);
    if (!items)
        return jf_fail_memory(err);
    jf_convert(value->type, value->data, count, JF_INT64, items);
    *list = (jf_integers){items, count};
    return JF_OK;
}

jf_status jf_resolve_axis(int64_t axis, int rank, int *resolved, jf_error *err) {
    if (axis < -rank || axis >= rank)
        return jf_fail(err, JF_BAD_MODEL, "axis is %" PRId64 ", but the rank is %d", axis, rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return JF_OK;
}

jf_status jf_resolve_axes(jf_integers axes, int rank, unsigned *bits, jf_error *err) {
    *bits = 0;
    for (size_t i = 0; i < axes.count; i++) {
        int axis;
        JF_TRY(jf_resolve_axis(axes.items[i], rank, &axis, err));
        if (jf_has_axis(*bits, axis))
            return jf_fail(err, JF_BAD_MODEL, "axis %d is listed twice", axis);
        *bits |= 1U << axis;
    }
    return JF_OK;
}

jf_axis_split jf_split_at(const jf_shape *shape, unsigned axes) {
    jf_axis_split split = {1, 1, 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        size_t *part = jf_has_axis(axes, axis) ? &split.length
                       : axes >> axis          ? &split.outer
                                               : &split.inner;
        *part *= (size_t)shape->dims[axis];
    }
    return split;
}

/* The dimension that meets an axis of a shape of this rank, when their ends are lined up. */
static int64_t aligned_dim(const jf_shape *shape, int rank, int axis) {
    const int own_axis = axis - (rank - shape->rank);
    return own_axis < 0 ? 1 : shape->dims[own_axis];
}

jf_status jf_broadcast(jf_shape *shape, const jf_shape *other, jf_error *err) {
    jf_shape both = {.rank = JF_MAX(shape->rank, other->rank)};
    for (int axis = 0; axis < both.rank; axis++) {
        const int64_t a = aligned_dim(shape, both.rank, axis);
        const int64_t b = aligned_dim(other, both.rank, axis);
        if (a != b && a != 1 && b != 1)
            return jf_fail(err, JF_BAD_MODEL, "shapes %s and %s do not broadcast",
                           jf_shape_format(shape).text, jf_shape_format(other).text);
        both.dims[axis] = a == 1 ? b : a;
    }
    *shape = both;
    return JF_OK;
}

bool jf_broadcasts_to(const jf_shape *from, const jf_shape *to) {
    jf_shape both = *to;
    return jf_broadcast(&both, from, NULL) == JF_OK && jf_shape_equal(&both, to);
}

bool jf_spans_axes(const jf_value *value, const jf_shape *shape, unsigned axes) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (aligned_dim(&value->shape, shape->rank, axis) !=
            (jf_has_axis(axes, axis) ? shape->dims[axis] : 1))
            return false;
    return value->shape.rank <= shape->rank;
}

jf_status jf_require_float32(const jf_step *step, jf_error *err) {
    for (size_t i = 0; i < step->input_count; i++)
        if (step->inputs[i] && step->inputs[i]->type != JF_FLOAT32)
            return jf_fail(err, JF_UNSUPPORTED, "%s is not supported, only float32",
                           jf_type_name(step->inputs[i]->type));
    return JF_OK;
}

jf_status jf_require_floats(const jf_step *step, unsigned inputs, jf_error *err) {
    for (size_t i = 0; i < step->input_count; i++)
        if (step->inputs[i] && jf_input_in(inputs, i) && jf_type_kind(step->inputs[i]->type) != 'f')
            return jf_fail(err, JF_UNSUPPORTED, "%s is not supported, only floats",
                           jf_type_name(step->inputs[i]->type));
    return JF_OK;
}

jf_status jf_require_shape(const jf_step *step, size_t input, jf_shape shape, jf_error *err) {
    const jf_value *value = jf_optional_input(step, input);
    if (value && !jf_shape_equal(&value->shape, &shape))
        return jf_fail(err, JF_BAD_MODEL, "\"%s\" has shape %s, but must have %s", value->name,
                       jf_shape_format(&value->shape).text, jf_shape_format(&shape).text);
    return JF_OK;
}

jf_status jf_require_same_type(const jf_step *step, size_t first, jf_error *err) {
    const jf_type type = step->inputs[first]->type;
    for (size_t i = first; i < step->input_count; i++)
        if (step->inputs[i] && step->inputs[i]->type != type)
            return jf_fail(err, JF_BAD_MODEL, "its inputs mix %s and %s", jf_type_name(type),
                           jf_type_name(step->inputs[i]->type));
    return JF_OK;
}

jf_status jf_require_kinds(const jf_value *value, const char *kinds, const char *name,
                           jf_error *err) {
    return strchr(kinds, jf_type_kind(value->type))
               ? JF_OK
               : jf_fail(err, JF_UNSUPPORTED, "%s is not supported, only %s",
                         jf_type_name(value->type), name);
}

jf_status jf_node_choice(const jf_node *node, const char *name, const char *const *choices,
                         int *choice, jf_error *err) {
    const char *given = jf_node_text(node, name, choices[0]);
    for (*choice = 0; choices[*choice]; ++*choice)
        if (strcmp(given, choices[*choice]) == 0)
            return JF_OK;
    return jf_fail(err, JF_UNSUPPORTED, "%s \"%s\" is not supported", name, given);
}

jf_status jf_step_integer(const jf_step *step, size_t input, const char *name, int64_t *integer,
                          jf_error *err) {
    const jf_value *value = step->inputs[input];
    if (!value || value->type == JF_STRING || jf_value_count(value) != 1)
        return jf_fail(err, JF_BAD_MODEL, "%s must be a single number", name);
    jf_convert(value->type, value->data, 1, JF_INT64, integer);
    return JF_OK;
}

jf_status jf_set_axis(jf_step *step, int64_t given, int *axis, jf_error *err) {
    JF_TRY(jf_resolve_axis(given, step->inputs[0]->shape.rank, axis, err));
    step->axes = 1U << *axis;
    return JF_OK;
}

jf_status jf_require_indices(const jf_value *indices, jf_error *err) {
    if (indices->type != JF_INT32 && indices->type != JF_INT64)
        return jf_fail(err, JF_BAD_MODEL, "its indices are %s, not int32 or int64",
                       jf_type_name(indices->type));
    return JF_OK;
}

jf_status jf_check_indices(const jf_value *indices, const int64_t *dims, size_t dim_count,
                           jf_error *err) {
    const size_t count = jf_value_count(indices);
    for (size_t i = 0, turn = 0; i < count; i++, turn = turn + 1 < dim_count ? turn + 1 : 0) {
        const int64_t index = jf_index_at(indices, i);
        if (index < -dims[turn] || index >= dims[turn])
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "index %" PRId64 " in \"%s\" is out of range for %" PRId64 " entries",
                           index, indices->name, dims[turn]);
    }
    return JF_OK;
}

jf_status jf_set_output(jf_step *step, const jf_shape *shape) {
    step->outputs[0]->type = step->inputs[0]->type;
    step->outputs[0]->shape = *shape;
    return JF_OK;
}

void jf_set_optional_output(jf_step *step, size_t index, jf_type type, jf_shape shape) {
    if (index < step->output_count) {
        step->outputs[index]->type = type;
        step->outputs[index]->shape = jf_optional_output(step, index) ? shape : (jf_shape){1, {0}};
    }
}
