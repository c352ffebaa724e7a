/* Tools for recognising groups of steps. */
#ifndef JF_PLAN_MATCH_H
#define JF_PLAN_MATCH_H

#include <math.h>

#include "ops/shared.h"
#include "plan/passes.h"

/* The step that makes a value, if it is of this operator. Everything here passes NULL on. */
static inline jf_step *made_by(const jf_value *value, const char *op_name) {
    return value && jf_step_is(value->producer, op_name) ? value->producer : NULL;
}

static inline jf_value *input_of(const jf_step *step, size_t index) {
    return step ? step->inputs[index] : NULL;
}

/* NaN unless the value is one known float. */
static inline float scalar_of(const jf_value *value) {
    const bool is_scalar =
        value && value->known && value->type == JF_FLOAT32 && jf_value_count(value) == 1;
    return is_scalar ? *(const float *)value->data : NAN;
}

/* For a commutative step with a scalar on either side, the other side. */
static inline jf_value *beside_scalar(const jf_step *step, float *scalar) {
    for (size_t side = 0; side < 2; side++) {
        *scalar = scalar_of(input_of(step, side));
        jf_value *other = input_of(step, !side);
        if (other && isfinite(*scalar) && jf_shape_equal(&other->shape, &step->outputs[0]->shape))
            return other;
    }
    return NULL;
}

/* If the value is another times a scalar, or over one, that other value. */
static inline jf_value *before_scaling(const jf_value *value, float *factor) {
    const jf_step *division = made_by(value, "Div");
    if (!division)
        return beside_scalar(made_by(value, "Mul"), factor);
    *factor = 1 / scalar_of(division->inputs[1]);
    const bool scales =
        isnormal(*factor) && jf_shape_equal(&division->inputs[0]->shape, &value->shape);
    return scales ? division->inputs[0] : NULL;
}

/* What a pattern turns into. */
typedef struct {
    const jf_op *op;
    const char *name, *type;
    jf_value *inputs[JF_ATTENTION_OUT];
    unsigned axes;
    jf_unary unary;
    union {
        jf_layer_norm_params layer_norm;
        jf_attention_params attention;
    } params;
} match;

/* softmax(scale Q K + mask) V, where the scale and the mask are optional. */
bool jf_match_attention(const jf_step *last, match *found);

/* Lets attention write its result where a view or a transpose that follows would put it. */
bool jf_attention_take_on(jf_step *attention, const jf_step *follower);

#endif
