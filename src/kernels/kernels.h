/* The kernels. They take pointers and counts, need no alignment or padding, touch nothing
 * beyond their counts, and know nothing of graphs or threads. */
#ifndef JF_KERNELS_KERNELS_H
#define JF_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/precision.h"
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

/* The height of a tile of vector registers at every level. */
enum { JF_TILE_ROWS = 6 };

/* No level has wider panels than the first, and multiply_row takes as many as the second. */
enum { JF_MOST_PANEL_WIDTH = 64, JF_PANELS_PER_ROW = 4 };

/* A row of integer codes q, which stands for scale (q - zero). */
typedef struct {
    float scale;
    int32_t zero;
    int32_t sum; /* Of q - zero. It is needed only with column_zeros. */
} jf_row_coding;

/* A weight that was left out of its panel, and the code of A that it goes with. */
typedef struct {
    uint16_t segment, element;
    uint8_t column; /* Its lowest bits. */
    int8_t weight;
} jf_stray_weight;

/* What turns the sums of a product of integers into its result. Sums wrap at 32 bits. A product
 * of int16 has no zero points, and needs only the scales of its rows and columns. */
typedef struct {
    const jf_row_coding *rows;
    const int32_t *column_sums;    /* Of the weights, the strays included. */
    const int32_t *column_zeros;   /* Or NULL for 0. */
    const int32_t *offsets;        /* To add to each column before it is scaled; or NULL. */
    const float *column_scales;    /* With NULL, C gets int32, and no bias, addend or bounds. */
    const jf_stray_weight *strays; /* Or NULL. They are in the order of their columns. */
    const size_t *first_strays;    /* Where each column's start, and where the last's end. */
} jf_integer_terms;

/* C = clamp(scale A B + bias + addend), for one panel of B.
 *
 * A is reached through a table of pointers, so a convolution needs no unrolled copy of its input.
 * Each row is in several segments of depth words, and segment s of row r starts at
 * a[s * rows + r] + a_offset. A word is a float, or several narrower numbers in the room of one. */
typedef struct {
    size_t rows, columns; /* Columns are from 1 to panel_width. */
    size_t segments, depth;
    const float *const *a;
    size_t a_offset;
    const float *b; /* segments * depth rows of a panel, padded with zeros. */
    float *c;
    size_t c_stride;
    float scale, low, high;
    const float *bias;   /* One for each column, or NULL. */
    const float *addend; /* Or NULL. It may be c. */
    size_t addend_stride;
    /* The B of the next call, or NULL. It is fetched meanwhile, since weights are rarely cached. */
    const float *next_b;
    const jf_integer_terms *integers; /* For int8 and int16 only. */
    size_t first_column;              /* This panel's place in their arrays. */
} jf_panel_product;

/* The kernels of products in one precision. A row of a panel has, for each column in turn, the
 * weights that go with one word of A. */
typedef struct {
    const char *name;
    jf_precision precision;
    size_t tile_rows;     /* Rows are best shared out in multiples of it. */
    size_t panel_width;   /* A multiple of 8. */
    size_t panel_depth;   /* How many rows of a panel to use at once, for the caches' sake. */
    size_t word_elements; /* 1, 2 or 4. */
    size_t weight_bytes;  /* Weights are float32, bfloat16, int16 or int8. */
    int32_t code_offset;  /* Words of int8 hold codes from 0 to 255, less this. */
    bool limits_pairs; /* Weights 2k and 2k + 1 of a column must add up to between -128 and 128. */

    void (*multiply_panel)(const jf_panel_product *product);

    /* The same for one row in one segment, across up to JF_PANELS_PER_ROW panels. Memory delivers
     * several streams of weights faster than one. */
    void (*multiply_row)(const jf_panel_product *product, size_t panel_floats);

    /* The rest is for narrow numbers. These fill the last word with zeros. The first rounds to
     * bfloat16, or to the code nearest x factor + zero, which for int16 must be in range. The
     * second takes codes, after an XOR. */
    void (*encode)(size_t count, const float *x, float factor, int32_t zero, float *words);
    void (*encode_bytes)(size_t count, const uint8_t *x, uint8_t flip, float *words);
    int32_t (*sum_words)(size_t word_count, const float *words);

    /* For int16: the 2-norm, of numbers of any size. */
    double (*norm)(size_t count, const float *x);
} jf_multiplier;

static inline size_t jf_panel_row_floats(const jf_multiplier *multiplier) {
    return multiplier->panel_width * multiplier->word_elements * multiplier->weight_bytes /
           sizeof(float);
}

/* Bytes that stand for scale (q - zero), where q is a byte XOR flip. A flip of 128 suits int8. */
typedef struct {
    float scale;
    int32_t zero;
    uint8_t flip;
} jf_byte_coding;

/* scores = scale Q K' + mask. The scores have room for whole tiles, and what is over is spoilt. */
typedef struct {
    size_t rows, keys, depth;
    const float *queries, *packed_keys, *mask; /* The mask may be NULL. */
    size_t query_stride, mask_stride;
    float scale;
    float *scores;
    size_t scores_stride;
} jf_scoring;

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
    jf_multiplier fp32;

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

    /* For rows that are stride floats apart: out[r] is x's dot product with row r, times scale; and
     * out is the sum of the rows, each times its weight. */
    void (*dot_rows)(size_t row_count, const float *rows, size_t stride, size_t count,
                     const float *x, float scale, float *out);
    void (*mix_rows)(size_t row_count, const float *rows, size_t stride, size_t count,
                     const float *weights, float *out);

    /* Copies columns into a panel of fp32, and leaves the rest of its width alone. */
    void (*fill_panel)(size_t rows, size_t columns, const float *x, size_t x_stride, float *panel);

    /* Row r of out is column r of x. They do not overlap. */
    void (*transpose)(size_t rows, size_t columns, const float *x, size_t x_stride, float *out,
                      size_t out_stride);

    /* Widens bounds that have 0 between them to hold x too. A NaN makes one of them NaN. */
    void (*widen_bounds)(size_t count, const float *x, float bounds[2]);

    /* Ties go to the even quotient, and a NaN to the lowest code. */
    void (*quantize)(size_t count, const float *x, jf_byte_coding coding, uint8_t *out);
    void (*dequantize)(size_t count, const uint8_t *x, jf_byte_coding coding, float *out);

    void (*score)(const jf_scoring *scoring);

    /* A softmax but for its last step: it returns what out is still to be multiplied by. */
    float (*exponentiate)(size_t count, const float *x, float *out);

    void (*softmax)(size_t count, const float *x, float *out);
    void (*log_softmax)(size_t count, const float *x, float *out);

    /* out = scale (x - mean) / sqrt(variance + epsilon) + shift. Scale and shift may be NULL.
     * Moments receives the mean and the inverse of that root. */
    void (*normalize)(size_t count, const float *x, const float *scale, const float *shift,
                      float epsilon, float *out, float moments[2]);
} jf_kernels;

extern const jf_kernels jf_kernels_portable;
extern const jf_multiplier jf_int8_portable;

/* All the kernels that one CPU runs. */
typedef struct {
    const jf_kernels *kernels;
    const jf_multiplier *int8;  /* The portable one is exact too, but no faster than fp32. */
    const jf_multiplier *bf16;  /* Or NULL. */
    const jf_multiplier *int16; /* Or NULL, where it would be no faster than fp32. */
} jf_level;

/* The kernels for products of floats in a precision, or in the next wider. NULL for fp32. */
const jf_multiplier *jf_level_multiplier(const jf_level *level, jf_precision wanted);

/* The cap that selects it. */
const char *jf_level_name(const jf_level *level);

/* The widest kernels that the CPU and the system support, up to the level that cap names. A NULL or
 * empty cap is no limit. */
jf_status jf_level_select(const char *cap, jf_level *level, jf_error *err);

#endif
