/* Finds operators that an exporter has spelt out in smaller ones. Each pattern is matched backwards
 * from its last step, which it replaces. The other steps stay until the sweep finds them unused, so
 * a value in the middle of a pattern can still have readers outside it. */
#include <math.h>

#include "ops/infer.h"
#include "ops/shared.h"
#include "plan/passes.h"

/* The step that makes a value, if it is of this operator. Everything here passes NULL on. */
static jf_step *made_by(const jf_value *value, const char *op_name) {
    return value && jf_step_is(value->producer, op_name) ? value->producer : NULL;
}

static jf_value *input_of(const jf_step *step, size_t index) {
    return step ? step->inputs[index] : NULL;
}

/* NaN unless the value is one known float. */
static float scalar_of(const jf_value *value) {
    const bool is_scalar =
        value && value->known && value->type == JF_FLOAT32 && jf_value_count(value) == 1;
    return is_scalar ? *(const float *)value->data : NAN;
}

/* Exporters round constants such as the root of 2 in their own ways. */
static bool is_near(float value, double wanted) {
    return fabs(value - wanted) <= 3e-7 * wanted;
}

/* For a commutative step with a scalar on either side, the other side. */
static jf_value *beside_scalar(const jf_step *step, float *scalar) {
    for (size_t side = 0; side < 2; side++) {
        *scalar = scalar_of(input_of(step, side));
        jf_value *other = input_of(step, !side);
        if (other && isfinite(*scalar) && jf_shape_equal(&other->shape, &step->outputs[0]->shape))
            return other;
    }
    return NULL;
}

/* If the value is another times a scalar, or over one, that other value. */
static jf_value *before_scaling(const jf_value *value, float *factor) {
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

/* If the value is 1 + erf(x / sqrt 2), the Erf step. */
static const jf_step *doubled_normal_cdf(const jf_value *value, const jf_value *x) {
    float one, factor;
    const jf_step *erf = made_by(beside_scalar(made_by(value, "Add"), &one), "Erf");
    const bool matches = erf && one == 1 && before_scaling(erf->inputs[0], &factor) == x &&
                         is_near(factor, M_SQRT1_2);
    return matches ? erf : NULL;
}

/* The product of x, 1 + erf(x / sqrt 2) and a half, in any order. */
static bool match_gelu(const jf_step *last, match *found) {
    float half = NAN;
    const jf_value *unhalved = before_scaling(last->outputs[0], &half);
    const jf_step *product = made_by(unhalved ? unhalved : last->outputs[0], "Mul");
    for (size_t arrangement = 0; product && arrangement < 4; arrangement++) {
        jf_value *factors[] = {product->inputs[arrangement & 1],
                               product->inputs[!(arrangement & 1)]};
        if (!unhalved)
            factors[arrangement / 2] = before_scaling(factors[arrangement / 2], &half);
        const jf_step *erf = factors[0] ? doubled_normal_cdf(factors[1], factors[0]) : NULL;
        if (erf && half == 0.5F) {
            *found = (match){&jf_op_activation,
                             erf->name,
                             "Gelu",
                             {factors[0]},
                             .unary = {.kind = JF_UNARY_GELU}};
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

/* Looks through the transposes before an operand of attention, and for Q and K through scalings. */
static void trace_operand(int operand, jf_value *value, match *found) {
    jf_attention_params *attention = &found->params.attention;
    const int rank = value->shape.rank, last = rank - 1;
    int order[JF_ATTENTION_RANK] = {0, 1, 2, 3};
    if (operand == JF_ATTENTION_K) {
        order[last] = last - 1;
        order[last - 1] = last;
    }
    for (;;) {
        float factor;
        jf_value *unscaled = operand == JF_ATTENTION_V ? NULL : before_scaling(value, &factor);
        const jf_step *transpose = made_by(value, "Transpose");
        const int *moved =
            transpose ? ((const jf_transpose_params *)transpose->params)->order : NULL;
        if (unscaled && isnormal(attention->scale * factor)) {
            attention->scale *= factor;
            value = unscaled;
        } else if (moved && (operand != JF_ATTENTION_Q || moved[last] == last)) {
            for (int axis = 0; axis < rank; axis++)
                order[axis] = moved[order[axis]];
            value = transpose->inputs[0];
        } else {
            break;
        }
    }
    const jf_strides dense = jf_dense_strides(&value->shape, rank);
    for (int axis = 0; axis < rank; axis++)
        attention->strides[operand].of[JF_ATTENTION_RANK - rank + axis] = dense.of[order[axis]];
    found->inputs[operand] = value;
}

/* The product that the scores come from, if nothing else needs it or them. */
static const jf_step *scoring_product(const jf_value *scores, float *scale) {
    const jf_value *unscaled = before_scaling(scores, scale);
    if (!unscaled) {
        unscaled = scores;
        *scale = 1;
    }
    const bool is_private = scores->reader_count == 1 && unscaled->reader_count == 1;
    return is_private ? made_by(unscaled, "MatMul") : NULL;
}

static int64_t last_dim(const jf_value *value) {
    return value->shape.rank ? value->shape.dims[value->shape.rank - 1] : 1;
}

/* softmax(scale Q K + mask) V, where the scale and the mask are optional. */
static bool match_attention(const jf_step *last, match *found) {
    const jf_step *softmax =
        jf_step_is(last, "MatMul") ? made_by(last->inputs[0], "Softmax") : NULL;
    if (!softmax || last->inputs[0]->reader_count != 1 || softmax->inputs[0]->reader_count != 1)
        return false;
    const jf_shape *scores = &softmax->inputs[0]->shape, *out = &last->outputs[0]->shape;
    const int rank = scores->rank;
    if (rank < 2 || rank > JF_ATTENTION_RANK || softmax->axes != 1U << (rank - 1) ||
        out->rank != rank || jf_shape_span(out, 0, rank - 1) != jf_shape_span(scores, 0, rank - 1))
        return false;

    float scale = 1;
    jf_value *mask = NULL;
    const jf_step *masking = made_by(softmax->inputs[0], "Add");
    const jf_step *product = masking ? NULL : scoring_product(softmax->inputs[0], &scale);
    for (size_t side = 0; masking && !product && side < 2; side++) {
        product = scoring_product(masking->inputs[side], &scale);
        mask = masking->inputs[!side];
    }
    if (!product || !jf_shape_equal(&product->outputs[0]->shape, scores) ||
        (mask && last_dim(mask) != scores->dims[rank - 1]))
        return false;
    jf_value *operands[] = {product->inputs[0], product->inputs[1], last->inputs[1]};
    for (size_t i = 0; i < JF_COUNT_OF(operands); i++)
        if (operands[i]->shape.rank < 2 || jf_value_count(operands[i]) == 0 ||
            operands[i]->type != JF_FLOAT32 || operands[i]->deferred || operands[i]->is_disposable)
            return false;

    *found =
        (match){&jf_op_attention, product->name, "Attention", .inputs[JF_ATTENTION_MASK] = mask};
    jf_attention_params *attention = &found->params.attention;
    *attention = (jf_attention_params){.batches = jf_shape_span(scores, 0, rank - 3),
                                       .heads = rank > 2 ? (size_t)scores->dims[rank - 3] : 1,
                                       .queries = (size_t)scores->dims[rank - 2],
                                       .keys = (size_t)scores->dims[rank - 1],
                                       .key_width = (size_t)last_dim(operands[JF_ATTENTION_Q]),
                                       .value_width = (size_t)last_dim(operands[JF_ATTENTION_V]),
                                       .scale = scale};
    for (int operand = JF_ATTENTION_Q; operand <= JF_ATTENTION_V; operand++)
        trace_operand(operand, operands[operand], found);
    if (mask)
        attention->strides[JF_ATTENTION_MASK] = jf_dense_strides(&mask->shape, JF_ATTENTION_RANK);
    attention->strides[JF_ATTENTION_OUT] = jf_dense_strides(out, JF_ATTENTION_RANK);
    return true;
}

static bool match_any(const jf_step *last, match *found) {
    const jf_value *out = last->outputs[0];
    if (out->type != JF_FLOAT32)
        return false;
    if (match_attention(last, found))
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
