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
    return jf_set_axis(step, jf_node_integer(step->node, "axis", 0), axis, err);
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

enum { TO_DEPTH, TO_SPACE };

/* Both sides, seen as batch, channel, row, row in block, column and column in block. */
typedef struct {
    jf_shape shape;
    jf_strides in_depth;
} block_params;

static jf_status blocks_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    const int64_t side = jf_node_integer(step->node, "blocksize", 0), *dims = from->dims;
    const bool to_depth = step->op->variant == TO_DEPTH;
    int channels_first;
    JF_TRY(jf_node_choice(step->node, "mode", (const char *const[]){"DCR", "CRD", NULL},
                          &channels_first, err));
    if (from->rank != 4 || side < 1 || side > 1 << 10 ||
        (to_depth ? dims[2] % side || dims[3] % side : dims[1] % (side * side)))
        return jf_fail(err, JF_BAD_MODEL, "%s does not divide into blocks of side %" PRId64,
                       jf_shape_format(from).text, side);
    const int64_t channels = to_depth ? dims[1] : dims[1] / (side * side);
    const int64_t rows = to_depth ? dims[2] / side : dims[2];
    const int64_t columns = to_depth ? dims[3] / side : dims[3];
    block_params *blocks = step->params;
    blocks->shape = (jf_shape){6, {dims[0], channels, rows, side, columns, side}};
    JF_TRY(jf_shape_check(&blocks->shape, err));
    const int64_t plane = rows * columns, in_block = channels_first ? plane : channels * plane;
    blocks->in_depth =
        (jf_strides){{channels * side * side * plane, channels_first ? side * side * plane : plane,
                      columns, side * in_block, 1, in_block}};
    return jf_set_output(
        step, to_depth ? &(jf_shape){4, {dims[0], channels * side * side, rows, columns}}
                       : &(jf_shape){4, {dims[0], channels, rows * side, columns * side}});
}

static jf_status blocks_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const block_params *blocks = step->params;
    const jf_strides in_space = jf_dense_strides(&blocks->shape, blocks->shape.rank);
    const bool to_depth = step->op->variant == TO_DEPTH;
    jf_copy_strided(context->pool, step->inputs[0]->type, &blocks->shape, step->inputs[0]->data,
                    to_depth ? in_space : blocks->in_depth, step->outputs[0]->data,
                    to_depth ? blocks->in_depth : in_space);
    return JF_OK;
}

static jf_status reverse_infer(jf_step *step, jf_error *err) {
    const jf_shape *shape = &step->inputs[0]->shape, *lengths = &step->inputs[1]->shape;
    const int64_t time_axis = jf_node_integer(step->node, "time_axis", 0);
    if ((time_axis != 0 && time_axis != 1) ||
        jf_node_integer(step->node, "batch_axis", 1) != 1 - time_axis)
        return jf_fail(err, JF_BAD_MODEL, "of time_axis and batch_axis, one must be 0 and one 1");
    JF_TRY(jf_require_indices(step->inputs[1], err));
    if (shape->rank < 2 || lengths->rank != 1 || lengths->dims[0] != shape->dims[1 - time_axis])
        return jf_fail(err, JF_BAD_MODEL, "lengths %s do not fit the sequences %s",
                       jf_shape_format(lengths).text, jf_shape_format(shape).text);
    step->axes = 1U << time_axis;
    return jf_set_output(step, shape);
}

static jf_status reverse_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    const jf_value *x = step->inputs[0];
    const int time_axis = jf_has_axis(step->axes, 1);
    const int64_t times = x->shape.dims[time_axis], batches = x->shape.dims[1 - time_axis];
    const size_t bytes = jf_shape_span(&x->shape, 2, x->shape.rank) * jf_type_bytes(x->type);
    const size_t time_bytes = bytes * (time_axis ? 1 : batches);
    const size_t batch_bytes = bytes * (time_axis ? times : 1);
    for (int64_t batch = 0; batch < batches; batch++) {
        const int64_t length = jf_index_at(step->inputs[1], (size_t)batch);
        if (length < 0 || length > times)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "a length is %" PRId64 ", but must be from 0 to %" PRId64, length,
                           times);
        const char *from = (const char *)x->data + batch * batch_bytes;
        char *to = (char *)step->outputs[0]->data + batch * batch_bytes;
        for (int64_t t = 0; t < times; t++)
            memcpy(to + t * time_bytes, from + (t < length ? length - 1 - t : t) * time_bytes,
                   bytes);
    }
    return JF_OK;
}

static jf_status triangle_infer(jf_step *step, jf_error *err) {
    const jf_value *k = step->inputs[1];
    if (step->inputs[0]->shape.rank < 2)
        return jf_fail(err, JF_BAD_MODEL, "the rank is %d, but must be at least 2",
                       step->inputs[0]->shape.rank);
    if (k && (jf_require_indices(k, NULL) != JF_OK || jf_value_count(k) != 1))
        return jf_fail(err, JF_BAD_MODEL, "k must be a single integer");
    return jf_set_output(step, &step->inputs[0]->shape);
}

static jf_status triangle_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *x = step->inputs[0];
    const int64_t rows = x->shape.dims[x->shape.rank - 2];
    const int64_t columns = x->shape.dims[x->shape.rank - 1];
    const int64_t given = step->inputs[1] ? jf_index_at(step->inputs[1], 0) : 0;
    const int64_t diagonal = JF_MAX(-rows, JF_MIN(given, columns));
    const bool upper = jf_node_integer(step->node, "upper", 1);
    const size_t width = jf_type_bytes(x->type);
    char *out = memcpy(step->outputs[0]->data, x->data, jf_value_bytes(x));
    for (int64_t row = 0; row < (int64_t)jf_value_count(x) / columns; row++) {
        const int64_t border = JF_MAX(0, JF_MIN(row % rows + diagonal + !upper, columns));
        jf_fill(jf_zero_of(x->type), width, (size_t)(upper ? border : columns - border),
                out + (row * columns + (upper ? 0 : border)) * width);
    }
    return JF_OK;
}

#define BLOCKS(direction)                                                                          \
    1, 1, blocks_infer, blocks_run, .params_bytes = sizeof(block_params), .variant = (direction),  \
                                    .takes_strings = true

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
    {"SpaceToDepth", BLOCKS(TO_DEPTH)},
    {"DepthToSpace", BLOCKS(TO_SPACE)},
    {"ReverseSequence", 2, 2, reverse_infer, reverse_run, .takes_strings = true},
    {"Trilu", 1, 2, triangle_infer, triangle_run, .takes_strings = true},
    {0},
};
