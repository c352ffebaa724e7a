/* The float32 kernels. They take pointers and counts, need no alignment or padding, touch nothing
 * beyond their counts, and know nothing of graphs or threads. */
#ifndef JF_KERNELS_KERNELS_H
#define JF_KERNELS_KERNELS_H

#include <stddef.h>

#include "jouleflow/status.h"

typedef enum {
    JF_UNARY_NONE,
    JF_UNARY_CLAMP,        /* Between alpha and beta. */
    JF_UNARY_AFFINE,       /* alpha x + beta */
    JF_UNARY_LEAKY_RELU,   /* With slope alpha. */
    JF_UNARY_HARD_SIGMOID, /* alpha x + beta, between 0 and 1. */
    JF_UNARY_HARD_SWISH,
    JF_UNARY_SIGMOID,
    JF_UNARY_SILU,
    JF_UNARY_TANH,
    JF_UNARY_ERF,
    JF_UNARY_GELU,
    JF_UNARY_GELU_TANH,
    JF_UNARY_EXP,
    JF_UNARY_SQRT,
    JF_UNARY_NEG,
    JF_UNARY_ABS,
    JF_UNARY_COUNT,
} jf_unary_kind;

typedef struct {
    jf_unary_kind kind;
    float alpha, beta;
} jf_unary;

typedef enum {
    JF_BINARY_ADD,
    JF_BINARY_SUB,
    JF_BINARY_MUL,
    JF_BINARY_DIV,
    JF_BINARY_MAX,
    JF_BINARY_MIN,
    JF_BINARY_COUNT,
} jf_binary_kind;

/* The height of a register tile at every level. Rows are best shared out in multiples of it. */
enum { JF_TILE_ROWS = 6 };

/* C = clamp(scale A B + bias + addend), for one panel of B.
 *
 * A is reached through a table of pointers, so a convolution needs no unrolled copy of its input.
 * Each row is in several segments of depth floats, and segment s of row r starts at
 * a[s * rows + r] + a_offset. */
typedef struct {
    size_t rows, columns; /* Columns are from 1 to panel_width. */
    size_t segments, depth;
    const float *const *a;
    size_t a_offset;
    const float *b; /* segments * depth rows of panel_width floats, padded with zeros. */
    float *c;
    size_t c_stride;
    float scale, low, high;
    const float *bias;   /* One for each column, or NULL. */
    const float *addend; /* Or NULL. It may be c. */
    size_t addend_stride;
    /* The B of the next call, or NULL. It is fetched meanwhile, since weights are rarely cached. */
    const float *next_b;
} jf_panel_product;

/* The 36 points of a Winograd tile, and where its pixels go: out = clamp(pixel + bias + addend). */
typedef struct {
    const float *points;
    size_t point_stride, channels;
    size_t height, width; /* 4, or less at an edge. */
    float *out;
    size_t row_stride;
    const float *bias, *addend; /* Either may be NULL. The addend is laid out like out. */
    float low, high;
} jf_winograd_tile;

/* In every kernel, out may be one of the inputs. NaN passes through them all. */
typedef struct {
    const char *name;
    size_t panel_width; /* A multiple of 8. */
    size_t panel_depth; /* How many rows of a panel to use at once, for the caches' sake. */

    void (*multiply_panel)(const jf_panel_product *product);

    /* From the 6 x 6 pixels of a tile to its 36 points, and back from those to 4 x 4 pixels. */
    void (*winograd_input)(const float *const *pixels, size_t channels, float *points,
                           size_t point_stride);
    void (*winograd_output)(const jf_winograd_tile *tile);

    void (*unary)(jf_unary function, size_t count, const float *x, float *out);

    /* A step is 1, or 0 to repeat one value. */
    void (*binary)(jf_binary_kind kind, size_t count, const float *a, size_t a_step, const float *b,
                   size_t b_step, float *out);

    /* out = scale x + shift */
    void (*scale_shift)(size_t count, const float *x, const float *scale, const float *shift,
                        float *out);

    float (*sum)(size_t count, const float *x);

    /* out[i] is the largest, or scale times the sum, of rows[r][i] over one or more rows. */
    void (*max_of_rows)(size_t row_count, const float *const *rows, size_t count, float *out);
    void (*sum_of_rows)(size_t row_count, const float *const *rows, size_t count, float scale,
                        float *out);

    /* out[i] = bias[i] + the sum of rows[r][i] weights[r * count + i]. The bias may be NULL. */
    void (*weigh_rows)(size_t row_count, const float *const *rows, size_t count,
                       const float *weights, const float *bias, float *out);

    void (*softmax)(size_t count, const float *x, float *out);
    void (*log_softmax)(size_t count, const float *x, float *out);

    /* out = scale (x - mean) / sqrt(variance + epsilon) + shift. Scale and shift may be NULL.
     * Moments receives the mean and the inverse of that root. */
    void (*normalize)(size_t count, const float *x, const float *scale, const float *shift,
                      float epsilon, float *out, float moments[2]);
} jf_kernels;

extern const jf_kernels jf_kernels_portable;

/* The widest kernels that the CPU and the system support, up to the level that cap names. A NULL or
 * empty cap is no limit. */
jf_status jf_kernels_select(const char *cap, const jf_kernels **kernels, jf_error *err);

#endif
