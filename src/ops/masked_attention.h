/* What ONNX's Attention and com.microsoft's share: a cache of past keys and values, and masks of
 * their own on the fused attention step. */
#ifndef JF_OPS_MASKED_ATTENTION_H
#define JF_OPS_MASKED_ATTENTION_H

#include "ops/shared.h"
#include "ops/widen.h"

enum { Q, K, V };
enum { BATCH, HEAD, ROW, COLUMN };

typedef struct {
    jf_attention_params core; /* First, since the fused step reads the same params. */
    const jf_step *step;      /* For weigh, which is given the fused step. */
    jf_shape fresh[V + 1];    /* Of Q and of the new K and V, by batch, head, row and column. */
    jf_strides fresh_strides[V + 1], mask_strides;
    int64_t past, left, right; /* A query sees this far to either side, or without limit at -1. */
    int64_t scores_stage;
    float softcap, masked_score;
    jf_step *projection;
} jf_masked_params;

/* The shape of K or V with its past. */
static inline jf_shape jf_masked_whole_shape(const jf_masked_params *p, int operand) {
    jf_shape shape = p->fresh[operand];
    shape.dims[ROW] += p->past;
    return shape;
}

/* For rows that hold all the heads side by side, and are this far apart. */
static inline jf_strides jf_joined_strides(const jf_shape *shape, int64_t row_stride) {
    return (jf_strides){{shape->dims[ROW] * row_stride, shape->dims[COLUMN], row_stride, 1}};
}

static inline jf_shape jf_masked_scores_shape(const jf_masked_params *p) {
    const int64_t *q = p->fresh[Q].dims;
    return (jf_shape){4, {q[BATCH], q[HEAD], q[ROW], p->fresh[K].dims[ROW] + p->past}};
}

static inline size_t jf_masked_row(const jf_masked_params *p, size_t head, size_t query) {
    const ptrdiff_t *strides = p->mask_strides.of;
    return head / p->core.heads * (size_t)strides[BATCH] +
           head % p->core.heads * (size_t)strides[HEAD] + query * (size_t)strides[ROW];
}

/* Fills in p->core from p->fresh and p->past. A scale of NaN stands for the usual one. */
jf_status jf_masked_describe(jf_masked_params *p, float scale, bool joins_heads, jf_shape *out,
                             jf_error *err);

/* Writes the past of K or V, and then its new rows. */
void jf_masked_append(const jf_masked_params *p, jf_pool *pool, int operand, const float *past,
                      const float *fresh, float *whole);

/* Runs the fused step on these Q, K and V. */
jf_status jf_masked_run(const jf_step *step, const jf_context *context, float *const *operands,
                        jf_error *err);

/* Its last axis may be short, but does not broadcast. */
jf_status jf_masked_check(jf_masked_params *p, const jf_value *mask, jf_error *err);

jf_status jf_masked_prepare(jf_step *step, const jf_context *context, jf_error *err);

#endif
