/* Conv in float64, and ConvTranspose. Both keep the graph's layout, and add up a product for each
 * tap of the window. */
#include <string.h>

#include "ops/shared.h"
#include "ops/wide_product.h"
#include "ops/widen.h"
#include "ops/window.h"

enum { FORWARD, TRANSPOSED };
enum { PIXELS_PER_BLOCK = 64 };

/* For a transposed window: the input pixel that reaches this output pixel by a tap, or -1. */
static int64_t find_source(const jf_window *window, const jf_pixel *pixel, size_t tap) {
    int64_t offset = 0, stride = 1, rest = (int64_t)tap;
    for (int i = JF_WINDOW_AXES - 1; i >= 0; i--) {
        const jf_window_axis *axis = &window->axes[i];
        const int64_t at = pixel->at[i] + axis->pad_before - rest % axis->kernel * axis->dilation;
        if (at < 0 || at % axis->stride || at / axis->stride >= axis->input)
            return -1;
        offset += at / axis->stride * stride;
        stride *= axis->input;
        rest /= axis->kernel;
    }
    return offset;
}

static size_t plane_of(const jf_value *value) {
    return jf_shape_span(&value->shape, 2, value->shape.rank);
}

static size_t count_groups(const jf_step *step) {
    return (size_t)jf_node_integer(step->node, "group", 1);
}

/* Copies what one tap sees of some channels, for a block of output pixels. */
static void gather(const jf_step *step, const double *x, size_t channels, size_t first_pixel,
                   size_t pixels, size_t tap, double *patch) {
    const jf_window *window = step->params;
    const size_t plane = plane_of(step->inputs[JF_PRODUCT_A]);
    jf_pixel pixel = jf_window_pixel(window, first_pixel);
    for (size_t i = 0; i < pixels; i++, jf_window_advance(window, &pixel)) {
        const int64_t at = step->op->variant == TRANSPOSED ? find_source(window, &pixel, tap)
                                                           : jf_window_offset(window, &pixel, tap);
        for (size_t c = 0; c < channels; c++)
            patch[c * pixels + i] = at < 0 ? 0 : x[c * plane + (size_t)at];
    }
}

static void convolve_blocks(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const jf_window *window = step->params;
    const jf_value *x = step->inputs[JF_PRODUCT_A], *y = step->outputs[0];
    const double *weights = step->inputs[JF_PRODUCT_B]->data;
    const double *bias = jf_optional_data(step, JF_PRODUCT_BIAS);
    const size_t groups = count_groups(step), taps = window->taps, plane = plane_of(y);
    const size_t channels = window->channels / groups, filters = (size_t)y->shape.dims[1] / groups;
    const size_t blocks = jf_divide_up(plane, PIXELS_PER_BLOCK);
    const bool transposed = step->op->variant == TRANSPOSED;
    double *patch = jf_thread_scratch(step, job->context, thread);
    for (size_t item = begin; item < end; item++) {
        const size_t part = item / blocks, group = part % groups;
        const size_t first = item % blocks * PIXELS_PER_BLOCK;
        const size_t pixels = JF_MIN(PIXELS_PER_BLOCK, plane - first);
        double *out = (double *)y->data + part * filters * plane + first;
        for (size_t f = 0; f < filters; f++)
            for (size_t i = 0; i < pixels; i++)
                out[f * plane + i] = bias ? bias[group * filters + f] : 0;
        for (size_t tap = 0; channels && tap < taps; tap++) {
            gather(step, (const double *)x->data + part * channels * plane_of(x), channels, first,
                   pixels, tap, patch);
            const jf_wide_product product = {.rows = filters,
                                             .depth = channels,
                                             .columns = pixels,
                                             .a = weights + group * filters * channels * taps + tap,
                                             .b = patch,
                                             .c = out,
                                             .a_row_stride = transposed ? taps : channels * taps,
                                             .a_depth_stride = transposed ? filters * taps : taps,
                                             .b_depth_stride = pixels,
                                             .b_column_stride = 1,
                                             .c_stride = plane};
            jf_multiply_wide(job->context->kernels, NULL, &product);
        }
    }
}

static jf_status wide_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    (void)err;
    const jf_window *window = step->params;
    step->thread_scratch_bytes =
        window->channels / count_groups(step) * PIXELS_PER_BLOCK * sizeof(double);
    return JF_OK;
}

static jf_status wide_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_value *y = step->outputs[0];
    const size_t groups = count_groups(step);
    jf_step_parallel(
        step, context,
        (size_t)y->shape.dims[0] * groups * jf_divide_up(plane_of(y), PIXELS_PER_BLOCK),
        jf_value_count(step->inputs[JF_PRODUCT_B]) / groups * PIXELS_PER_BLOCK, convolve_blocks);
    return JF_OK;
}

const jf_op jf_op_wide_conv = {"Conv", .run = wide_run, .prepare = wide_prepare};

static jf_status transposed_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    JF_TRY(jf_require_same_type(step, 0, err));
    const jf_shape *x = &step->inputs[JF_PRODUCT_A]->shape, *w = &step->inputs[JF_PRODUCT_B]->shape;
    const int64_t groups = jf_node_integer(step->node, "group", 1);
    const jf_integers stated = jf_attribute_integers(step, "kernel_shape");
    const jf_integers kernel = {w->dims + 2, (size_t)JF_MAX(w->rank - 2, 0)};
    if (w->rank != x->rank || w->rank < 2 || groups < 1 || groups > JF_MAX(x->dims[1], 1) ||
        x->dims[1] % groups || x->dims[1] != w->dims[0] ||
        (stated.items && (stated.count != kernel.count ||
                          memcmp(stated.items, kernel.items, kernel.count * sizeof(int64_t)) != 0)))
        return jf_fail(err, JF_BAD_MODEL,
                       "weights %s do not fit the attributes and an input of shape %s",
                       jf_shape_format(w).text, jf_shape_format(x).text);
    JF_TRY(jf_require_shape(step, JF_PRODUCT_BIAS, (jf_shape){1, {w->dims[1] * groups}}, err));
    JF_TRY(jf_window_infer_transposed(step, kernel, w->dims[1] * groups, step->params, err));
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

const jf_op jf_wide_conv_ops[] = {
    {"ConvTranspose", 2, 3, transposed_infer, wide_run, wide_prepare, .variant = TRANSPOSED,
     .params_bytes = sizeof(jf_window)},
    {0},
};
