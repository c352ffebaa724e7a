/* Arm's BFDOT. It takes subnormal numbers for zero, and rounds its sums to odd. */
#include "kernels/neon/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_bf16_neon
#define MULTIPLIER_NAME "neon-bf16"
#define multiply_add(a, b, sums)                                                                   \
    vbfdotq_f32(sums, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b))

#include "kernels/body/bf16.inc"
