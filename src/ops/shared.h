/* What the planner and other families need of particular operators. */
#ifndef JF_OPS_SHARED_H
#define JF_OPS_SHARED_H

#include "ops/numbers.h"
#include "ops/walk.h"

/* Of Transpose: axis i of the output is axis order[i] of the input. An input of a lower rank than
 * the output gets leading axes of 1 first. */
typedef struct {
    int order[JF_MAX_RANK];
} jf_transpose_params;

/* Of LayerNormalization, which works along step->axes. */
typedef struct {
    float epsilon;
} jf_layer_norm_params;

/* Of jf_op_attention: softmax(scale Q K' + mask) V. Every operand, and the output, is indexed by
 * batch, head, row and column. The columns of Q, of the mask and of the output are adjacent. */
enum { JF_ATTENTION_Q, JF_ATTENTION_K, JF_ATTENTION_V, JF_ATTENTION_MASK, JF_ATTENTION_OUT };
enum { JF_ATTENTION_RANK = 4 };
typedef struct {
    size_t batches, heads, queries, keys, key_width, value_width;
    jf_strides strides[JF_ATTENTION_OUT + 1];
    float scale;
    bool clears_nan;      /* A query whose weights are NaN, as if wholly masked, gives zeros. */
    size_t heads_per_key; /* How many heads in a row share a head of K and of V. 0 counts as 1. */
    /* Optional. Turns a query's scores into weights, in place of the softmax. The head counts
     * through all the batches. */
    void (*weigh)(const jf_job *job, size_t head, size_t query, float *scores);
} jf_attention_params;

/* Operators that only fusion makes. The second applies step->unary. */
extern const jf_op jf_op_attention, jf_op_activation;

/* The float64 forms, for jf_widen. The params of the last start with its jf_window. */
extern const jf_op jf_op_wide_softmax, jf_op_wide_log_softmax, jf_op_wide_layer_norm,
    jf_op_wide_conv;

/* A BatchNormalization is scale x + shift, for each channel. */
void jf_batch_norm_affine(const jf_step *step, float *scale, float *shift);

/* Both operands broadcast to out, and either may be out itself. */
void jf_combine(const jf_context *context, jf_arithmetic operation, const jf_value *a,
                const jf_value *b, const jf_value *out);

#endif
