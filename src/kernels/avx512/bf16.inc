/* AVX-512 BF16. The instruction takes subnormal numbers for zero. */
#include "kernels/avx512/vector.h"

#include "kernels/body/vector.inc"

#define multiply_into(sums, a, b)                                                                  \
    add_into("vdpbf16ps", sums, a, b, _mm512_dpbf16_ps(sums, (__m512bh)(a), (__m512bh)(b)))

#ifdef __AVX512BF16__ /* SIMDe lacks it. */
#define round_two_vectors(first, second) ((vec)_mm512_cvtne2ps_pbh(second, first))
#endif

#include "kernels/body/bf16.inc"
