/* Going through several strided operands together, a run of elements at a time. */
#ifndef JF_OPS_WALK_H
#define JF_OPS_WALK_H

#include "ops/op.h"

enum { JF_WALK_OPERANDS = 4 };

/* In elements, for each axis. */
typedef struct {
    ptrdiff_t of[JF_MAX_RANK];
} jf_strides;

/* Those of a dense tensor that is broadcast to a rank: 0 along each axis that it lacks or has 1. */
jf_strides jf_dense_strides(const jf_shape *shape, int rank);

/* Element i of the run is at offsets[operand] + i * steps[operand]. */
typedef void jf_run_visitor(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                            size_t length);

/* Visits each position of shape once, in runs that are as long as the strides allow. */
void jf_walk(jf_pool *pool, const jf_shape *shape, const jf_strides strides[JF_WALK_OPERANDS],
             jf_run_visitor *visit, void *context);

/* Copies a block of this shape. The two sides must not overlap. */
void jf_copy_strided(jf_pool *pool, jf_type type, const jf_shape *shape, const void *from,
                     jf_strides from_strides, void *to, jf_strides to_strides);

/* Zero, false or the empty string. */
const void *jf_zero_of(jf_type type);

/* Writes count copies of an element of this many bytes. */
void jf_fill(const void *element, size_t width, size_t count, void *to);

/* Fills a value with one that broadcasts to it. */
void jf_copy_broadcast(jf_pool *pool, const jf_value *from, const jf_value *to);

/* Copies from so that axis i of the dense result is its axis order[i]. */
void jf_copy_permuted(jf_pool *pool, const jf_value *from, int rank, const int *order, void *to);

#endif
