/* Weights packed in bfloat16 or int8. */
#ifndef JF_OPS_NARROW_WEIGHTS_H
#define JF_OPS_NARROW_WEIGHTS_H

#include "ops/pack.h"

/* The arrays are for int8, and have an item for each column of each matrix. */
typedef struct {
    const float *packed;
    const int32_t *sums;
    const int32_t *zeros; /* NULL if all are 0. */
    const float *scales;  /* NULL if the weights came as bytes. */
} jf_narrow_weights;

/* Packs the step's weights, which are known per session, unless an earlier plan has. Floats are
 * rounded, for int8 with a scale for each column. Bytes keep their values. */
jf_status jf_narrow_weights_get(const jf_step *step, const jf_context *context,
                                const jf_multiplier *multiplier, const jf_matrices *matrices,
                                jf_narrow_weights *weights, jf_error *err);

#endif
