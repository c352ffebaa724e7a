/* Arm's dot product takes four signed bytes from each side. */
#include "kernels/neon/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_neon
#define MULTIPLIER_NAME "neon-dotprod"
typedef int8_t code;
enum { CODE_OFFSET = 128 };

#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define multiply_add(a, b, sums) ((vec)vdotq_s32((int32x4_t)(sums), (int8x16_t)(a), (int8x16_t)(b)))

#include "kernels/body/int8.inc"
