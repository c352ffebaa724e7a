/* MaxPool and AveragePool. */
#include <math.h>

#include "ops/window.h"

enum { MAXIMUM, AVERAGE };

typedef struct {
    jf_window window;
    bool counts_padding;
} pool_params;

static jf_status pool_infer(jf_step *step, jf_error *err) {
    pool_params *pool = step->params;
    pool->counts_padding = jf_node_integer(step->node, "count_include_pad", 0);
    JF_TRY(jf_window_infer(step, jf_attribute_integers(step, "kernel_shape"),
                           step->inputs[0]->shape.dims[1], &pool->window, err));
    for (int i = 0; pool->counts_padding && i < JF_WINDOW_AXES; i++) {
        /* ONNX's reference and ONNX Runtime divide by different counts here. */
        const jf_window_axis *axis = &pool->window.axes[i];
        if (axis->dilation > 1 && jf_window_reach(axis, axis->output - 1, axis->kernel - 1) >=
                                      axis->input + axis->pad_after)
            return jf_fail(err, JF_UNSUPPORTED,
                           "count_include_pad is not supported for a dilated window that overhangs "
                           "the padding");
    }
    step->thread_scratch_bytes = pool->window.taps * sizeof(const float *);
    return JF_OK;
}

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

#define POOLING(kind)                                                                              \
    1, 1, pool_infer, pool_run, .variant = (kind), .params_bytes = sizeof(pool_params),            \
                                .layout = JF_LAYOUT_CHANNELS_LAST, .layout_inputs = JF_INPUT(0)

const jf_op jf_pooling_ops[] = {
    {"MaxPool", POOLING(MAXIMUM)},
    {"AveragePool", POOLING(AVERAGE)},
    {0},
};
