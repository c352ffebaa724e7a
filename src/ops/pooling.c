/* MaxPool, AveragePool and LpPool. */
#include <math.h>

#include "ops/widen.h"
#include "ops/window.h"

enum { MAXIMUM, AVERAGE, LP, GLOBAL_LP };

typedef struct {
    jf_window window;
    bool counts_padding;
    double power;
} pool_params;

/* With ceil_mode, the last window can reach beyond the padding, and that part never counts. */
static size_t taps_within_padding(const jf_window *window, const jf_pixel *pixel) {
    size_t taps = 1;
    for (int i = 0; i < JF_WINDOW_AXES; i++) {
        const jf_window_axis *axis = &window->axes[i];
        const int64_t room = axis->input + axis->pad_after - jf_window_reach(axis, pixel->at[i], 0);
        taps *= (size_t)JF_MIN(axis->kernel, (room + axis->dilation - 1) / axis->dilation);
    }
    return taps;
}

static void pool_pixels(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const pool_params *pool = step->params;
    const jf_window *window = &pool->window;
    const float **taps = jf_thread_scratch(step, job->context, thread);
    jf_pixel pixel = jf_window_pixel(window, begin);
    for (size_t i = begin; i < end; i++, jf_window_advance(window, &pixel)) {
        float *out = (float *)step->outputs[0]->data + i * window->channels;
        const size_t count =
            jf_window_taps(window, &pixel, jf_input_floats(step, 0), NULL, taps, 1);
        if (count == 0) {
            for (size_t c = 0; c < window->channels; c++)
                out[c] = step->op->variant == MAXIMUM ? -INFINITY : 0;
        } else if (step->op->variant == MAXIMUM) {
            job->context->kernels->max_of_rows(count, taps, window->channels, out);
        } else {
            const size_t divisor =
                pool->counts_padding ? taps_within_padding(window, &pixel) : count;
            job->context->kernels->sum_of_rows(count, taps, window->channels, 1 / (float)divisor,
                                               out);
        }
    }
}

static jf_status pool_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_window *window = &((const pool_params *)step->params)->window;
    jf_step_parallel(step, context, window->pixels, window->channels, pool_pixels);
    return JF_OK;
}

/* The index of a pixel if the spatial axes were stored in the opposite order. */
static int64_t reverse_axes(const jf_window *window, int64_t offset) {
    int64_t reversed = 0;
    for (int i = JF_WINDOW_AXES - 1; i >= 0; i--) {
        reversed = reversed * window->axes[i].input + offset % window->axes[i].input;
        offset /= window->axes[i].input;
    }
    return reversed;
}

/* In float64 and the graph's layout, where each channel counts as an image. */
static void pool_wide_pixels(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const pool_params *pool = step->params;
    const jf_window *window = &pool->window;
    const jf_value *input = step->inputs[0], *indices = jf_optional_output(step, 1);
    const int64_t plane = (int64_t)jf_shape_span(&input->shape, 2, input->shape.rank);
    const bool reverses = jf_node_integer(step->node, "storage_order", 0);
    const int kind = step->op->variant;
    double *out = step->outputs[0]->data;
    jf_pixel pixel = jf_window_pixel(window, begin);
    for (size_t i = begin; i < end; i++, jf_window_advance(window, &pixel)) {
        const double *x = (const double *)input->data + pixel.image * plane;
        int64_t best = -1;
        size_t count = 0;
        double sum = 0;
        for (size_t tap = 0; tap < window->taps; tap++) {
            const int64_t at = jf_window_offset(window, &pixel, tap);
            if (at < 0)
                continue;
            count++;
            sum += kind == LP ? pow(fabs(x[at]), pool->power) : x[at];
            if (best < 0 || (!isnan(x[best]) && !(x[at] <= x[best])))
                best = at;
        }
        if (kind == MAXIMUM)
            out[i] = count ? x[best] : -INFINITY;
        else if (kind == LP || count == 0)
            out[i] = pow(sum, 1 / pool->power);
        else
            out[i] =
                sum / (double)(pool->counts_padding ? taps_within_padding(window, &pixel) : count);
        if (indices && count)
            best = pixel.image * plane + (reverses ? reverse_axes(window, best) : best);
        if (indices)
            ((double *)indices->data)[i] = (double)best;
    }
}

static jf_status wide_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_window *window = &((const pool_params *)step->params)->window;
    jf_step_parallel(step, context, window->pixels * window->channels, window->taps,
                     pool_wide_pixels);
    return JF_OK;
}

static const jf_op wide_ops[] = {
    {"MaxPool", .run = wide_run, .variant = MAXIMUM},
    {"AveragePool", .run = wide_run, .variant = AVERAGE},
    {"LpPool", .run = wide_run, .variant = LP},
};

static jf_status pool_infer(jf_step *step, jf_error *err) {
    pool_params *pool = step->params;
    const jf_value *x = step->inputs[0];
    const int kind = step->op->variant;
    if (kind != MAXIMUM || (x->type != JF_INT8 && x->type != JF_UINT8))
        JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    pool->power = (double)jf_node_integer(step->node, "p", 2);
    if (pool->power < 1)
        return jf_fail(err, JF_BAD_MODEL, "p must be at least 1");
    const jf_integers whole = {x->shape.dims + 2, (size_t)JF_MAX(x->shape.rank - 2, 0)};
    pool->counts_padding = jf_node_integer(step->node, "count_include_pad", 0);
    JF_TRY(jf_window_infer(step,
                           kind == GLOBAL_LP ? whole : jf_attribute_integers(step, "kernel_shape"),
                           x->shape.dims[1], &pool->window, err));
    for (int i = 0; pool->counts_padding && i < JF_WINDOW_AXES; i++) {
        /* ONNX's reference and ONNX Runtime divide by different counts here. */
        const jf_window_axis *axis = &pool->window.axes[i];
        if (axis->dilation > 1 && jf_window_reach(axis, axis->output - 1, axis->kernel - 1) >=
                                      axis->input + axis->pad_after)
            return jf_fail(err, JF_UNSUPPORTED,
                           "count_include_pad is not supported for a dilated window that overhangs "
                           "the padding");
    }
    jf_set_optional_output(step, 1, JF_INT64, step->outputs[0]->shape);
    if (kind >= LP || step->output_count > 1 || x->type == JF_FLOAT64 ||
        jf_type_kind(x->type) != 'f')
        return jf_widen(step, &wide_ops[JF_MIN(kind, LP)], JF_FLOAT64, err);
    step->thread_scratch_bytes = pool->window.taps * sizeof(const float *);
    return jf_widen_floats(step, NULL, err);
}

#define POOLING(kind)                                                                              \
    1, 1, pool_infer, pool_run, .variant = (kind), .params_bytes = sizeof(pool_params),            \
                                .layout = JF_LAYOUT_CHANNELS_LAST, .layout_inputs = JF_INPUT(0)

const jf_op jf_pooling_ops[] = {
    {"MaxPool", POOLING(MAXIMUM), .extra_outputs = 1},
    {"AveragePool", POOLING(AVERAGE)},
    {"LpPool", POOLING(LP)},
    {"GlobalLpPool", POOLING(GLOBAL_LP)},
    {0},
};
