/* AVX2 with FMA. A tile of 6 x 16 keeps 12 sums in the 16 registers. */
#ifndef JF_KERNELS_AVX2_VECTOR_H
#define JF_KERNELS_AVX2_VECTOR_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

enum { LANES = 8, TILE_VECTORS = 2, PANEL_DEPTH = 512 };

typedef float vec __attribute__((vector_size(32)));
typedef uint32_t vec_bits __attribute__((vector_size(32)));

/* In pieces, because masked stores are slow on AMD's cores, and a masked load waits for a narrower
 * store before it. */
static inline __m128 load_up_to_three(const float *from, size_t count) {
    if (count < 2)
        return count ? _mm_load_ss(from) : _mm_setzero_ps();
    const __m128 two = _mm_castsi128_ps(_mm_loadu_si64(from));
    return count == 2 ? two : _mm_movelh_ps(two, _mm_load_ss(from + 2));
}

static inline vec vec_load_first(const float *from, size_t count) {
    return count < 4 ? _mm256_zextps128_ps256(load_up_to_three(from, count))
                     : _mm256_set_m128(load_up_to_three(from + 4, count - 4), _mm_loadu_ps(from));
}

static inline void vec_store_first(float *to, size_t count, vec v) {
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), rest);
}

#define vec_splat(x) ((vec)_mm256_set1_ps(x))
#define vec_if_less(a, b, then, otherwise)                                                         \
    _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ))
#define vec_min _mm256_min_ps
#define vec_max _mm256_max_ps
#define vec_sqrt _mm256_sqrt_ps
#define vec_fma(a, b, c) ((vec)_mm256_fmadd_ps(a, b, c))
#define vec_fma_into(sum, a, b)                                                                    \
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#define vec_zip_low(a, b)                                                                          \
    _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20)
#define vec_zip_high(a, b)                                                                         \
    _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31)

#endif
