/* Size arithmetic. The checked forms return false on overflow. */
#ifndef JF_BASE_SIZE_H
#define JF_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>

#define JF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define JF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define JF_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline bool jf_size_mul(size_t a, size_t b, size_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

static inline bool jf_size_add(size_t a, size_t b, size_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline size_t jf_divide_up(size_t value, size_t step) {
    return value / step + (value % step != 0);
}

static inline size_t jf_round_up(size_t value, size_t step) {
    return jf_divide_up(value, step) * step;
}

#endif
