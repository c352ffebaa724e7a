/* AVX-512F. A tile of 6 x 64 keeps 24 sums in the 32 registers. It takes 10 loads for 24 FMAs, and
 * its six row pointers fit in general registers, as those of a taller tile would not.
 *
 * The includer provides the intrinsics, so that tests can put an emulation in their place. */
#ifndef JF_KERNELS_AVX512_VECTOR_H
#define JF_KERNELS_AVX512_VECTOR_H

#include <stdint.h>

/* A panel this deep is 96 KiB and streams from L2, at 21 bytes a cycle at most. One that fitted
 * L1 would have C loaded and stored four times as often. */
enum { LANES = 16, TILE_VECTORS = 4, PANEL_DEPTH = 384 };

typedef float vec __attribute__((vector_size(64)));
typedef uint32_t vec_bits __attribute__((vector_size(64)));

#define first_lanes(count) ((uint16_t)((1U << (count)) - 1))
#define vec_load_first(from, count) ((vec)_mm512_maskz_loadu_ps(first_lanes(count), from))
#define vec_store_first(to, count, v) _mm512_mask_storeu_ps(to, first_lanes(count), v)
#define vec_splat(x) ((vec)_mm512_set1_ps(x))
#define vec_if_less(a, b, then, otherwise)                                                         \
    _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then)
#define vec_min _mm512_min_ps
#define vec_max _mm512_max_ps
#define vec_sqrt _mm512_sqrt_ps
#define vec_fma(a, b, c) ((vec)_mm512_fmadd_ps(a, b, c))
#define zip_from(lane)                                                                             \
    ((__m512i)((vec_bits){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23} + (lane)))
#define vec_zip_low(a, b) ((vec)_mm512_permutex2var_ps(a, zip_from(0), b))
#define vec_zip_high(a, b) ((vec)_mm512_permutex2var_ps(a, zip_from(8), b))

/* One instruction that adds to sum in its register. An emulation has the intrinsic instead. */
#ifndef add_into
#define add_into(instruction, sum, a, b, by_intrinsic)                                             \
    __asm__ volatile(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#define keep_in_register(sum) __asm__ volatile("" : "+v"(sum))
#endif
#define vec_fma_into(sum, a, b) add_into("vfmadd231ps", sum, a, b, vec_fma(a, b, sum))

#endif
