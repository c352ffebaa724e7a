/* Arm's dot product takes four signed bytes from each side. */
#include "kernels/neon/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_neon
#define MULTIPLIER_NAME "neon-dotprod"
typedef int8_t code;
enum { CODE_OFFSET = 128, LIMITS_PAIRS = false };

#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define multiply_into(sums, a, b)                                                                  \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b))

#include "kernels/body/int8.inc"
