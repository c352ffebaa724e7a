/* Operators that move elements of any type without changing them. */
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

static jf_status transpose_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    const jf_integers perm = jf_attribute_integers(step, "perm");
    unsigned listed;
    JF_TRY(jf_resolve_axes(perm, from->rank, &listed, err));
    if (perm.items && perm.count != (size_t)from->rank)
        return jf_fail(err, JF_BAD_MODEL, "perm has %zu axes, but the rank is %d", perm.count,
                       from->rank);
    int *order = ((jf_transpose_params *)step->params)->order;
    jf_shape to = {.rank = from->rank};
    for (int axis = 0; axis < to.rank; axis++) {
        JF_TRY(
            jf_resolve_axis(perm.items ? perm.items[axis] : -1 - axis, to.rank, &order[axis], err));
        to.dims[axis] = from->dims[order[axis]];
    }
    return jf_set_output(step, &to);
}

/* If only axes of 1 change places, every element stays where it is. */
static jf_status transpose_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const int *order = ((const jf_transpose_params *)step->params)->order;
    const jf_shape *to = &step->outputs[0]->shape;
    step->is_view = true;
    for (int axis = 0, previous = -1; axis < to->rank; axis++) {
        if (to->dims[axis] == 1)
            continue;
        step->is_view = step->is_view && order[axis] > previous;
        previous = order[axis];
    }
    return JF_OK;
}

static jf_status transpose_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_copy_permuted(context->pool, step->inputs[0], step->outputs[0]->shape.rank,
                     ((const jf_transpose_params *)step->params)->order, step->outputs[0]->data);
    return JF_OK;
}

static jf_status expand_infer(jf_step *step, jf_error *err) {
    jf_integers dims;
    jf_shape to;
    JF_TRY(jf_step_integers(step, 1, "shape", &dims, err));
    JF_TRY(jf_shape_set(&to, (int64_t)dims.count, dims.items, err));
    JF_TRY(jf_broadcast(&to, &step->inputs[0]->shape, err));
    step->is_view = jf_shape_count(&to) == jf_value_count(step->inputs[0]);
    return jf_set_output(step, &to);
}

static jf_status expand_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_copy_broadcast(context->pool, step->inputs[0], step->outputs[0]);
    return JF_OK;
}

typedef struct {
    ptrdiff_t first;
    jf_strides strides;
} slice_params;

/* Clamps the start as ONNX does, and returns how many elements the slice takes. */
static int64_t slice_length(int64_t dim, int64_t *start, int64_t end, int64_t stride) {
    if (dim == 0)
        return *start = 0;
    *start += *start < 0 ? dim : 0;
    end += end < 0 ? dim : 0;
    const int64_t last = stride > 0 ? dim : dim - 1;
    *start = JF_MAX(0, JF_MIN(*start, last));
    end = JF_MAX(stride > 0 ? 0 : -1, JF_MIN(end, last));
    if (stride > 0)
        return end > *start ? (end - *start - 1) / stride + 1 : 0;
    return end < *start ? (end - *start + 1) / stride + 1 : 0;
}

static jf_status slice_infer(jf_step *step, jf_error *err) {
    jf_integers starts, ends, axes, steps;
    JF_TRY(jf_step_integers(step, 1, "starts", &starts, err));
    JF_TRY(jf_step_integers(step, 2, "ends", &ends, err));
    JF_TRY(jf_step_integers(step, 3, "axes", &axes, err));
    JF_TRY(jf_step_integers(step, 4, "steps", &steps, err));
    if (!starts.items || !ends.items || ends.count != starts.count ||
        (axes.items && axes.count != starts.count) || (steps.items && steps.count != starts.count))
        return jf_fail(err, JF_BAD_MODEL, "starts, ends, axes and steps differ in length");
    jf_shape to = step->inputs[0]->shape;
    unsigned listed;
    JF_TRY(jf_resolve_axes(axes, to.rank, &listed, err));

    slice_params *slice = step->params;
    slice->strides = jf_dense_strides(&to, to.rank);
    for (size_t i = 0; i < starts.count; i++) {
        int axis;
        JF_TRY(jf_resolve_axis(axes.items ? axes.items[i] : (int64_t)i, to.rank, &axis, err));
        const int64_t stride = steps.items ? steps.items[i] : 1;
        if (stride == 0)
            return jf_fail(err, JF_BAD_MODEL, "the step along axis %d is 0", axis);
        int64_t start = starts.items[i];
        to.dims[axis] = slice_length(to.dims[axis], &start, ends.items[i], stride);
        slice->first += start * slice->strides.of[axis];
        slice->strides.of[axis] *= to.dims[axis] > 1 ? stride : 0;
    }
    return jf_set_output(step, &to);
}

static jf_status slice_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const slice_params *slice = step->params;
    const jf_value *out = step->outputs[0];
    const char *from =
        (const char *)step->inputs[0]->data + slice->first * jf_type_bytes(out->type);
    jf_copy_strided(context->pool, out->type, &out->shape, from, slice->strides, out->data,
                    jf_dense_strides(&out->shape, out->shape.rank));
    return JF_OK;
}

/* Reads the axis attribute, for input 0. */
static jf_status infer_axis(jf_step *step, int *axis, jf_error *err) {
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", 0), step->inputs[0]->shape.rank,
                           axis, err));
    step->axes = 1U << *axis;
    return JF_OK;
}

static jf_status concat_infer(jf_step *step, jf_error *err) {
    int axis;
    JF_TRY(jf_require_same_type(step, 0, err));
    JF_TRY(infer_axis(step, &axis, err));
    jf_shape to = step->inputs[0]->shape;
    for (size_t i = 1; i < step->input_count; i++) {
        const jf_shape *part = &step->inputs[i]->shape;
        jf_shape fitting = to;
        fitting.dims[axis] = part->dims[axis];
        if (!jf_shape_equal(part, &fitting))
            return jf_fail(err, JF_BAD_MODEL, "cannot join %s and %s along axis %d",
                           jf_shape_format(&to).text, jf_shape_format(part).text, axis);
        to.dims[axis] += part->dims[axis];
        JF_TRY(jf_shape_check(&to, err));
    }
    return jf_set_output(step, &to);
}

/* Copies between a whole and its parts, in either direction. */
static void copy_parts(const jf_step *step, const jf_context *context, bool joining) {
    const jf_value *whole = joining ? step->outputs[0] : step->inputs[0];
    const jf_strides whole_strides = jf_dense_strides(&whole->shape, whole->shape.rank);
    char *place = whole->data;
    for (size_t i = 0; i < (joining ? step->input_count : step->output_count); i++) {
        const jf_value *part = joining ? step->inputs[i] : step->outputs[i];
        const jf_strides part_strides = jf_dense_strides(&part->shape, part->shape.rank);
        if (joining)
            jf_copy_strided(context->pool, part->type, &part->shape, part->data, part_strides,
                            place, whole_strides);
        else
            jf_copy_strided(context->pool, part->type, &part->shape, place, whole_strides,
                            part->data, part_strides);
        const jf_axis_split split = jf_split_at(&part->shape, step->axes);
        place += split.length * split.inner * jf_type_bytes(part->type);
    }
}

static jf_status concat_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    copy_parts(step, context, true);
    return JF_OK;
}

static jf_status split_infer(jf_step *step, jf_error *err) {
    int axis;
    jf_integers sizes;
    JF_TRY(infer_axis(step, &axis, err));
    JF_TRY(jf_step_integers(step, 1, "split", &sizes, err));
    const jf_value *whole = step->inputs[0];
    const int64_t parts = (int64_t)step->output_count;
    const int64_t even_size = (whole->shape.dims[axis] + parts - 1) / parts;
    int64_t left = whole->shape.dims[axis];
    bool valid = sizes.count ? sizes.count == step->output_count
                             : jf_node_integer(step->node, "num_outputs", parts) == parts;
    for (size_t i = 0; valid && i < step->output_count; i++) {
        const int64_t size = sizes.count ? sizes.items[i] : JF_MIN(even_size, left);
        valid = size >= 0 && size <= left;
        left -= valid ? size : 0;
        step->outputs[i]->type = whole->type;
        step->outputs[i]->shape = whole->shape;
        step->outputs[i]->shape.dims[axis] = size;
    }
    if (!valid || left)
        return jf_fail(err, JF_BAD_MODEL, "its %zu parts do not add up to axis %d of %s",
                       step->output_count, axis, jf_shape_format(&whole->shape).text);
    return JF_OK;
}

static jf_status split_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    copy_parts(step, context, false);
    return JF_OK;
}

static jf_status gather_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    const jf_value *indices = step->inputs[1];
    int axis;
    JF_TRY(infer_axis(step, &axis, err));
    if (indices->type != JF_INT32 && indices->type != JF_INT64)
        return jf_fail(err, JF_BAD_MODEL, "its indices are %s, not int32 or int64",
                       jf_type_name(indices->type));
    int64_t dims[2 * JF_MAX_RANK], rank = 0;
    for (int i = 0; i < from->rank; i++) {
        for (int j = 0; i == axis && j < indices->shape.rank; j++)
            dims[rank++] = indices->shape.dims[j];
        if (i != axis)
            dims[rank++] = from->dims[i];
    }
    step->outputs[0]->type = step->inputs[0]->type;
    return jf_shape_set(&step->outputs[0]->shape, rank, dims, err);
}

static int64_t index_at(const jf_value *indices, size_t i) {
    return indices->type == JF_INT64 ? ((const int64_t *)indices->data)[i]
                                     : ((const int32_t *)indices->data)[i];
}

static void gather_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *from = step->inputs[0], *indices = step->inputs[1];
    const jf_axis_split split = jf_split_at(&from->shape, step->axes);
    const size_t count = jf_value_count(indices),
                 row_bytes = split.inner * jf_type_bytes(from->type);
    for (size_t i = begin; i < end; i++) {
        const int64_t index = index_at(indices, i % count);
        const size_t row =
            i / count * split.length + (size_t)index + (index < 0 ? split.length : 0);
        memcpy((char *)step->outputs[0]->data + i * row_bytes,
               (const char *)from->data + row * row_bytes, row_bytes);
    }
}

static jf_status gather_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_value *indices = step->inputs[1];
    const jf_axis_split split = jf_split_at(&step->inputs[0]->shape, step->axes);
    const size_t count = jf_value_count(indices);
    for (size_t i = 0; i < count; i++) {
        const int64_t index = index_at(indices, i);
        if (index < -(int64_t)split.length || index >= (int64_t)split.length)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "index %" PRId64 " in \"%s\" is out of range for %zu entries", index,
                           indices->name, split.length);
    }
    jf_step_parallel(step, context, split.outer * count, split.inner, gather_rows);
    return JF_OK;
}

const jf_op jf_movement_ops[] = {
    {"Transpose", 1, 1, transpose_infer, transpose_run, transpose_prepare,
     .params_bytes = sizeof(jf_transpose_params), .takes_strings = true},
    {"Expand", 2, 2, expand_infer, expand_run, .shape_inputs = JF_INPUT(1), .takes_strings = true},
    {"Slice", 1, 5, slice_infer, slice_run, .params_bytes = sizeof(slice_params),
     .shape_inputs = ~JF_INPUT(0), .takes_strings = true},
    {"Concat", 1, JF_MANY, concat_infer, concat_run, .layout = JF_LAYOUT_ANY,
     .layout_inputs = JF_ALL_INPUTS, .takes_strings = true},
    {"Split", 1, 2, split_infer, split_run, .extra_outputs = JF_MANY, .shape_inputs = JF_INPUT(1),
     .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0), .takes_strings = true},
    {"Gather", 2, 2, gather_infer, .run = gather_run, .takes_strings = true},
    {0},
};
