/* Matrix products of 64-bit numbers. */
#ifndef JF_OPS_WIDE_PRODUCT_H
#define JF_OPS_WIDE_PRODUCT_H

#include "ops/op.h"

/* C += A B. Strides are in elements. */
typedef struct {
    size_t rows, depth, columns;
    const void *a, *b;
    void *c;
    size_t a_row_stride, a_depth_stride, b_depth_stride, b_column_stride, c_stride;
    bool of_integers; /* Which wrap. Otherwise they are doubles. */
} jf_wide_product;

/* The result does not depend on the pool, which may be NULL. */
void jf_multiply_wide(const jf_kernels *kernels, jf_pool *pool, const jf_wide_product *product);

#endif
