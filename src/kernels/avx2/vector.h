/* AVX2 with FMA. A tile of 6 x 16 keeps 12 sums in the 16 registers. */
#ifndef JF_KERNELS_AVX2_VECTOR_H
#define JF_KERNELS_AVX2_VECTOR_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

enum { LANES = 8, TILE_VECTORS = 2, PANEL_DEPTH = 512 };

typedef float vec __attribute__((vector_size(32)));
typedef uint32_t vec_bits __attribute__((vector_size(32)));

static inline __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

#define vec_load_first(from, count) ((vec)_mm256_maskload_ps(from, first_lanes(count)))
#define vec_store_first(to, count, v) _mm256_maskstore_ps(to, first_lanes(count), v)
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
