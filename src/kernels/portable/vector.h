/* Four lanes in the compiler's own vectors, which become SSE2 or plain scalar code. */
#ifndef JF_KERNELS_PORTABLE_VECTOR_H
#define JF_KERNELS_PORTABLE_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 4, TILE_VECTORS = 2, PANEL_DEPTH = 384 };

typedef float vec __attribute__((vector_size(16)));
typedef uint32_t vec_bits __attribute__((vector_size(16)));

static inline vec vec_load_first(const float *from, size_t count) {
    vec v = {0};
    memcpy(&v, from, count * sizeof *from);
    return v;
}

static inline void vec_store_first(float *to, size_t count, vec v) {
    memcpy(to, &v, count * sizeof *to);
}

static inline vec vec_splat(float x) {
    return (vec){x, x, x, x};
}

static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    const vec_bits less = (vec_bits)(a < b);
    return (vec)((less & (vec_bits)then) | (~less & (vec_bits)otherwise));
}

static inline vec vec_min(vec a, vec b) {
    return vec_if_less(a, b, a, b);
}

static inline vec vec_max(vec a, vec b) {
    return vec_if_less(b, a, a, b);
}

static inline vec vec_sqrt(vec v) {
    return (vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

static inline vec vec_zip_low(vec a, vec b) {
    return (vec){a[0], b[0], a[1], b[1]};
}

static inline vec vec_zip_high(vec a, vec b) {
    return (vec){a[2], b[2], a[3], b[3]};
}

#define vec_fma(a, b, c) ((a) * (b) + (c))
#define vec_fma_into(sum, a, b) ((sum) += (a) * (b))

#endif
