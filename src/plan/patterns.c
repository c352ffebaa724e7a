/* Finds operators that an exporter has spelt out in smaller ones. Each pattern is matched backwards
 * from its last step, which it replaces. The other steps stay until the sweep finds them unused, so
 * a value in the middle of a pattern can still have readers outside it. */
#include <math.h>

#include "ops/infer.h"
#include "plan/match.h"

/* Exporters round constants such as the root of 2 in their own ways. */
static bool is_near(float value, double wanted) {
    return fabs(value - wanted) <= 3e-7 * wanted;
}

/* If the value is x - mean(x), the step that takes the mean. */
static const jf_step *centering_mean(const jf_value *value) {
    const jf_step *difference = made_by(value, "Sub");
    const jf_step *mean = made_by(input_of(difference, 1), "ReduceMean");
    return mean && mean->inputs[0] == input_of(difference, 0) ? mean : NULL;
}

static const jf_value *before_squaring(const jf_value *value) {
    const jf_step *power = made_by(value, "Pow"), *product = made_by(value, "Mul");
    if (power && scalar_of(power->inputs[1]) == 2)
        return power->inputs[0];
    return product && product->inputs[0] == product->inputs[1] ? product->inputs[0] : NULL;
}

/* Whether a mean is along exactly these axes of x, and keeps them, so that it broadcasts back. */
static bool is_mean_over(const jf_step *mean, const jf_value *x, unsigned axes) {
    return mean && mean->axes == axes && jf_shape_equal(&mean->inputs[0]->shape, &x->shape) &&
           mean->outputs[0]->shape.rank == x->shape.rank;
}

/* (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon), along the last axes. */
static bool match_layer_norm(const jf_step *last, match *found) {
    const jf_step *mean = jf_step_is(last, "Div") ? centering_mean(last->inputs[0]) : NULL;
    if (!mean || !mean->axes)
        return false;
    float epsilon;
    const jf_step *sum = made_by(input_of(made_by(last->inputs[1], "Sqrt"), 0), "Add");
    const jf_step *variance = made_by(beside_scalar(sum, &epsilon), "ReduceMean");
    const jf_step *second_mean = centering_mean(before_squaring(input_of(variance, 0)));
    jf_value *x = mean->inputs[0];
    const unsigned axes = jf_axes_from(__builtin_ctz(mean->axes), x->shape.rank);
    if (!is_mean_over(mean, x, axes) || !is_mean_over(variance, x, axes) ||
        !is_mean_over(second_mean, x, axes) || second_mean->inputs[0] != x)
        return false;
    *found = (match){
        jf_op_find("LayerNormalization"), mean->name, "LayerNormalization", {x}, .axes = axes,
        .params.layer_norm = {epsilon}};
    return true;
}

/* Whether the value is x + 0.044715 x^3. */
static bool is_gelu_cubic(const jf_value *value, const jf_value *x) {
    const jf_step *sum = made_by(value, "Add");
    if (!sum || (sum->inputs[0] != x && sum->inputs[1] != x))
        return false;
    float factor;
    const jf_step *cube = made_by(before_scaling(sum->inputs[sum->inputs[0] == x], &factor), "Pow");
    return cube && cube->inputs[0] == x && scalar_of(cube->inputs[1]) == 3 &&
           is_near(factor, 0.044715);
}

/* If the value is 1 + erf(x / sqrt 2), or the usual form of that with tanh, the Erf or Tanh step.
 */
static const jf_step *doubled_normal_cdf(const jf_value *value, const jf_value *x) {
    float one, factor;
    const jf_value *curve = beside_scalar(made_by(value, "Add"), &one);
    const jf_step *erf = made_by(curve, "Erf"), *step = erf ? erf : made_by(curve, "Tanh");
    const jf_value *argument = step && one == 1 ? before_scaling(step->inputs[0], &factor) : NULL;
    const bool matches =
        erf ? argument == x && is_near(factor, M_SQRT1_2)
            : is_gelu_cubic(argument, x) && is_near(factor, M_2_SQRTPI * M_SQRT1_2);
    return matches ? step : NULL;
}

/* The product of x, that and a half, in any order. */
static bool match_gelu(const jf_step *last, match *found) {
    float half = NAN;
    const jf_value *unhalved = before_scaling(last->outputs[0], &half);
    const jf_step *product = made_by(unhalved ? unhalved : last->outputs[0], "Mul");
    for (size_t arrangement = 0; product && arrangement < 4; arrangement++) {
        jf_value *factors[] = {product->inputs[arrangement & 1],
                               product->inputs[!(arrangement & 1)]};
        if (!unhalved)
            factors[arrangement / 2] = before_scaling(factors[arrangement / 2], &half);
        const jf_step *curve = factors[0] ? doubled_normal_cdf(factors[1], factors[0]) : NULL;
        if (curve && half == 0.5F) {
            *found = (match){
                &jf_op_activation,
                curve->name,
                "Gelu",
                {factors[0]},
                .unary = {.kind = jf_step_is(curve, "Erf") ? JF_UNARY_GELU : JF_UNARY_GELU_TANH}};
            return true;
        }
    }
    return false;
}

/* x sigmoid(x) */
static bool match_silu(const jf_step *last, match *found) {
    for (size_t side = 0; side < 2 && jf_step_is(last, "Mul"); side++) {
        const jf_step *sigmoid = made_by(last->inputs[side], "Sigmoid");
        if (sigmoid && sigmoid->inputs[0] == last->inputs[!side]) {
            *found = (match){&jf_op_activation,
                             sigmoid->name,
                             "Silu",
                             {sigmoid->inputs[0]},
                             .unary = {.kind = JF_UNARY_SILU}};
            return true;
        }
    }
    return false;
}

static bool match_any(const jf_step *last, match *found) {
    const jf_value *out = last->outputs[0];
    if (out->type != JF_FLOAT32)
        return false;
    if (jf_match_attention(last, found))
        return true;
    return (match_layer_norm(last, found) || match_gelu(last, found) || match_silu(last, found)) &&
           jf_shape_equal(&found->inputs[0]->shape, &out->shape);
}

jf_status jf_plan_fuse_patterns(jf_plan *plan, jf_error *err) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *last = plan->steps.items[s];
        match found;
        if (!match_any(last, &found))
            continue;
        jf_step *fused = jf_plan_new_step(plan, found.op, found.name, JF_COUNT_OF(found.inputs), 1);
        if (!fused)
            return jf_fail_memory(err);
        memcpy(fused->inputs, found.inputs, sizeof found.inputs);
        memcpy(fused->params, &found.params, found.op->params_bytes);
        fused->type = found.type;
        fused->axes = found.axes;
        fused->unary = found.unary;
        fused->overwritable = found.op == &jf_op_attention ? 0 : JF_INPUT(0);
        fused->outputs[0] = last->outputs[0];
        fused->outputs[0]->producer = fused;
        plan->steps.items[s] = fused;
    }
    jf_plan_sweep(plan);
    return JF_OK;
}
