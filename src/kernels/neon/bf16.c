/* Arm's BFDOT. It takes subnormal numbers for zero, and rounds its sums to odd. */
#include "kernels/neon/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_bf16_neon
#define MULTIPLIER_NAME "neon-bf16"
#define multiply_into(sums, a, b)                                                                  \
    __asm__ volatile("bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b))

#include "kernels/body/bf16.inc"
