/* What the kernels, which are written once for every vector width, start from. A level defines:
 *
 *   LANES, TILE_VECTORS, PANEL_DEPTH   floats in a vector, vectors across a tile, and blocking
 *   vec, vec_bits                      vectors of float and of uint32_t, with C's operators
 *   vec_load_first, vec_store_first    fewer than LANES floats; the other lanes load as zero
 *   vec_min, vec_max                   as on x86: the second argument if either is NaN
 *   vec_fma_into                       adds a product to a variable in its own register. Left to
 *                                      itself, GCC moves a tile's sums about, and spills some
 *   vec_zip_low, vec_zip_high          the lanes of two vectors in turn, from their first or their
 *                                      second halves
 *   vec_splat, vec_if_less, vec_sqrt, vec_fma */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/size.h"
#include "kernels/kernels.h"

/* SPECIALIZED marks a function whose constant arguments must be folded into each caller. Sanitized
 * and emulated builds do without, since each copy of the code would take them minutes to compile.
 */
#ifdef JF_COMPACT_KERNELS
#define SPECIALIZED static __attribute__((unused))
#define UNROLLED
#else
#define SPECIALIZED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Runs a statement for each vector of a range, with i as its start and n as its length. It is
 * compiled twice, so that n is the constant LANES everywhere but in the tail. */
#define FOR_EACH_VECTOR(count, statement)                                                          \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t n = LANES; i + n <= (count); i += n) {                                   \
            statement;                                                                             \
        }                                                                                          \
        if (i < (count)) {                                                                         \
            const size_t n = (count) % LANES;                                                      \
            statement;                                                                             \
        }                                                                                          \
    } while (0)

typedef float unaligned_vec __attribute__((vector_size(sizeof(vec)), aligned(sizeof(float))));

SPECIALIZED vec load(const float *from, size_t count) {
    return count >= LANES ? (vec)(*(const unaligned_vec *)from) : vec_load_first(from, count);
}

SPECIALIZED void store(float *to, size_t count, vec v) {
    if (count >= LANES)
        *(unaligned_vec *)to = v;
    else
        vec_store_first(to, count, v);
}

/* The first count lanes of v, and fill in the others. */
SPECIALIZED vec pad(vec v, size_t count, float fill) {
    static const float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (count >= LANES)
        return v;
    return vec_if_less(load(lane_numbers, LANES), vec_splat((float)count), v, vec_splat(fill));
}

SPECIALIZED float fold_lanes(vec v, bool largest) {
    float lanes[LANES];
    store(lanes, LANES, v);
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            lanes[i] = largest ? JF_MAX(lanes[i], lanes[i + half]) : lanes[i] + lanes[i + half];
        }
    }
    return lanes[0];
}

SPECIALIZED vec clamp(vec x, float low, float high) {
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}

SPECIALIZED uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* Added to a small number, it leaves the nearest whole one in the lowest bits. */
#define CODE_ROUNDER 0x1.8p23F

/* The whole number nearest x, plus zero, held between 0 and 255. Loops over this vectorise. */
SPECIALIZED int32_t nearest_code(float x, int32_t zero) {
    const float low = (float)-zero, high = (float)(255 - zero);
    const float above = x > low ? x : low, within = above < high ? above : high;
    return (int32_t)(bits_of(within + CODE_ROUNDER) - bits_of(CODE_ROUNDER)) + zero;
}

/* Sums of a product, in registers, and their place in C. Each vector has this many lanes in use. */
typedef struct {
    vec (*sums)[TILE_VECTORS];
    size_t row, column;
    int rows, vectors;
    size_t lanes;
} sum_block;

/* Replaces each sum with an expression of sum, its row r and its vector v. */
#define FOR_EACH_SUM(block, expression)                                                            \
    do {                                                                                           \
        UNROLLED for (int r = 0; r < (block).rows; r++) {                                          \
            UNROLLED for (int v = 0; v < (block).vectors; v++) {                                   \
                const vec sum = (block).sums[r][v];                                                \
                (block).sums[r][v] = (vec)(expression);                                            \
            }                                                                                      \
        }                                                                                          \
    } while (0)
