/* Running a step in a wider type than its own, so that its arithmetic is written once. */
#ifndef JF_OPS_WIDEN_H
#define JF_OPS_WIDEN_H

#include "ops/infer.h"
#include "ops/numbers.h"

/* Call it last in infer. The prepare and the run of op then see inputs and outputs of the working
 * type, and the step takes no part in fusion. Float32 replaces only the other floats, and a 64-bit
 * type replaces every type. Weights are converted once for a session. */
jf_status jf_widen(jf_step *step, const jf_op *op, jf_type working, jf_error *err);

/* For floats: the step's own operator in float32, or wide_op if input 0 is float64. With no
 * wide_op, float64 is refused. */
jf_status jf_widen_floats(jf_step *step, const jf_op *wide_op, jf_error *err);

/* Each of these inputs that is present must be of a floating-point type. */
jf_status jf_require_floats(const jf_step *step, unsigned inputs, jf_error *err);

/* If the input is present, it must have this shape. */
jf_status jf_require_shape(const jf_step *step, size_t input, jf_shape shape, jf_error *err);

/* Infers a step of another operator that does a part of this one's work, with the same attributes.
 * It has copies of the inputs, and the caller sets their data and the output's before each run. */
jf_status jf_substep(const jf_step *step, const char *op_name, jf_value *const *inputs,
                     size_t count, jf_step **substep, jf_error *err);

/* NULL if it is absent. Unlike step->inputs, it takes any index. */
static inline jf_value *jf_optional_input(const jf_step *step, size_t index) {
    return index < step->input_count ? step->inputs[index] : NULL;
}

static inline void *jf_optional_data(const jf_step *step, size_t index) {
    const jf_value *input = jf_optional_input(step, index);
    return input ? input->data : NULL;
}

/* NULL unless the node asks for it. */
static inline jf_value *jf_optional_output(const jf_step *step, size_t index) {
    return index < step->output_count && step->node->outputs[index] != JF_NO_EDGE
               ? step->outputs[index]
               : NULL;
}

/* Describes an output, if there is a place for it. One that the node leaves out is made empty. */
void jf_set_optional_output(jf_step *step, size_t index, jf_type type, jf_shape shape);

/* An element of a value of a signed integer type. */
static inline int64_t jf_integer_at(const jf_value *value, size_t index) {
    jf_number number;
    jf_numbers_load(value->type, value->data, (ptrdiff_t)index, 1, 1, &number);
    return number.integer;
}

/* The place of a text attribute among names, which end with NULL. The first is the default. */
jf_status jf_choose(const jf_step *step, const char *attribute, const char *const *names,
                    int *choice, jf_error *err);

#endif
