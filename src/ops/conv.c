/* Conv, as a product whose rows are output pixels and whose segments are the taps of the window. */
#include <string.h>

#include "ops/narrow.h"
#include "ops/shared.h"
#include "ops/widen.h"
#include "ops/winograd.h"

/* With fewer channels than this, as in a colour image, a tap is too short to be a segment. */
enum { FEWEST_CHANNELS_PER_SEGMENT = 16 };

typedef struct {
    jf_window window;
    size_t groups, filters;
    bool depthwise;
    jf_product product;
    jf_matrices weights;
    size_t panel_width;
    const float *packed, *zeros;
    const jf_narrowing *narrowing; /* Or NULL. With one, the window counts channels in words. */
    const float *folded_bias;      /* With the batch normalisation in it, if there is one. */
} conv_params;

static jf_status conv_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    JF_TRY(jf_require_same_type(step, 0, err));
    conv_params *conv = step->params;
    const jf_shape *x = &step->inputs[JF_PRODUCT_A]->shape, *w = &step->inputs[JF_PRODUCT_B]->shape;
    const int64_t groups = jf_node_integer(step->node, "group", 1);
    const jf_integers stated = jf_attribute_integers(step, "kernel_shape");
    const jf_integers kernel = {w->dims + 2, (size_t)JF_MAX(w->rank - 2, 0)};
    if (w->rank != x->rank || w->rank < 2 || groups < 1 || x->dims[1] % groups ||
        w->dims[0] % groups || x->dims[1] / groups != w->dims[1])
        return jf_fail(err, JF_BAD_MODEL,
                       "weights %s in %" PRId64 " groups do not fit an input of shape %s",
                       jf_shape_format(w).text, groups, jf_shape_format(x).text);
    if (stated.items && (stated.count != kernel.count ||
                         memcmp(stated.items, kernel.items, kernel.count * sizeof(int64_t)) != 0))
        return jf_fail(err, JF_BAD_MODEL, "kernel_shape differs from the weights, %s",
                       jf_shape_format(w).text);
    const jf_value *bias = step->inputs[JF_PRODUCT_BIAS];
    if (bias && !jf_shape_equal(&bias->shape, &(jf_shape){1, {w->dims[0]}}))
        return jf_fail(err, JF_BAD_MODEL, "the bias has shape %s, but the weights %s",
                       jf_shape_format(&bias->shape).text, jf_shape_format(w).text);
    conv->groups = (size_t)groups;
    conv->filters = (size_t)w->dims[0];
    conv->depthwise = groups > 1 && groups == x->dims[1] && groups == w->dims[0];
    step->axes = 1U << 1;
    step->takes_addend = true;
    JF_TRY(jf_window_infer(step, kernel, w->dims[0], &conv->window, err));
    return jf_widen_floats(step, &jf_op_wide_conv, err);
}

/* Fills every stride-th place of the table for a pixel. Those of the pixel before it, if there are
 * any, can usually just slide along the row. They may be the table itself. */
static void find_taps(const jf_window *window, const jf_pixel *pixel, const float *x,
                      const float *padding, const float *const *before, const float **table,
                      size_t stride) {
    const jf_window_axis *across = &window->axes[JF_WINDOW_COLUMNS];
    const int64_t at = pixel->at[JF_WINDOW_COLUMNS];
    if (!before || at == 0 || jf_window_reach(across, at - 1, 0) < 0 ||
        jf_window_reach(across, at, across->kernel - 1) >= across->input) {
        jf_window_taps(window, pixel, x, padding, table, stride);
        return;
    }
    const size_t step = (size_t)across->stride * window->channels;
    for (size_t i = 0; i < window->taps * stride; i += stride)
        table[i] = before[i] == padding ? padding : before[i] + step;
}

static void locate_taps(const jf_job *job, jf_product_rows *block) {
    const conv_params *conv = job->step->params;
    const float *x = block->data->a + block->batch * conv->product.depth;
    block->matrix = block->batch;
    block->c_offset = block->bias_offset = block->batch * conv->product.columns;
    jf_pixel pixel = jf_window_pixel(&conv->window, block->first_row);
    for (size_t r = 0; r < block->rows; r++, jf_window_advance(&conv->window, &pixel))
        find_taps(&conv->window, &pixel, x,
                  block->data->padding + (size_t)pixel.image * block->data->padding_stride,
                  r ? block->table + r - 1 : NULL, block->table + r, block->rows);
}

/* Makes each row of the window one segment. Rows that cross the left or the right edge are not in
 * memory as such, so they are assembled. */
static void locate_tap_rows(const jf_job *job, jf_product_rows *block) {
    const conv_params *conv = job->step->params;
    const jf_window_axis across = conv->window.axes[JF_WINDOW_COLUMNS];
    const size_t channels = conv->window.channels, depth = conv->product.depth;
    /* A window of one tap for each row, at the first column of the input. */
    jf_window starts = conv->window;
    starts.axes[JF_WINDOW_COLUMNS] = (jf_window_axis){.input = across.input, .kernel = 1};
    float *patch = block->patches;
    jf_pixel pixel = jf_window_pixel(&conv->window, block->first_row);
    for (size_t r = 0; r < block->rows; r++, jf_window_advance(&conv->window, &pixel)) {
        jf_window_taps(&starts, &pixel, jf_input_floats(job->step, JF_PRODUCT_A), conv->zeros,
                       block->table + r, block->rows);
        const int64_t x = jf_window_reach(&across, pixel.at[JF_WINDOW_COLUMNS], 0);
        const int64_t first = JF_MAX(x, 0), end = JF_MIN(x + across.kernel, across.input);
        for (size_t segment = 0; segment < conv->product.segments; segment++) {
            const float **start = &block->table[segment * block->rows + r];
            if (*start == conv->zeros || end <= first) {
                *start = conv->zeros;
            } else if (end - first == across.kernel) {
                *start += first * channels;
            } else {
                memset(patch, 0, depth * sizeof *patch);
                memcpy(patch + (first - x) * channels, *start + first * channels,
                       (size_t)(end - first) * channels * sizeof *patch);
                *start = patch;
                patch += depth;
            }
        }
    }
}

static jf_status fold_batch_norm(jf_step *step, jf_error *err) {
    conv_params *conv = step->params;
    float *scales = jf_arena_alloc(step->arena, 2 * conv->filters, sizeof *scales);
    if (!scales)
        return jf_fail_memory(err);
    float *shifts = scales + conv->filters;
    jf_batch_norm_affine(step->batch_norm, scales, shifts);
    const float *bias = jf_input_floats(step, JF_PRODUCT_BIAS);
    for (size_t i = 0; bias && i < conv->filters; i++)
        shifts[i] += bias[i] * scales[i];
    conv->weights.column_scales = scales;
    conv->folded_bias = shifts;
    return JF_OK;
}

static void describe_product(conv_params *conv) {
    conv->product = (jf_product){.batches = conv->groups,
                                 .rows = conv->window.pixels,
                                 .columns = conv->weights.columns,
                                 .segments = conv->window.taps,
                                 .depth = conv->weights.depth,
                                 .c_stride = conv->filters,
                                 .has_padding = true,
                                 .scale = 1,
                                 .locate = locate_taps};
}

static jf_status prepare_narrow(jf_step *step, const jf_context *context, jf_error *err) {
    conv_params *conv = step->params;
    const size_t images = (size_t)step->outputs[0]->shape.dims[0];
    step->overwritable = JF_INPUT(JF_PRODUCT_ADDEND);
    describe_product(conv);
    JF_TRY(jf_narrow_prepare(step, context, &conv->weights, images, &conv->product,
                             &conv->narrowing, err));
    conv->window.channels = conv->groups * conv->product.depth;
    return JF_OK;
}

static void prepare_product(jf_step *step, const jf_context *context) {
    conv_params *conv = step->params;
    const jf_window *window = &conv->window;
    jf_product *product = &conv->product;
    describe_product(conv);
    const jf_window_axis *across = &window->axes[JF_WINDOW_COLUMNS];
    if (conv->groups == 1 && window->channels < FEWEST_CHANNELS_PER_SEGMENT && across->kernel > 1 &&
        across->dilation == 1) {
        product->segments /= (size_t)across->kernel;
        product->depth *= (size_t)across->kernel;
        product->patch_floats = product->segments * product->depth;
        product->locate = locate_tap_rows;
    }
    jf_product_prepare(product, step, context);
}

static bool wants_winograd(const jf_step *step) {
    const conv_params *conv = step->params;
    if (step->wanted.kernel == JF_KERNEL_AUTO)
        return jf_winograd_pays(&conv->window, conv->filters);
    return step->wanted.kernel == JF_KERNEL_WINOGRAD && jf_winograd_fits(&conv->window) &&
           conv->window.axes[0].output == 1 &&
           JF_MIN(conv->window.channels, conv->filters) >= FEWEST_CHANNELS_PER_SEGMENT;
}

static jf_status conv_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    conv_params *conv = step->params;
    const size_t taps = conv->window.taps, depth = conv->window.channels / conv->groups;
    conv->depthwise &= step->inputs[JF_PRODUCT_A]->type == JF_FLOAT32;
    /* Depthwise weights are one panel as wide as all the filters, with a row for each tap. */
    const size_t matrices = conv->depthwise ? 1 : conv->groups, columns = conv->filters / matrices;
    conv->panel_width = conv->depthwise ? columns : context->kernels->fp32.panel_width;
    conv->weights = (jf_matrices){.data = jf_input_floats(step, JF_PRODUCT_B),
                                  .count = matrices,
                                  .segments = taps,
                                  .depth = depth,
                                  .columns = columns,
                                  .matrix_stride = columns * depth * taps,
                                  .segment_stride = 1,
                                  .depth_stride = taps,
                                  .column_stride = depth * taps};
    if (step->batch_norm)
        JF_TRY(fold_batch_norm(step, err));
    const jf_multiplier *narrow = jf_narrow_choose(step, context, &conv->weights);
    /* Another size of image may want the other arrangement, and weights that have been scaled or
     * rounded cannot be restored. */
    jf_value *weights = step->inputs[JF_PRODUCT_B];
    const bool may_transform = jf_winograd_takes(narrow) && jf_winograd_fits(&conv->window);
    weights->is_disposable &= !(may_transform && (step->batch_norm || narrow));
    step->is_winograd = may_transform && conv->groups == 1 &&
                        weights->known == JF_KNOWN_PER_SESSION && wants_winograd(step);
    if (step->is_winograd)
        return jf_winograd_prepare(step, context, &conv->window, &conv->weights, conv->folded_bias,
                                   err);
    if (narrow)
        return prepare_narrow(step, context, err);
    if (conv->depthwise) {
        step->thread_scratch_bytes = taps * sizeof(const float *);
    } else {
        step->overwritable = JF_INPUT(JF_PRODUCT_ADDEND);
        prepare_product(step, context);
    }
    conv->zeros = jf_arena_alloc(step->arena, JF_MAX(conv->window.channels, conv->product.depth),
                                 sizeof(float));
    if (!conv->zeros)
        return jf_fail_memory(err);
    return jf_pack_prepare(step, context, &conv->weights, conv->panel_width, &conv->packed, err);
}

typedef struct {
    jf_job job;
    const jf_product_data *data;
} depthwise_job;

static void depthwise_pixels(void *context, size_t begin, size_t end, int thread) {
    const depthwise_job *work = context;
    const jf_step *step = work->job.step;
    const jf_kernels *kernels = work->job.context->kernels;
    const jf_product_data *data = work->data;
    const conv_params *conv = step->params;
    const float **taps = jf_thread_scratch(step, work->job.context, thread);
    jf_pixel pixel = jf_window_pixel(&conv->window, begin);
    for (size_t i = begin; i < end; i++, jf_window_advance(&conv->window, &pixel)) {
        find_taps(&conv->window, &pixel, data->a, conv->zeros, i > begin ? taps : NULL, taps, 1);
        kernels->weigh_rows(conv->window.taps, taps, conv->filters, data->packed, data->bias,
                            data->c + i * conv->filters);
    }
    const size_t first = begin * conv->filters, count = (end - begin) * conv->filters;
    float *out = data->c + first;
    if (data->addend)
        kernels->binary(JF_BINARY_ADD, count, out, 1, data->addend + first, 1, out);
    if (data->activation.kind)
        kernels->unary(data->activation, count, out, out);
}

static jf_status conv_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const conv_params *conv = step->params;
    const jf_job job = {step, context};
    jf_product_data data = jf_product_operands(step);
    if (conv->folded_bias)
        data.bias = conv->folded_bias;
    if (conv->narrowing) {
        jf_narrow_run(conv->narrowing, &conv->product, &job, data);
        return JF_OK;
    }
    data.padding = conv->zeros;
    data.packed = jf_product_weights(&job, &conv->weights, conv->packed, conv->panel_width);
    if (conv->depthwise)
        jf_parallel_for(context->pool, conv->window.pixels, JF_ELEMENTS_PER_PIECE / conv->filters,
                        depthwise_pixels, &(depthwise_job){job, &data});
    else
        jf_product_run(&conv->product, &job, &data);
    return JF_OK;
}

const jf_op jf_conv_ops[] = {
    {"Conv", 2, 3, conv_infer, conv_run, conv_prepare, .params_bytes = sizeof(conv_params),
     .layout = JF_LAYOUT_CHANNELS_LAST,
     .layout_inputs = JF_INPUT(JF_PRODUCT_A) | JF_INPUT(JF_PRODUCT_ADDEND)},
    {0},
};
