/* AVX-512 over SIMDe, so that every machine tests those kernels with their own tile sizes. */
#ifndef JF_TESTS_EMULATED_AVX512_H
#define JF_TESTS_EMULATED_AVX512_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <string.h>

/* SIMDe 0.7 lacks the masked loads and stores. Like the real ones, these touch no other lane. */
static inline simde__m512 load_masked(uint16_t mask, const float *from) {
    float lanes[16] = {0};
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            lanes[i] = from[i];
    return simde_mm512_loadu_ps(lanes);
}

static inline void store_masked(float *to, uint16_t mask, simde__m512 v) {
    float lanes[16];
    memcpy(lanes, &v, sizeof lanes);
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            to[i] = lanes[i];
}

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#define _mm512_maskz_loadu_ps load_masked  // NOLINT(bugprone-reserved-identifier): Intel's name
#define _mm512_mask_storeu_ps store_masked // NOLINT(bugprone-reserved-identifier): Intel's name

/* Its alias for this one has the wrong number of arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16 // NOLINT(bugprone-reserved-identifier): Intel's

#define add_into(instruction, sum, a, b, by_intrinsic) ((sum) = (vec)(by_intrinsic))
#define keep_in_register(sum) ((void)0)
#define JF_COMPACT_KERNELS

#endif
