/* Rows of floats, put into the words that a narrow multiplier reads. */
#ifndef JF_OPS_NARROW_ROWS_H
#define JF_OPS_NARROW_ROWS_H

#include "ops/product.h"

/* The 2-norms to which int16 scales a row of the product and a column of weights. By Cauchy and
 * Schwarz no sum is larger than their product, so each fits 32 bits. There is room for rounding,
 * which adds at most 91 to the norm of 32,768 codes. The first also keeps a row's codes in range.
 */
enum { JF_INT16_ROW_NORM = 32700, JF_INT16_COLUMN_NORM = 65200 };

/* One coding for some rows, of which a row of the product takes as many as it has segments. Its
 * scale is not finite unless all of x is. The pool may be NULL. */
jf_row_coding jf_narrow_coding_fit(const jf_multiplier *multiplier, const jf_kernels *kernels,
                                   jf_pool *pool, size_t rows, size_t row_elements, size_t segments,
                                   const float *x);

/* The encode of a jf_product. Each row gets a coding of its own. */
void jf_narrow_block(const jf_product *product, const jf_kernels *kernels, jf_product_rows *block);

#endif
