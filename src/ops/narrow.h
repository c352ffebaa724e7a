/* Products in bfloat16, int16 or int8: those that a session's precision narrows, and those whose
 * operands are bytes already. The weights are packed once, and A is put into words in each run. */
#ifndef JF_OPS_NARROW_H
#define JF_OPS_NARROW_H

#include "ops/product.h"

/* No sum of this many products of bytes, less their zero points, overflows 32 bits. */
enum { JF_MOST_INTEGER_DEPTH = 32768 };

/* With fewer channels or columns than this, a narrow product is no faster. */
enum { JF_FEWEST_NARROW_ELEMENTS = 16 };

typedef struct jf_narrowing jf_narrowing;

/* The step's multiplier, or NULL for float32. It does not depend on the shapes of a plan. */
const jf_multiplier *jf_narrow_choose(const jf_step *step, const jf_context *context,
                                      const jf_matrices *weights);

/* In place of jf_product_prepare and jf_pack_prepare. A lies in memory as rows as long as the
 * weights are deep, and product->depth becomes the distance between those that locate finds. A
 * result does not depend on what else is in the batch: floats get a scale for each row if there is
 * one segment, and otherwise for each of a number of equal runs, which are the images. */
jf_status jf_narrow_prepare(jf_step *step, const jf_context *context, const jf_matrices *weights,
                            size_t runs, jf_product *product, const jf_narrowing **narrowing,
                            jf_error *err);

/* In place of jf_product_run. */
void jf_narrow_run(const jf_narrowing *narrowing, const jf_product *product, const jf_job *job,
                   jf_product_data data);

/* Makes room for all the inputs that a product of bytes can have. False with no memory. */
bool jf_narrow_add_slots(jf_step *step);

#endif
