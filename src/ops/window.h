/* The sliding window of a convolution or a pooling, over pixels whose channels are adjacent. */
#ifndef JF_OPS_WINDOW_H
#define JF_OPS_WINDOW_H

#include "ops/infer.h"

/* Inputs with fewer spatial axes get leading ones of size 1. */
enum { JF_WINDOW_AXES = 3, JF_WINDOW_ROWS = 1, JF_WINDOW_COLUMNS = 2 };

typedef struct {
    int64_t input, output, kernel, stride, dilation, pad_before, pad_after;
} jf_window_axis;

typedef struct {
    jf_window_axis axes[JF_WINDOW_AXES];
    size_t channels, taps;
    size_t pixels; /* Of the output, over the whole batch. */
} jf_window;

/* Reads the step's attributes for input 0, and sets its output's shape. */
jf_status jf_window_infer(jf_step *step, jf_integers kernel, int64_t output_channels,
                          jf_window *window, jf_error *err);

/* The same for ConvTranspose, where the padding is taken from the output. */
jf_status jf_window_infer_transposed(jf_step *step, jf_integers kernel, int64_t output_channels,
                                     jf_window *window, jf_error *err);

/* A pixel of the output. */
typedef struct {
    int64_t image, at[JF_WINDOW_AXES];
} jf_pixel;

jf_pixel jf_window_pixel(const jf_window *window, size_t index);

static inline void jf_window_advance(const jf_window *window, jf_pixel *pixel) {
    for (int axis = JF_WINDOW_AXES - 1; axis >= 0; axis--) {
        if (++pixel->at[axis] < window->axes[axis].output)
            return;
        pixel->at[axis] = 0;
    }
    pixel->image++;
}

/* Where a tap falls on one axis of the input. It may be in the padding. */
static inline int64_t jf_window_reach(const jf_window_axis *axis, int64_t at, int64_t tap) {
    return at * axis->stride - axis->pad_before + tap * axis->dilation;
}

/* Which pixel of one channel of one image is under a tap, or -1 in the padding. */
int64_t jf_window_offset(const jf_window *window, const jf_pixel *pixel, size_t tap);

/* Puts a pointer to the input pixel under each tap in every stride-th place of the table, and
 * returns how many. Taps in the padding point at padding, or are left out if that is NULL. */
size_t jf_window_taps(const jf_window *window, const jf_pixel *pixel, const float *input,
                      const float *padding, const float **table, size_t stride);

#endif
