/* NEON on aarch64. A tile of 6 x 16 keeps 24 sums in the 32 registers. */
#ifndef JF_KERNELS_NEON_VECTOR_H
#define JF_KERNELS_NEON_VECTOR_H

#include <arm_neon.h>
#include <stddef.h>
#include <stdint.h>

enum { LANES = 4, TILE_VECTORS = 4, PANEL_DEPTH = 384 };

typedef float32x4_t vec;
typedef uint32x4_t vec_bits;

static inline vec vec_load_first(const float *from, size_t count) {
    vec v = vdupq_n_f32(0);
    if (count > 0)
        v = vld1q_lane_f32(from, v, 0);
    if (count > 1)
        v = vld1q_lane_f32(from + 1, v, 1);
    return count > 2 ? vld1q_lane_f32(from + 2, v, 2) : v;
}

static inline void vec_store_first(float *to, size_t count, vec v) {
    if (count > 0)
        vst1q_lane_f32(to, v, 0);
    if (count > 1)
        vst1q_lane_f32(to + 1, v, 1);
    if (count > 2)
        vst1q_lane_f32(to + 2, v, 2);
}

static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

/* NEON's own would give NaN for a NaN on either side. */
static inline vec vec_min(vec a, vec b) {
    return vec_if_less(a, b, a, b);
}

static inline vec vec_max(vec a, vec b) {
    return vec_if_less(b, a, a, b);
}

#define vec_splat vdupq_n_f32
#define vec_sqrt vsqrtq_f32
#define vec_fma(a, b, c) vfmaq_f32(c, a, b)
#define vec_fma_into(sum, a, b)                                                                    \
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b))
#define vec_zip_low vzip1q_f32
#define vec_zip_high vzip2q_f32

#endif
