/* AVX-512 VNNI: four products of a byte and a signed byte in each lane. */
#include "kernels/avx512/vector.h"

#include "kernels/body/vector.inc"

typedef uint8_t code;
enum { CODE_OFFSET = 0, LIMITS_PAIRS = false };

#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define multiply_into(sums, a, b)                                                                  \
    add_into("vpdpbusd", sums, a, b,                                                               \
             _mm512_dpbusd_epi32((__m512i)(sums), (__m512i)(a), (__m512i)(b)))

#include "kernels/body/int8.inc"
