/* Softmax, and layer and batch normalisation. */
#include <math.h>

#include "ops/shared.h"
#include "ops/widen.h"

enum { SOFTMAX, LOG_SOFTMAX };
enum { X, SCALE, SHIFT, MEAN, VARIANCE };

static jf_status softmax_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_shape *shape = &step->inputs[X]->shape;
    /* Before opset 13, all the axes from the given one on count as one. */
    const bool flattens = step->opset < 13;
    int axis;
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", flattens ? 1 : -1), shape->rank,
                           &axis, err));
    step->axes = flattens ? jf_axes_from(axis, shape->rank) : 1U << axis;
    const jf_axis_split split = jf_split_at(shape, step->axes);
    step->thread_scratch_bytes = split.inner > 1 ? split.length * sizeof(float) : 0;
    step->overwritable = JF_INPUT(X);
    jf_set_output(step, shape);
    return jf_widen_floats(
        step, step->op->variant == SOFTMAX ? &jf_op_wide_softmax : &jf_op_wide_log_softmax, err);
}

static void softmax_rows(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    void (*kernel)(size_t, const float *, float *) = step->op->variant == SOFTMAX
                                                         ? job->context->kernels->softmax
                                                         : job->context->kernels->log_softmax;
    for (size_t row = begin; row < end; row++) {
        const size_t first = jf_lane_start(split, row);
        const float *x = jf_input_floats(step, X) + first;
        float *out = (float *)step->outputs[0]->data + first;
        if (split.inner == 1) {
            kernel(split.length, x, out);
            continue;
        }
        float *gathered = jf_thread_scratch(step, job->context, thread);
        for (size_t i = 0; i < split.length; i++)
            gathered[i] = x[i * split.inner];
        kernel(split.length, gathered, gathered);
        for (size_t i = 0; i < split.length; i++)
            out[i * split.inner] = gathered[i];
    }
}

static jf_status softmax_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    jf_step_parallel(step, context, split.outer * split.inner, split.length, softmax_rows);
    return JF_OK;
}

static jf_status layer_norm_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    if (jf_node_integer(step->node, "stash_type", JF_FLOAT32) != JF_FLOAT32)
        return jf_fail(err, JF_UNSUPPORTED, "a stash_type other than float32 is not supported");
    const jf_shape *shape = &step->inputs[X]->shape;
    int axis;
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", -1), shape->rank, &axis, err));
    step->axes = jf_axes_from(axis, shape->rank);
    ((jf_layer_norm_params *)step->params)->epsilon = jf_node_real(step->node, "epsilon", 1e-5F);
    for (size_t i = SCALE; i <= SHIFT; i++)
        if (step->inputs[i] && !jf_broadcasts_to(&step->inputs[i]->shape, shape))
            return jf_fail(err, JF_BAD_MODEL, "shape %s does not broadcast to %s",
                           jf_shape_format(&step->inputs[i]->shape).text,
                           jf_shape_format(shape).text);
    for (size_t i = 1; i < step->output_count; i++) {
        step->outputs[i]->type = JF_FLOAT32;
        step->outputs[i]->shape = *shape;
        for (int reduced = axis; reduced < shape->rank; reduced++)
            step->outputs[i]->shape.dims[reduced] = 1;
    }
    step->overwritable = JF_INPUT(X);
    jf_set_output(step, shape);
    return jf_widen_floats(step, &jf_op_wide_layer_norm, err);
}

/* Whether the scale and the shift are the same for each row, as the kernel needs. */
static bool has_row_affine(const jf_step *step) {
    for (size_t i = SCALE; i <= SHIFT; i++)
        if (step->inputs[i] && !jf_spans_axes(step->inputs[i], &step->inputs[X]->shape, step->axes))
            return false;
    return true;
}

static void layer_norm_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    const jf_step *step = job->step;
    const size_t length = jf_split_at(&step->inputs[X]->shape, step->axes).length;
    const bool affine = has_row_affine(step);
    for (size_t row = begin; row < end; row++) {
        float moments[2];
        job->context->kernels->normalize(length, jf_input_floats(step, X) + row * length,
                                         affine ? jf_input_floats(step, SCALE) : NULL,
                                         affine ? jf_input_floats(step, SHIFT) : NULL,
                                         ((const jf_layer_norm_params *)step->params)->epsilon,
                                         (float *)step->outputs[0]->data + row * length, moments);
        for (size_t i = 0; i < 2 && i + 1 < step->output_count; i++)
            ((float *)step->outputs[i + 1]->data)[row] = moments[i];
    }
}

static jf_status layer_norm_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    jf_step_parallel(step, context, split.outer, split.length, layer_norm_rows);
    for (size_t i = SCALE; i <= SHIFT && !has_row_affine(step); i++)
        if (step->inputs[i])
            jf_combine(context, i == SCALE ? JF_MULTIPLY : JF_ADD, step->outputs[0],
                       step->inputs[i], step->outputs[0]);
    return JF_OK;
}

/* An item is one channel at one outer position. */
static void wide_batch_norm_items(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    const double epsilon = jf_node_real(step->node, "epsilon", 1e-5F);
    const double *x = step->inputs[X]->data, *gain = step->inputs[SCALE]->data;
    const double *bias = step->inputs[SHIFT]->data, *mean = step->inputs[MEAN]->data;
    const double *variance = step->inputs[VARIANCE]->data;
    for (size_t item = begin; item < end; item++) {
        const size_t c = item % split.length;
        const double scale = gain[c] / sqrt(variance[c] + epsilon);
        for (size_t i = item * split.inner; i < (item + 1) * split.inner; i++)
            ((double *)step->outputs[0]->data)[i] = (x[i] - mean[c]) * scale + bias[c];
    }
}

static jf_status wide_batch_norm_run(const jf_step *step, const jf_context *context,
                                     jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    jf_step_parallel(step, context, split.outer * split.length, split.inner, wide_batch_norm_items);
    return JF_OK;
}

static const jf_op wide_batch_norm = {"BatchNormalization", .run = wide_batch_norm_run};

static jf_status batch_norm_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    if (jf_node_integer(step->node, "training_mode", 0) || step->node->output_count > 1)
        return jf_fail(err, JF_UNSUPPORTED, "training mode is not supported");
    const jf_shape *shape = &step->inputs[X]->shape;
    const jf_shape channels = {1, {shape->rank > 1 ? shape->dims[1] : 1}};
    for (size_t i = SCALE; i <= VARIANCE; i++)
        if (!jf_shape_equal(&step->inputs[i]->shape, &channels))
            return jf_fail(err, JF_BAD_MODEL, "\"%s\" has shape %s, but the input is %s",
                           step->inputs[i]->name, jf_shape_format(&step->inputs[i]->shape).text,
                           jf_shape_format(shape).text);
    step->axes = shape->rank > 1 ? 1U << 1 : 0;
    step->scratch_bytes = 2 * jf_value_count(step->inputs[SCALE]) * sizeof(float);
    step->overwritable = JF_INPUT(X);
    jf_set_output(step, shape);
    return jf_widen_floats(step, &wide_batch_norm, err);
}

void jf_batch_norm_affine(const jf_step *step, float *scale, float *shift) {
    const float epsilon = jf_node_real(step->node, "epsilon", 1e-5F);
    const float *gain = step->inputs[SCALE]->data, *bias = step->inputs[SHIFT]->data;
    const float *mean = step->inputs[MEAN]->data, *variance = step->inputs[VARIANCE]->data;
    for (int64_t c = 0; c < step->inputs[SCALE]->shape.dims[0]; c++) {
        scale[c] = gain[c] / sqrtf(variance[c] + epsilon);
        shift[c] = bias[c] - mean[c] * scale[c];
    }
}

/* An item is all the channels at one outer position. */
static void batch_norm_items(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    const jf_kernels *kernels = job->context->kernels;
    const jf_axis_split split = jf_split_at(&job->step->inputs[X]->shape, job->step->axes);
    const float *scale = (const float *)job->context->scratch, *shift = scale + split.length;
    for (size_t item = begin; item < end; item++) {
        const float *x = jf_input_floats(job->step, X) + item * split.length * split.inner;
        float *out = (float *)job->step->outputs[0]->data + item * split.length * split.inner;
        if (split.inner == 1)
            kernels->scale_shift(split.length, x, scale, shift, out);
        for (size_t c = 0; split.inner > 1 && c < split.length; c++)
            kernels->unary((jf_unary){JF_UNARY_AFFINE, scale[c], shift[c]}, split.inner,
                           x + c * split.inner, out + c * split.inner);
    }
}

static jf_status batch_norm_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[X]->shape, step->axes);
    float *scale = (float *)context->scratch;
    jf_batch_norm_affine(step, scale, scale + split.length);
    jf_step_parallel(step, context, split.outer, split.length * split.inner, batch_norm_items);
    return JF_OK;
}

const jf_op jf_normalize_ops[] = {
    {"Softmax", 1, 1, softmax_infer, softmax_run, .variant = SOFTMAX},
    {"LogSoftmax", 1, 1, softmax_infer, softmax_run, .variant = LOG_SOFTMAX},
    {"LayerNormalization", 2, 3, layer_norm_infer, layer_norm_run, .extra_outputs = 2,
     .params_bytes = sizeof(jf_layer_norm_params)},
    {"BatchNormalization", 5, 5, batch_norm_infer, batch_norm_run, .layout = JF_LAYOUT_ANY,
     .layout_inputs = JF_INPUT(X)},
    {0},
};
