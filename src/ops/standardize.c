/* The normalisations other than layer and batch, and the float64 forms of them all. Each rescales
 * rows, where a row is the elements along step->axes. */
#include <math.h>

#include "ops/shared.h"
#include "ops/widen.h"

enum { SOFTMAX, LOG_SOFTMAX, LAYER, RMS, INSTANCE, GROUP, MEAN_VARIANCE, LP, LRN };
enum { X, SCALE, SHIFT };

/* The shape in which step->axes count. */
static jf_shape row_shape(const jf_step *step) {
    const jf_shape *x = &step->inputs[X]->shape;
    if (step->op->variant != GROUP)
        return *x;
    const int64_t groups = jf_node_integer(step->node, "num_groups", 0);
    return (jf_shape){3, {x->dims[0], groups, (int64_t)jf_shape_span(x, 1, x->rank) / groups}};
}

/* Where the elements start that have this place among the chosen axes. */
static size_t offset_along(const jf_shape *shape, unsigned axes, size_t place) {
    size_t offset = 0, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0 && place; axis--) {
        const size_t dim = (size_t)shape->dims[axis];
        if (jf_has_axis(axes, axis)) {
            offset += place % dim * stride;
            place /= dim;
        }
        stride *= dim;
    }
    return offset;
}

static void soften(bool takes_log, size_t count, double *row) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, row[i]);
    for (size_t i = 0; i < count; i++) {
        const double power = exp(row[i] - largest);
        row[i] = takes_log ? row[i] - largest : power;
        sum += power;
    }
    const double log_sum = log(sum);
    for (size_t i = 0; i < count; i++)
        row[i] = takes_log ? row[i] - log_sum : row[i] / sum;
}

static void divide_by_norm(bool squares, size_t count, double *row) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += squares ? row[i] * row[i] : fabs(row[i]);
    const double norm = squares ? sqrt(sum) : sum;
    for (size_t i = 0; norm != 0 && i < count; i++)
        row[i] /= norm;
}

/* There is room for a second row after the first. */
static void divide_by_neighbours(const jf_node *node, size_t count, double *row) {
    const size_t size = (size_t)jf_node_integer(node, "size", 0), before = (size - 1) / 2;
    const double alpha = jf_node_real(node, "alpha", 1e-4F), bias = jf_node_real(node, "bias", 1);
    const double beta = jf_node_real(node, "beta", 0.75F);
    double *squares = row + count;
    for (size_t i = 0; i < count; i++)
        squares[i] = row[i] * row[i];
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t j = i - JF_MIN(i, before); j < JF_MIN(count, i + size - before); j++)
            sum += squares[j];
        row[i] /= pow(bias + alpha / (double)size * sum, beta);
    }
}

static void standardize(const jf_step *step, size_t index, size_t count, double *row) {
    double mean = 0, variance = 0;
    for (size_t i = 0; step->op->variant != RMS && i < count; i++)
        mean += row[i];
    mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        variance += (row[i] - mean) * (row[i] - mean);
    variance /= (double)count;
    const double inverse = step->op->variant == MEAN_VARIANCE
                               ? 1 / (sqrt(variance) + jf_node_real(step->node, "epsilon", 1e-9F))
                               : 1 / sqrt(variance + jf_node_real(step->node, "epsilon", 1e-5F));
    for (size_t i = 0; i < count; i++)
        row[i] = (row[i] - mean) * inverse;
    for (size_t i = 1; i < step->output_count; i++)
        ((double *)step->outputs[i]->data)[index] = i == 1 ? mean : inverse;
}

static void rescale_wide_rows(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const jf_shape shape = row_shape(step);
    const size_t count = jf_split_at(&shape, step->axes).length;
    const size_t *offsets = (const size_t *)job->context->scratch;
    const int kind = step->op->variant;
    const double *x = step->inputs[X]->data;
    double *row = jf_thread_scratch(step, job->context, thread), *y = step->outputs[0]->data;
    for (size_t index = begin; index < end; index++) {
        const size_t first = offset_along(&shape, ~step->axes, index);
        for (size_t i = 0; i < count; i++)
            row[i] = x[first + offsets[i]];
        if (kind == SOFTMAX || kind == LOG_SOFTMAX)
            soften(kind == LOG_SOFTMAX, count, row);
        else if (kind == LP)
            divide_by_norm(jf_node_integer(step->node, "p", 2) == 2, count, row);
        else if (kind == LRN)
            divide_by_neighbours(step->node, count, row);
        else
            standardize(step, index, count, row);
        for (size_t i = 0; i < count; i++)
            y[first + offsets[i]] = row[i];
    }
}

/* Only for RMS, INSTANCE and GROUP, whose rows are dense. */
static void rescale_float_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    const jf_step *step = job->step;
    const jf_kernels *kernels = job->context->kernels;
    const jf_shape shape = row_shape(step);
    const size_t count = jf_split_at(&shape, step->axes).length;
    const float epsilon = jf_node_real(step->node, "epsilon", 1e-5F);
    for (size_t index = begin; index < end; index++) {
        const float *x = jf_input_floats(step, X) + index * count;
        float *y = (float *)step->outputs[0]->data + index * count, moments[2];
        if (step->op->variant != RMS) {
            kernels->normalize(count, x, NULL, NULL, epsilon, y, moments);
            continue;
        }
        kernels->binary(JF_BINARY_MUL, count, x, 1, x, 1, y);
        const float inverse = 1 / sqrtf(kernels->sum(count, y) / (float)count + epsilon);
        kernels->binary(JF_BINARY_MUL, count, x, 1, &inverse, 0, y);
    }
}

static void scale_and_shift(const jf_step *step, const jf_context *context) {
    for (size_t i = SCALE; i <= SHIFT && jf_value_count(step->outputs[0]); i++) {
        if (!step->inputs[i])
            continue;
        jf_value y = *step->outputs[0], operand = *step->inputs[i];
        if (step->op->variant == INSTANCE || step->op->variant == GROUP) {
            const int64_t images = y.shape.dims[0], parts = operand.shape.dims[0];
            y.shape = (jf_shape){3, {images, parts, (int64_t)jf_value_count(&y) / images / parts}};
            operand.shape = (jf_shape){2, {parts, 1}};
        }
        jf_combine(context, i == SCALE ? JF_MULTIPLY : JF_ADD, &y, &operand, &y);
    }
}

static jf_status rescale_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    (void)err;
    const jf_shape shape = row_shape(step);
    const size_t count =
        step->inputs[X]->type == JF_FLOAT64 ? jf_split_at(&shape, step->axes).length : 0;
    step->scratch_bytes = count * sizeof(size_t);
    step->thread_scratch_bytes = (step->op->variant == LRN ? 2 : 1) * count * sizeof(double);
    return JF_OK;
}

static jf_status rescale_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_shape shape = row_shape(step);
    const jf_axis_split split = jf_split_at(&shape, step->axes);
    const bool is_wide = step->inputs[X]->type == JF_FLOAT64;
    for (size_t i = 0; is_wide && i < split.length; i++)
        ((size_t *)context->scratch)[i] = offset_along(&shape, step->axes, i);
    jf_step_parallel(step, context, split.outer * split.inner, split.length,
                     is_wide ? rescale_wide_rows : rescale_float_rows);
    scale_and_shift(step, context);
    return JF_OK;
}

#define RESCALING(kind) .run = rescale_run, .prepare = rescale_prepare, .variant = (kind)

const jf_op jf_op_wide_softmax = {"Softmax", RESCALING(SOFTMAX)};
const jf_op jf_op_wide_log_softmax = {"LogSoftmax", RESCALING(LOG_SOFTMAX)};
const jf_op jf_op_wide_layer_norm = {"LayerNormalization", RESCALING(LAYER)};

static jf_status axis_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_shape *x = &step->inputs[X]->shape;
    int axis;
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", -1), x->rank, &axis, err));
    jf_set_output(step, x);
    if (step->op->variant == LP) {
        const int64_t p = jf_node_integer(step->node, "p", 2);
        if (p != 1 && p != 2)
            return jf_fail(err, JF_BAD_MODEL, "p is %" PRId64 ", but must be 1 or 2", p);
        step->axes = 1U << axis;
        return jf_widen(step, step->op, JF_FLOAT64, err);
    }
    if (!jf_broadcasts_to(&step->inputs[SCALE]->shape, x))
        return jf_fail(err, JF_BAD_MODEL, "shape %s does not broadcast to %s",
                       jf_shape_format(&step->inputs[SCALE]->shape).text, jf_shape_format(x).text);
    step->axes = jf_axes_from(axis, x->rank);
    step->outputs[0]->type = step->inputs[SCALE]->type;
    return step->outputs[0]->type == JF_FLOAT64 ? jf_widen(step, step->op, JF_FLOAT64, err)
                                                : jf_widen_floats(step, step->op, err);
}

static jf_status channel_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_shape *x = &step->inputs[X]->shape;
    if (x->rank < 2)
        return jf_fail(err, JF_BAD_MODEL, "shape %s has no channels", jf_shape_format(x).text);
    jf_set_output(step, x);
    if (step->op->variant == LRN) {
        if (jf_node_integer(step->node, "size", 0) < 1)
            return jf_fail(err, JF_BAD_MODEL, "size must be at least 1");
        step->axes = 1U << 1;
        return jf_widen(step, step->op, JF_FLOAT64, err);
    }
    int64_t parts = x->dims[1];
    step->axes = jf_axes_from(2, x->rank);
    if (step->op->variant == GROUP) {
        const int64_t groups = jf_node_integer(step->node, "num_groups", 0);
        if (groups < 1 || parts % groups)
            return jf_fail(err, JF_BAD_MODEL, "%" PRId64 " channels do not make %" PRId64 " groups",
                           parts, groups);
        /* Before opset 21, the scale and the shift are for each group. */
        parts = step->opset < 21 ? groups : parts;
        step->axes = 1U << 2;
    }
    for (size_t i = SCALE; i <= SHIFT; i++)
        JF_TRY(jf_require_shape(step, i, (jf_shape){1, {parts}}, err));
    return jf_widen_floats(step, step->op, err);
}

static jf_status mean_variance_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_shape *x = &step->inputs[X]->shape;
    static const int64_t all_but_channels[] = {0, 2, 3};
    const jf_integers axes = jf_attribute_integers(step, "axes");
    JF_TRY(jf_resolve_axes(axes.items ? axes : (jf_integers){all_but_channels, 3}, x->rank,
                           &step->axes, err));
    if (!step->axes)
        step->axes = jf_axes_from(0, x->rank);
    jf_set_output(step, x);
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

const jf_op jf_standardize_ops[] = {
    {"RMSNormalization", 2, 2, axis_infer, RESCALING(RMS)},
    {"LpNormalization", 1, 1, axis_infer, RESCALING(LP)},
    {"InstanceNormalization", 3, 3, channel_infer, RESCALING(INSTANCE)},
    {"GroupNormalization", 3, 3, channel_infer, RESCALING(GROUP)},
    {"LRN", 1, 1, channel_infer, RESCALING(LRN)},
    {"MeanVarianceNormalization", 1, 1, mean_variance_infer, RESCALING(MEAN_VARIANCE)},
    {0},
};
