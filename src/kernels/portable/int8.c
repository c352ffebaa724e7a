#include "kernels/portable/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_portable
#define MULTIPLIER_NAME "portable"
typedef int16_t code;
enum { CODE_OFFSET = 0, LIMITS_PAIRS = false };

typedef int8_t byte_pairs __attribute__((vector_size(8), aligned(1), may_alias));
typedef int16_t pairs __attribute__((vector_size(16)));
typedef int32_t signed_lanes __attribute__((vector_size(16)));

static inline vec load_weights(const float *row, int v) {
    return (vec) __builtin_convertvector(((const byte_pairs *)row)[v], pairs);
}

/* A code times a weight fits 16 bits, though the sum of two may not. */
static inline vec multiply_add(vec a, vec b, vec sums) {
    const vec_bits products = (vec_bits)((pairs)a * (pairs)b);
    const signed_lanes both =
        ((signed_lanes)products >> 16) + ((signed_lanes)(products << 16) >> 16);
    return (vec)((vec_bits)sums + (vec_bits)both);
}
#define multiply_into(sums, a, b) ((sums) = multiply_add(a, b, sums))

#include "kernels/body/int8.inc"
