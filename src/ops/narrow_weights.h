/* Weights packed in bfloat16, int16 or int8. */
#ifndef JF_OPS_NARROW_WEIGHTS_H
#define JF_OPS_NARROW_WEIGHTS_H

#include "ops/pack.h"

typedef struct {
    const float *packed;
    jf_integer_terms
        terms; /* For integers: those of its columns. Weights that came as bytes have no scales. */
} jf_narrow_weights;

/* Packs the step's weights, which are known per session, unless an earlier plan has. Floats are
 * rounded, for integers with a scale for each column. Bytes keep their values. */
jf_status jf_narrow_weights_get(const jf_step *step, const jf_context *context,
                                const jf_multiplier *multiplier, const jf_matrices *matrices,
                                jf_narrow_weights *weights, jf_error *err);

/* The same in pieces, for floats that are not the step's own weights: the size of their room, the
 * packing, and what a room that has been packed holds. */
size_t jf_narrow_room_floats(const jf_multiplier *multiplier, const jf_matrices *matrices);
void jf_narrow_pack(const jf_context *context, const jf_multiplier *multiplier,
                    const jf_matrices *matrices, float *room);
jf_narrow_weights jf_narrow_weights_in(const jf_multiplier *multiplier, const jf_matrices *matrices,
                                       float *room);

#endif
