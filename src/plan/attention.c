/* Attention as exporters spell it out. The fused step reaches its operands and its result by
 * strides, so the views and transposes around it need not run. */
#include "ops/infer.h"
#include "plan/match.h"

enum { COLUMN = JF_ATTENTION_RANK - 1 };

/* Exporters put a handful of steps before an operand. */
enum { MOST_TRACED_STEPS = 32 };

/* Restates strides into one side of a transpose as strides into the other. False if some axis would
 * have to straddle two of the transpose's. An axis of 1 has a stride of 0. */
static bool cross_transpose(const jf_step *transpose, bool forwards, const size_t *dims,
                            jf_strides *strides) {
    const jf_shape *in = &transpose->inputs[0]->shape, *out = &transpose->outputs[0]->shape;
    const int *order = ((const jf_transpose_params *)transpose->params)->order;
    const jf_strides in_dense = jf_dense_strides(in, in->rank),
                     out_dense = jf_dense_strides(out, out->rank);
    jf_strides crossed = {0};
    for (int axis = 0; axis < JF_ATTENTION_RANK; axis++) {
        const ptrdiff_t stride = strides->of[axis];
        for (int place = 0; stride && place < out->rank; place++) {
            const ptrdiff_t sides[] = {out_dense.of[place], in_dense.of[order[place]]};
            const ptrdiff_t here = sides[forwards], extent = here * out->dims[place];
            if (here && stride % here == 0 && extent % (stride * (ptrdiff_t)dims[axis]) == 0)
                crossed.of[axis] = stride / here * sides[!forwards];
        }
        if (stride && !crossed.of[axis])
            return false;
    }
    *strides = crossed;
    return true;
}

/* Looks through the views and transposes before an operand, and for Q and K through scalings. */
static void trace_operand(int operand, jf_value *value, match *found) {
    jf_attention_params *a = &found->params.attention;
    const size_t dims[] = {a->batches, a->heads, operand == JF_ATTENTION_Q ? a->queries : a->keys,
                           operand == JF_ATTENTION_V ? a->value_width : a->key_width};
    jf_strides strides = jf_dense_strides(&value->shape, JF_ATTENTION_RANK);
    if (operand == JF_ATTENTION_K)
        strides = (jf_strides){{strides.of[0], strides.of[1], strides.of[3], strides.of[2]}};
    for (int traced = 0;; traced++) {
        a->strides[operand] = strides;
        found->inputs[operand] = value;
        if (traced == MOST_TRACED_STEPS)
            return;
        float factor;
        jf_value *unscaled = operand == JF_ATTENTION_V ? NULL : before_scaling(value, &factor);
        const jf_step *before = value->producer;
        if (unscaled && isnormal(a->scale * factor)) {
            a->scale *= factor;
            value = unscaled;
        } else if (input_of(before, 0) &&
                   (before->is_view || (jf_step_is(before, "Transpose") &&
                                        cross_transpose(before, false, dims, &strides) &&
                                        (operand != JF_ATTENTION_Q || strides.of[COLUMN] <= 1)))) {
            value = before->inputs[0];
        } else {
            return;
        }
    }
}

bool jf_attention_take_on(jf_step *attention, const jf_step *follower) {
    jf_attention_params *a = attention->params;
    const size_t dims[] = {a->batches, a->heads, a->queries, a->value_width};
    jf_strides strides = a->strides[JF_ATTENTION_OUT];
    if (!jf_step_is(follower, "Transpose") || !cross_transpose(follower, true, dims, &strides) ||
        strides.of[COLUMN] > 1)
        return follower->is_view;
    a->strides[JF_ATTENTION_OUT] = strides;
    return true;
}

/* If the value is where(isnan(x), 0, x), and nothing else reads x, then x. */
static const jf_value *before_clearing_nan(const jf_value *value) {
    const jf_step *choice = made_by(value, "Where");
    const jf_value *x = input_of(choice, 2);
    const bool matches = x && input_of(made_by(choice->inputs[0], "IsNaN"), 0) == x &&
                         scalar_of(choice->inputs[1]) == 0 && x->reader_count == 2 &&
                         jf_shape_equal(&x->shape, &value->shape);
    return matches ? x : NULL;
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

bool jf_match_attention(const jf_step *last, match *found) {
    const jf_value *weights = jf_step_is(last, "MatMul") ? last->inputs[0] : NULL;
    const jf_value *uncleared = before_clearing_nan(weights);
    const jf_step *softmax = made_by(uncleared ? uncleared : weights, "Softmax");
    if (!softmax || weights->reader_count != 1 || softmax->inputs[0]->reader_count != 1)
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
        (mask && jf_last_dim(mask) != scores->dims[rank - 1]))
        return false;
    jf_value *operands[] = {product->inputs[0], product->inputs[1], last->inputs[1]};
    for (size_t i = 0; i < JF_COUNT_OF(operands); i++)
        if (!operands[i] || operands[i]->shape.rank < 2 || jf_value_count(operands[i]) == 0 ||
            operands[i]->type != JF_FLOAT32 || operands[i]->deferred || operands[i]->is_disposable)
            return false;

    *found =
        (match){&jf_op_attention, product->name, "Attention", .inputs[JF_ATTENTION_MASK] = mask};
    jf_attention_params *attention = &found->params.attention;
    *attention = (jf_attention_params){.batches = jf_shape_span(scores, 0, rank - 3),
                                       .heads = rank > 2 ? (size_t)scores->dims[rank - 3] : 1,
                                       .queries = (size_t)scores->dims[rank - 2],
                                       .keys = (size_t)scores->dims[rank - 1],
                                       .key_width = (size_t)jf_last_dim(operands[JF_ATTENTION_Q]),
                                       .value_width = (size_t)jf_last_dim(operands[JF_ATTENTION_V]),
                                       .scale = scale,
                                       .clears_nan = uncleared};
    for (int operand = JF_ATTENTION_Q; operand <= JF_ATTENTION_V; operand++)
        trace_operand(operand, operands[operand], found);
    if (mask)
        attention->strides[JF_ATTENTION_MASK] = jf_dense_strides(&mask->shape, JF_ATTENTION_RANK);
    attention->strides[JF_ATTENTION_OUT] = jf_dense_strides(out, JF_ATTENTION_RANK);
    return true;
}
