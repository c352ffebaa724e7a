/* ONNX's Attention. */
#include <math.h>
#include <string.h>

#include "ops/masked_attention.h"

enum { MASK = V + 1, PAST_KEY, PAST_VALUE, LENGTHS }; /* The inputs after Q, K and V. */
enum { SCORES = 3 };                                  /* The last output. */

static void show_scores(const jf_masked_params *p, int stage, size_t head, size_t query,
                        const float *scores) {
    if (stage == p->scores_stage)
        memcpy((float *)p->step->outputs[SCORES]->data +
                   (head * p->core.queries + query) * p->core.keys,
               scores, p->core.keys * sizeof *scores);
}

static void weigh_onnx(const jf_job *job, size_t head, size_t query, float *scores) {
    const jf_masked_params *p = job->step->params;
    const jf_value *mask = p->step->inputs[MASK], *lengths = jf_optional_input(p->step, LENGTHS);
    const int64_t keys = (int64_t)p->core.keys;
    show_scores(p, 0, head, query, scores);
    for (int64_t i = 0; p->softcap > 0 && i < keys; i++)
        scores[i] = p->softcap * tanhf(scores[i] / p->softcap);
    show_scores(p, 1, head, query, scores);

    int64_t end = mask ? jf_last_dim(mask) : keys, place = p->past + (int64_t)query;
    if (lengths) {
        const int64_t length = jf_integer_at(lengths, head / p->core.heads);
        end = JF_MIN(end, length);
        place += length - (int64_t)p->core.queries;
    }
    const int64_t begin = p->left < 0 ? 0 : place - p->left;
    if (p->right >= 0)
        end = JF_MIN(end, place + p->right + 1);
    const size_t row = jf_masked_row(p, head, query);
    bool sees_any = false;
    for (int64_t i = 0; i < keys; i++) {
        float bias = i < begin || i >= end ? -INFINITY : 0;
        if (mask && bias == 0 && mask->type == JF_BOOL)
            bias = ((const uint8_t *)mask->data)[row + (size_t)i] ? 0 : -INFINITY;
        else if (mask && bias == 0)
            bias = ((const float *)mask->data)[row + (size_t)i];
        scores[i] = bias == -INFINITY ? bias : scores[i] + bias;
        sees_any |= scores[i] != -INFINITY;
    }
    show_scores(p, 2, head, query, scores);
    if (sees_any)
        job->context->kernels->softmax(p->core.keys, scores, scores);
    else
        memset(scores, 0, p->core.keys * sizeof *scores);
    show_scores(p, 3, head, query, scores);
}

static jf_status split_heads(const jf_step *step, int operand, jf_error *err) {
    jf_masked_params *p = step->params;
    const jf_shape *shape = &step->inputs[operand]->shape;
    const int64_t heads =
        jf_node_integer(step->node, operand == Q ? "q_num_heads" : "kv_num_heads", 0);
    p->fresh[operand] = *shape;
    p->fresh_strides[operand] = jf_dense_strides(shape, shape->rank);
    if (shape->rank != step->inputs[Q]->shape.rank ||
        (shape->rank != 4 &&
         (shape->rank != 3 || heads < 1 || heads > shape->dims[2] || shape->dims[2] % heads)))
        return jf_fail(err, JF_BAD_MODEL, "\"%s\" of shape %s cannot be split into heads",
                       step->inputs[operand]->name, jf_shape_format(shape).text);
    if (shape->rank == 3) {
        p->fresh[operand] =
            (jf_shape){4, {shape->dims[0], heads, shape->dims[1], shape->dims[2] / heads}};
        p->fresh_strides[operand] = jf_joined_strides(&p->fresh[operand], shape->dims[2]);
    }
    return JF_OK;
}

static jf_status onnx_infer(jf_step *step, jf_error *err) {
    jf_masked_params *p = step->params;
    JF_TRY(jf_require_floats(step, ~(JF_INPUT(MASK) | JF_INPUT(LENGTHS)), err));
    const jf_value *past = step->inputs[PAST_KEY], *lengths = jf_optional_input(step, LENGTHS);
    if (!past != !jf_optional_input(step, PAST_VALUE) || (past && lengths))
        return jf_fail(err, JF_BAD_MODEL,
                       "past_key needs past_value, and neither goes with nonpad_kv_seqlen");
    p->past = past && past->shape.rank == 4 ? past->shape.dims[ROW] : 0;
    for (int operand = Q; operand <= V; operand++)
        JF_TRY(split_heads(step, operand, err));
    jf_shape out;
    JF_TRY(jf_masked_describe(p, jf_node_real(step->node, "scale", NAN),
                              step->inputs[Q]->shape.rank == 3, &out, err));
    for (int operand = K; operand <= V; operand++) {
        jf_shape shape = p->fresh[operand];
        shape.dims[ROW] = p->past;
        JF_TRY(jf_require_shape(step, (size_t)(PAST_KEY + operand - K), shape, err));
        jf_set_optional_output(step, (size_t)operand, step->inputs[operand]->type,
                               jf_masked_whole_shape(p, operand));
        shape = jf_masked_whole_shape(p, operand);
        if (p->past && !jf_optional_output(step, (size_t)operand))
            step->scratch_bytes += jf_shape_count(&shape) * sizeof(float);
    }
    if (step->inputs[MASK])
        JF_TRY(jf_masked_check(p, step->inputs[MASK], err));
    JF_TRY(jf_require_shape(step, LENGTHS, (jf_shape){1, {out.dims[BATCH]}}, err));
    if (lengths && lengths->type != JF_INT64)
        return jf_fail(err, JF_BAD_MODEL, "nonpad_kv_seqlen must be int64");
    const int64_t unbounded = INT64_C(1) << 50;
    p->left = JF_MIN(jf_node_integer(step->node, "left_window_size", -1), unbounded);
    p->right = JF_MIN(jf_node_integer(step->node, "right_window_size", -1), unbounded);
    p->scores_stage = jf_node_integer(step->node, "qk_matmul_output_mode", 0);
    if (p->left < -1 || p->right < -1 || p->scores_stage < 0 || p->scores_stage > 3)
        return jf_fail(err, JF_BAD_MODEL, "a window size or qk_matmul_output_mode is out of range");
    if (jf_node_integer(step->node, "is_causal", 0))
        p->right = 0;
    if (!jf_optional_output(step, SCORES))
        p->scores_stage = -1;
    p->softcap = jf_node_real(step->node, "softcap", 0);
    p->core.weigh = weigh_onnx;
    jf_set_optional_output(step, SCORES, step->inputs[Q]->type, jf_masked_scores_shape(p));
    jf_set_output(step, &out);
    return jf_widen_floats(step, NULL, err);
}

static jf_status onnx_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_masked_params *p = step->params;
    const jf_value *lengths = jf_optional_input(step, LENGTHS);
    for (size_t i = 0; lengths && i < p->core.batches; i++)
        if ((uint64_t)jf_integer_at(lengths, i) > p->core.keys)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "nonpad_kv_seqlen holds %" PRId64 ", but there are %zu keys",
                           jf_integer_at(lengths, i), p->core.keys);
    float *operands[] = {step->inputs[Q]->data, step->inputs[K]->data, step->inputs[V]->data};
    float *room = (float *)context->scratch;
    for (int operand = K; operand <= V; operand++) {
        const jf_value *present = jf_optional_output(step, (size_t)operand);
        if (!present && !p->past)
            continue;
        const jf_shape shape = jf_masked_whole_shape(p, operand);
        float *whole = present ? present->data : room;
        room += present ? 0 : jf_shape_count(&shape);
        jf_masked_append(p, context->pool, operand,
                         jf_optional_data(step, (size_t)(PAST_KEY + operand - K)),
                         operands[operand], whole);
        if (p->past)
            operands[operand] = whole;
    }
    return jf_masked_run(step, context, operands, err);
}

const jf_op jf_onnx_attention_ops[] = {
    {"Attention", 3, 7, onnx_infer, onnx_run, jf_masked_prepare, .extra_outputs = 3,
     .params_bytes = sizeof(jf_masked_params)},
    {0},
};
