/* Operators that crop a tensor and extend it beyond its borders. */
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

enum { CONSTANT, REFLECT, EDGE, WRAP };
enum { OUTSIDE = -1 };

/* No shape has a longer axis, and sums of these cannot overflow. */
static const int64_t most_padding = INT64_C(1) << 40;

typedef struct {
    int64_t cropped, kept, before; /* Elements at the start of the input, after those, and new. */
} margin;

typedef struct {
    int mode;
    int last_axis; /* The last that changes. Those after it are copied together. */
    margin margins[JF_MAX_RANK];
    jf_number old_value; /* The element that the attribute of old opsets gives. */
} pad_params;

/* The place in the input for a place in the output, along one axis. */
static int64_t source_of(int mode, margin m, int64_t place) {
    place -= m.before;
    if (place >= 0 && place < m.kept)
        return m.cropped + place;
    if (mode == CONSTANT)
        return OUTSIDE;
    if (mode == EDGE || m.kept == 1)
        return m.cropped + (place < 0 ? 0 : m.kept - 1);
    const int64_t period = mode == WRAP ? m.kept : 2 * m.kept - 2;
    place = (place % period + period) % period;
    return m.cropped + (place < m.kept ? place : period - place);
}

/* Negative amounts crop, before anything is added. */
static jf_status set_padded(jf_step *step, const int64_t *before, const int64_t *after,
                            jf_error *err) {
    pad_params *pad = step->params;
    jf_shape to = step->inputs[0]->shape;
    step->is_view = true;
    for (int axis = 0; axis < to.rank; axis++) {
        if (JF_MIN(before[axis], after[axis]) < -most_padding ||
            JF_MAX(before[axis], after[axis]) > most_padding)
            return jf_fail(err, JF_BAD_MODEL, "the padding of axis %d is too large", axis);
        const int64_t cropped = JF_MAX(-before[axis], 0);
        const int64_t kept = JF_MAX(to.dims[axis] - cropped + JF_MIN(after[axis], 0), 0);
        pad->margins[axis] = (margin){cropped, kept, JF_MAX(before[axis], 0)};
        to.dims[axis] += before[axis] + after[axis];
        if (pad->mode != CONSTANT && kept == 0 && to.dims[axis] > 0)
            return jf_fail(err, JF_BAD_MODEL, "axis %d has no elements to pad with", axis);
        if (before[axis] || after[axis]) {
            pad->last_axis = axis;
            step->is_view = false;
        }
    }
    return jf_set_output(step, &to);
}

/* The axes that an input or an attribute lists, or else all. */
static jf_status list_axes(const jf_step *step, size_t input, int *axes, size_t *count,
                           jf_error *err) {
    const int rank = step->inputs[0]->shape.rank;
    jf_integers listed;
    unsigned bits;
    JF_TRY(jf_step_integers(step, input, "axes", &listed, err));
    JF_TRY(jf_resolve_axes(listed, rank, &bits, err));
    *count = listed.items ? listed.count : (size_t)rank;
    for (size_t i = 0; i < *count; i++)
        JF_TRY(jf_resolve_axis(listed.items ? listed.items[i] : (int64_t)i, rank, &axes[i], err));
    return JF_OK;
}

static jf_status pad_infer(jf_step *step, jf_error *err) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    const jf_value *x = step->inputs[0], *value = step->inputs[2];
    pad_params *pad = step->params;
    jf_integers pads;
    int axes[JF_MAX_RANK];
    size_t count;
    JF_TRY(jf_node_choice(step->node, "mode", modes, &pad->mode, err));
    JF_TRY(jf_step_integers(step, 1, "pads", &pads, err));
    JF_TRY(list_axes(step, 3, axes, &count, err));
    if (pads.count != 2 * count)
        return jf_fail(err, JF_BAD_MODEL, "it has %zu pads for %zu axes", pads.count, count);
    if (value && pad->mode == CONSTANT && (value->type != x->type || jf_value_count(value) != 1))
        return jf_fail(err, JF_BAD_MODEL, "its value must be a single %s", jf_type_name(x->type));
    jf_numbers_store('f', &(jf_number){.real = jf_node_real(step->node, "value", 0)}, 1, x->type,
                     &pad->old_value, 0);
    int64_t before[JF_MAX_RANK] = {0}, after[JF_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        before[axes[i]] = pads.items[i];
        after[axes[i]] = pads.items[count + i];
    }
    return set_padded(step, before, after, err);
}

static jf_status center_infer(jf_step *step, jf_error *err) {
    jf_integers sizes;
    int axes[JF_MAX_RANK];
    size_t count;
    JF_TRY(jf_step_integers(step, 1, "shape", &sizes, err));
    JF_TRY(list_axes(step, 2, axes, &count, err));
    if (sizes.count != count)
        return jf_fail(err, JF_BAD_MODEL, "it has %zu sizes for %zu axes", sizes.count, count);
    int64_t before[JF_MAX_RANK] = {0}, after[JF_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        JF_TRY(jf_shape_check(&(jf_shape){1, {sizes.items[i]}}, err));
        const int64_t growth = sizes.items[i] - step->inputs[0]->shape.dims[axes[i]];
        before[axes[i]] = growth / 2;
        after[axes[i]] = growth - growth / 2;
    }
    return set_padded(step, before, after, err);
}

static jf_status tile_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_integers repeats;
    JF_TRY(jf_step_integers(step, 1, "repeats", &repeats, err));
    if (repeats.count != (size_t)from->rank)
        return jf_fail(err, JF_BAD_MODEL, "it has %zu repeats for %d axes", repeats.count,
                       from->rank);
    const int64_t before[JF_MAX_RANK] = {0};
    int64_t after[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (repeats.items[axis] < 0 ||
            __builtin_mul_overflow(repeats.items[axis] - 1, from->dims[axis], &after[axis]))
            return jf_fail(err, JF_BAD_MODEL, "axis %d cannot repeat %" PRId64 " times", axis,
                           repeats.items[axis]);
    ((pad_params *)step->params)->mode = WRAP;
    return set_padded(step, before, after, err);
}

/* A row is everything from the last axis that changes on. */
static int64_t source_row(const jf_step *step, int64_t row) {
    const pad_params *pad = step->params;
    int64_t source = 0, stride = 1;
    for (int axis = pad->last_axis - 1; axis >= 0; axis--) {
        const int64_t dim = step->outputs[0]->shape.dims[axis];
        const int64_t place = source_of(pad->mode, pad->margins[axis], row % dim);
        if (place == OUTSIDE)
            return OUTSIDE;
        source += place * stride;
        stride *= step->inputs[0]->shape.dims[axis];
        row /= dim;
    }
    return source;
}

static void pad_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const pad_params *pad = step->params;
    const jf_value *x = step->inputs[0], *out = step->outputs[0];
    const void *value = step->inputs[2]        ? step->inputs[2]->data
                        : x->type == JF_STRING ? jf_zero_of(x->type)
                                               : &pad->old_value;
    const margin m = pad->margins[pad->last_axis];
    const int64_t length = out->shape.dims[pad->last_axis];
    const size_t width = jf_type_bytes(x->type);
    const size_t inner = jf_shape_span(&x->shape, pad->last_axis + 1, x->shape.rank);
    for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
        const int64_t from_row = source_row(step, row);
        for (int64_t place = 0, run; place < length; place += run) {
            const int64_t source = from_row == OUTSIDE ? OUTSIDE : source_of(pad->mode, m, place);
            char *to = (char *)out->data + (row * length + place) * inner * width;
            if (source == OUTSIDE) {
                run = (place < m.before ? JF_MIN(m.before, length) : length) - place;
                jf_fill(value, width, run * inner, to);
                continue;
            }
            const bool goes_forward = pad->mode == WRAP || place == m.before;
            run = goes_forward ? JF_MIN(m.cropped + m.kept - source, length - place) : 1;
            const int64_t first = from_row * x->shape.dims[pad->last_axis] + source;
            memcpy(to, (const char *)x->data + first * inner * width, run * inner * width);
        }
    }
}

static jf_status pad_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_shape *shape = &step->outputs[0]->shape;
    const int last_axis = ((const pad_params *)step->params)->last_axis;
    jf_step_parallel(step, context, jf_shape_span(shape, 0, last_axis),
                     jf_shape_span(shape, last_axis, shape->rank), pad_rows);
    return JF_OK;
}

#define PADDING                                                                                    \
    pad_run, .params_bytes = sizeof(pad_params), .shape_inputs = JF_INPUT(1) | JF_INPUT(3),        \
             .takes_strings = true

const jf_op jf_pad_ops[] = {
    {"Pad", 1, 4, pad_infer, PADDING},
    {"CenterCropPad", 2, 2, center_infer, PADDING},
    {"Tile", 2, 2, tile_infer, PADDING},
    {0},
};
