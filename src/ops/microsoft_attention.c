/* com.microsoft's Attention, which first projects its input to queries, keys and values. */
#include <float.h>
#include <math.h>

#include "base/pages.h"
#include "ops/masked_attention.h"

enum { INPUT, WEIGHTS, BIAS, MASK_INDEX, PAST, SCORE_BIAS, PAST_LENGTH };

static void weigh_microsoft(const jf_job *job, size_t head, size_t query, float *scores) {
    const jf_masked_params *p = job->step->params;
    const jf_value *mask = p->step->inputs[MASK_INDEX];
    const float *bias = jf_optional_data(p->step, SCORE_BIAS);
    const size_t keys = p->core.keys, batch = head / p->core.heads;
    if (bias)
        job->context->kernels->binary(JF_BINARY_ADD, keys, scores, 1,
                                      bias + jf_masked_row(p, head, query), 1, scores);
    const int32_t *items = mask ? mask->data : NULL;
    if (mask && mask->shape.rank == 1) {
        /* Where each sequence ends, and then perhaps where each begins. */
        const int64_t begin =
            jf_value_count(mask) > p->core.batches ? items[p->core.batches + batch] : 0;
        for (int64_t i = 0; i < (int64_t)keys; i++)
            scores[i] += i < begin || i >= items[batch] ? p->masked_score : 0;
    } else if (mask) {
        items += (mask->shape.rank == 3 ? batch * p->core.queries + query : batch) * keys;
        for (size_t i = 0; i < keys; i++)
            scores[i] += items[i] > 0 ? 0 : p->masked_score;
    }
    for (size_t i = (size_t)p->past + query + 1; p->right == 0 && i < keys; i++)
        scores[i] = -FLT_MAX;
    job->context->kernels->softmax(keys, scores, scores);
}

static jf_status check_microsoft_masks(jf_step *step, jf_error *err) {
    jf_masked_params *p = step->params;
    const jf_value *mask = step->inputs[MASK_INDEX], *bias = jf_optional_input(step, SCORE_BIAS);
    const jf_shape scores = jf_masked_scores_shape(p);
    const int64_t batches = scores.dims[BATCH], keys = scores.dims[COLUMN];
    if (bias && jf_last_dim(bias) != keys)
        return jf_fail(err, JF_BAD_MODEL, "attention_bias does not cover the keys");
    if (bias)
        JF_TRY(jf_masked_check(p, bias, err));
    const jf_shape forms[] = {{1, {batches}},
                              {1, {2 * batches}},
                              {2, {batches, keys}},
                              {3, {batches, scores.dims[ROW], keys}}};
    for (size_t i = 0; i < JF_COUNT_OF(forms); i++)
        if (!mask || (mask->type == JF_INT32 && jf_shape_equal(&mask->shape, &forms[i])))
            return JF_OK;
    return jf_fail(err, JF_UNSUPPORTED, "a mask that is %s %s is not supported",
                   jf_type_name(mask->type), jf_shape_format(&mask->shape).text);
}

static jf_status microsoft_infer(jf_step *step, jf_error *err) {
    jf_masked_params *p = step->params;
    if (jf_node_integer(step->node, "do_rotary", 0) ||
        jf_node_integer(step->node, "past_present_share_buffer", 0))
        return jf_fail(err, JF_UNSUPPORTED,
                       "do_rotary and past_present_share_buffer are not supported");
    JF_TRY(jf_require_floats(step, ~(JF_INPUT(MASK_INDEX) | JF_INPUT(PAST_LENGTH)), err));
    const jf_shape *x = &step->inputs[INPUT]->shape;
    const jf_value *past = step->inputs[PAST];
    const int64_t width = jf_last_dim(step->inputs[WEIGHTS]),
                  thirds[] = {width / 3, width / 3, width / 3};
    const int64_t heads = jf_node_integer(step->node, "num_heads", 0);
    jf_integers sizes = jf_attribute_integers(step, "qkv_hidden_sizes");
    if (!sizes.count)
        sizes = (jf_integers){thirds, 3};
    bool fits = x->rank == 3 && heads > 0 && sizes.count == 3;
    for (int operand = Q; fits && operand <= V; operand++) {
        const int64_t size = sizes.items[operand];
        fits = size > 0 && size <= width && size % heads == 0;
        p->fresh[operand] = (jf_shape){4, {x->dims[0], heads, x->dims[1], size / heads}};
    }
    if (!fits || sizes.items[Q] + sizes.items[K] + sizes.items[V] != width)
        return jf_fail(err, JF_BAD_MODEL, "input %s and weights %s do not make %" PRId64 " heads",
                       jf_shape_format(x).text, jf_shape_format(&step->inputs[WEIGHTS]->shape).text,
                       heads);
    JF_TRY(jf_shape_check(&(jf_shape){3, {x->dims[0], x->dims[1], width}}, err));
    for (int operand = Q; operand <= V; operand++)
        p->fresh_strides[operand] = jf_joined_strides(&p->fresh[operand], width);
    JF_TRY(jf_require_shape(step, WEIGHTS, (jf_shape){2, {x->dims[2], width}}, err));
    JF_TRY(jf_require_shape(step, BIAS, (jf_shape){1, {width}}, err));
    p->past = past && past->shape.rank == 5 ? past->shape.dims[3] : 0;
    jf_shape out, cache = {5, {2, x->dims[0], heads, p->past, sizes.items[K] / heads}};
    JF_TRY(jf_require_shape(step, PAST, cache, err));
    if ((past || jf_optional_output(step, 1)) &&
        (sizes.items[K] != sizes.items[V] || !jf_optional_output(step, 1)))
        return jf_fail(err, JF_BAD_MODEL, "a cache needs present, and keys as wide as the values");
    const float scale = jf_node_real(step->node, "scale", 0);
    JF_TRY(jf_masked_describe(p, scale != 0 ? scale : NAN, true, &out, err));
    JF_TRY(check_microsoft_masks(step, err));
    p->right = jf_node_integer(step->node, "unidirectional", 0) ? 0 : -1;
    p->masked_score = jf_node_real(step->node, "mask_filter_value", -10000);
    p->core.weigh = weigh_microsoft;
    cache.dims[3] += x->dims[1];
    jf_set_optional_output(step, 1, step->inputs[INPUT]->type, cache);
    jf_set_output(step, &out);
    return jf_widen_floats(step, NULL, err);
}

static size_t projected_bytes(const jf_masked_params *p) {
    return jf_round_up(jf_value_bytes(p->projection->outputs[0]), JF_CACHE_LINE_BYTES);
}

static jf_status microsoft_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    jf_masked_params *p = step->params;
    JF_TRY(
        jf_substep(step, "MatMul", step->inputs, step->inputs[BIAS] ? 3 : 2, &p->projection, err));
    if (jf_value_count(p->projection->outputs[0]))
        JF_TRY(p->projection->op->prepare(p->projection, context, err));
    JF_TRY(jf_masked_prepare(step, context, err));
    step->scratch_bytes = projected_bytes(p) + p->projection->scratch_bytes;
    step->thread_scratch_bytes =
        JF_MAX(step->thread_scratch_bytes, p->projection->thread_scratch_bytes);
    return JF_OK;
}

static jf_status microsoft_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_masked_params *p = step->params;
    jf_step *projection = p->projection;
    for (size_t i = 0; i < projection->input_count; i++)
        projection->inputs[i]->data = step->inputs[i]->data;
    float *projected = projection->outputs[0]->data = context->scratch;
    jf_context inner = *context;
    inner.scratch += projected_bytes(p);
    if (projected_bytes(p))
        JF_TRY(projection->op->run(projection, &inner, err));
    const size_t width = p->core.heads * p->core.key_width;
    float *operands[] = {projected, projected + width, projected + 2 * width};
    const jf_value *present = jf_optional_output(step, 1), *past = step->inputs[PAST];
    for (int operand = K; present && operand <= V; operand++) {
        const size_t half = (size_t)(operand - K);
        float *whole = (float *)present->data + half * jf_value_count(present) / 2;
        jf_masked_append(p, context->pool, operand,
                         p->past ? (float *)past->data + half * jf_value_count(past) / 2 : NULL,
                         operands[operand], whole);
        if (p->past)
            operands[operand] = whole;
    }
    return jf_masked_run(step, context, operands, err);
}

const jf_op jf_microsoft_attention_ops[] = {
    {"com.microsoft.Attention", 2, 7, microsoft_infer, microsoft_run, microsoft_prepare,
     .extra_outputs = 1, .params_bytes = sizeof(jf_masked_params)},
    {0},
};
