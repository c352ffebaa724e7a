/* 3 x 3 convolutions with a quarter of the multiplications, by Winograd's F(4 x 4, 3 x 3). */
#ifndef JF_OPS_WINOGRAD_H
#define JF_OPS_WINOGRAD_H

#include "ops/pack.h"
#include "ops/window.h"

/* Whether the method can take this window, over an input of any size. */
bool jf_winograd_fits(const jf_window *window);

/* Whether it applies to a convolution of one group with constant weights, and is faster. */
bool jf_winograd_pays(const jf_window *window, size_t filters);

/* Whether it can use what jf_narrow_choose gives. It magnifies errors too much for the others. */
static inline bool jf_winograd_takes(const jf_multiplier *narrow) {
    return !narrow || narrow->precision == JF_PRECISION_INT16;
}

/* Turns a Conv step into one that runs this way, in int16 if that is its multiplier and otherwise
 * in float32. A folded_bias replaces the step's own bias. */
jf_status jf_winograd_prepare(jf_step *step, const jf_context *context, const jf_window *window,
                              const jf_matrices *weights, const float *folded_bias, jf_error *err);

#endif
