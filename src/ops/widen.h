/* Running a step in a wider type than its own, so that its arithmetic is written once. */
#ifndef JF_OPS_WIDEN_H
#define JF_OPS_WIDEN_H

#include "ops/infer.h"

/* Call it last in infer. The prepare and the run of op then see inputs and outputs of the working
 * type, and the step takes no part in fusion. Float32 replaces only the other floats, and a 64-bit
 * type replaces every type. Weights are converted once for a session. */
jf_status jf_widen(jf_step *step, const jf_op *op, jf_type working, jf_error *err);

/* For floats: the step's own operator in float32, or wide_op if input 0 is float64. With no
 * wide_op, float64 is refused. */
jf_status jf_widen_floats(jf_step *step, const jf_op *wide_op, jf_error *err);

/* Infers a step of another operator that does a part of this one's work, with the same attributes.
 * It has copies of the inputs, and the caller sets their data and the output's before each run. */
jf_status jf_substep(const jf_step *step, const char *op_name, jf_value *const *inputs,
                     size_t count, jf_step **substep, jf_error *err);

#endif
