/* Matrix products, blocked for the caches and shared among threads. MatMul, Gemm and Conv differ
 * only in where the rows of their left-hand side are. */
#ifndef JF_OPS_PRODUCT_H
#define JF_OPS_PRODUCT_H

#include "ops/pack.h"

/* Some rows of one product of a batch. */
typedef struct {
    size_t batch, first_row, rows;
    const struct jf_product_data *data;
    jf_row_coding *codings; /* For integers. The product fills them. */
    const float **table;    /* To fill: segment s of row r starts at table[s * rows + r]. */
    float *patches; /* Room to assemble patch_floats of each row, if they are not in memory. */
    /* To set, for this batch: which packed matrix to use, and the offsets of C and of the bias. */
    size_t matrix, c_offset, bias_offset;
} jf_product_rows;

typedef struct jf_product {
    size_t batches, rows, columns, segments, depth;
    size_t c_stride, patch_floats;
    bool has_padding;
    const jf_multiplier *multiplier; /* NULL stands for float32 until jf_product_prepare. */
    float scale;
    void (*locate)(const jf_job *job, jf_product_rows *block);

    /* Or NULL. With it, the rows located are floats in one segment, and the depth counts floats. It
     * puts them into words in the block's patches, and fills the table and the codings. */
    void (*encode)(const struct jf_product *product, const jf_kernels *kernels,
                   jf_product_rows *block);

    /* Set by jf_product_prepare. */
    size_t words; /* In a segment, as the multiplier reads it. */
    size_t task_rows, task_columns;
} jf_product;

/* Where the operands are in this run. The bias and the addend may be NULL. The addend is laid out
 * like C, and may be C. */
typedef struct jf_product_data {
    const float *a, *packed, *bias, *addend;
    float *c;
    jf_unary activation;
    const float
        *padding; /* A row of A that stands for zeros. Each image's is a stride further on. */
    size_t padding_stride;

    /* For integers. The terms lack their rows, which come in runs that share a coding, unless the
     * product encodes them. */
    jf_integer_terms integers;
    const jf_row_coding *codings;
    size_t rows_per_coding, row_elements;
} jf_product_data;

/* An activation, as the bounds that a kernel applies while it stores, and what is left to do. */
typedef struct {
    float low, high;
    jf_unary rest;
} jf_epilogue;

jf_epilogue jf_epilogue_of(jf_unary activation);

void jf_epilogue_finish(const jf_kernels *kernels, jf_epilogue epilogue, size_t rows,
                        size_t columns, float *c, size_t c_stride);

/* Divides the work, and asks for the step's thread scratch. */
void jf_product_prepare(jf_product *product, jf_step *step, const jf_context *context);

/* A step's operands, but for its weights. */
jf_product_data jf_product_operands(const jf_step *step);

/* Weights that were packed ahead, or else the step's, packed now into its scratch. */
const float *jf_product_weights(const jf_job *job, const jf_matrices *weights, const float *packed,
                                size_t panel_width);

void jf_product_run(const jf_product *product, const jf_job *job, const jf_product_data *data);

/* Multiplies rows by every panel of the packed matrix, on this thread. The call describes the whole
 * product, with b at the first panel; next_b is what will be multiplied afterwards, or NULL. */
void jf_multiply_panels(const jf_multiplier *multiplier, const jf_panel_product *whole);

#endif
