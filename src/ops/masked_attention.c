/* ONNX's Attention and com.microsoft's. Both put their own masks on the fused attention step. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/pages.h"
#include "ops/shared.h"
#include "ops/widen.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, LENGTHS };                    /* ONNX's inputs. */
enum { SCORES = 3 };                                                      /* Its last output. */
enum { INPUT, WEIGHTS, BIAS, MASK_INDEX, PAST, SCORE_BIAS, PAST_LENGTH }; /* Microsoft's inputs. */
enum { BATCH, HEAD, ROW, COLUMN };

typedef struct {
    jf_attention_params core; /* First, since the fused step reads the same params. */
    const jf_step *step;      /* For weigh, which is given the fused step. */
    jf_shape fresh[V + 1];    /* Of Q and of the new K and V, by batch, head, row and column. */
    jf_strides fresh_strides[V + 1], mask_strides;
    int64_t past, left, right; /* A query sees this far to either side, or without limit at -1. */
    int64_t scores_stage;
    float softcap, masked_score;
    jf_step *projection;
} masked_params;

static int64_t last_dim(const jf_value *value) {
    return value->shape.rank ? value->shape.dims[value->shape.rank - 1] : 1;
}

/* The shape of K or V with its past. */
static jf_shape whole_shape(const masked_params *p, int operand) {
    jf_shape shape = p->fresh[operand];
    shape.dims[ROW] += p->past;
    return shape;
}

/* For rows that hold all the heads side by side, and are this far apart. */
static jf_strides joined_strides(const jf_shape *shape, int64_t row_stride) {
    return (jf_strides){{shape->dims[ROW] * row_stride, shape->dims[COLUMN], row_stride, 1}};
}

static jf_shape scores_shape(const masked_params *p) {
    const int64_t *q = p->fresh[Q].dims;
    return (jf_shape){4, {q[BATCH], q[HEAD], q[ROW], p->fresh[K].dims[ROW] + p->past}};
}

static jf_status describe_core(masked_params *p, float scale, bool joins_heads, jf_shape *out,
                               jf_error *err) {
    const int64_t *q = p->fresh[Q].dims, *k = p->fresh[K].dims, *v = p->fresh[V].dims;
    if (k[BATCH] != q[BATCH] || v[BATCH] != q[BATCH] || k[HEAD] != v[HEAD] || k[HEAD] == 0 ||
        q[HEAD] % k[HEAD] || k[ROW] != v[ROW] || k[COLUMN] != q[COLUMN])
        return jf_fail(err, JF_BAD_MODEL, "queries %s, keys %s and values %s do not fit together",
                       jf_shape_format(&p->fresh[Q]).text, jf_shape_format(&p->fresh[K]).text,
                       jf_shape_format(&p->fresh[V]).text);
    if (k[ROW] + p->past == 0 || k[COLUMN] == 0 || v[COLUMN] == 0)
        return jf_fail(err, JF_UNSUPPORTED, "empty keys or values are not supported");
    p->core = (jf_attention_params){.batches = (size_t)q[BATCH],
                                    .heads = (size_t)q[HEAD],
                                    .queries = (size_t)q[ROW],
                                    .keys = (size_t)(k[ROW] + p->past),
                                    .key_width = (size_t)k[COLUMN],
                                    .value_width = (size_t)v[COLUMN],
                                    .scale = isnan(scale) ? 1 / sqrtf((float)q[COLUMN]) : scale,
                                    .heads_per_key = (size_t)(q[HEAD] / k[HEAD])};
    for (int operand = Q; operand <= V; operand++) {
        const jf_shape whole = whole_shape(p, operand);
        if (operand != Q)
            JF_TRY(jf_shape_check(&whole, err));
        p->core.strides[operand] =
            operand != Q && p->past ? jf_dense_strides(&whole, 4) : p->fresh_strides[operand];
    }
    *out = (jf_shape){4, {q[BATCH], q[HEAD], q[ROW], v[COLUMN]}};
    JF_TRY(jf_shape_check(out, err));
    p->core.strides[JF_ATTENTION_OUT] =
        joins_heads ? joined_strides(out, q[HEAD] * v[COLUMN]) : jf_dense_strides(out, 4);
    if (joins_heads)
        *out = (jf_shape){3, {q[BATCH], q[ROW], q[HEAD] * v[COLUMN]}};
    return JF_OK;
}

/* Writes the past of K or V, and then its new rows. */
static void append(const masked_params *p, jf_pool *pool, int operand, const float *past,
                   const float *fresh, float *whole) {
    const jf_shape shape = whole_shape(p, operand);
    jf_shape past_shape = shape;
    past_shape.dims[ROW] = p->past;
    const jf_strides strides = jf_dense_strides(&shape, 4);
    if (jf_shape_count(&past_shape))
        jf_copy_strided(pool, JF_FLOAT32, &past_shape, past, jf_dense_strides(&past_shape, 4),
                        whole, strides);
    if (jf_shape_count(&p->fresh[operand]))
        jf_copy_strided(pool, JF_FLOAT32, &p->fresh[operand], fresh, p->fresh_strides[operand],
                        whole + p->past * shape.dims[COLUMN], strides);
}

static jf_status run_core(const jf_step *step, const jf_context *context, float *const *operands,
                          jf_error *err) {
    jf_value q = {.data = operands[Q]}, k = {.data = operands[K]}, v = {.data = operands[V]};
    jf_value *inputs[JF_MIN_STEP_SLOTS] = {&q, &k, &v};
    jf_step core = *step;
    core.inputs = inputs;
    return jf_value_count(step->outputs[0]) ? jf_op_attention.run(&core, context, err) : JF_OK;
}

static size_t mask_row(const masked_params *p, size_t head, size_t query) {
    const ptrdiff_t *strides = p->mask_strides.of;
    return head / p->core.heads * (size_t)strides[BATCH] +
           head % p->core.heads * (size_t)strides[HEAD] + query * (size_t)strides[ROW];
}

static void show_scores(const masked_params *p, int stage, size_t head, size_t query,
                        const float *scores) {
    if (stage == p->scores_stage)
        memcpy((float *)p->step->outputs[SCORES]->data +
                   (head * p->core.queries + query) * p->core.keys,
               scores, p->core.keys * sizeof *scores);
}

static void weigh_onnx(const jf_job *job, size_t head, size_t query, float *scores) {
    const masked_params *p = job->step->params;
    const jf_value *mask = p->step->inputs[MASK], *lengths = jf_optional_input(p->step, LENGTHS);
    const int64_t keys = (int64_t)p->core.keys;
    show_scores(p, 0, head, query, scores);
    for (int64_t i = 0; p->softcap > 0 && i < keys; i++)
        scores[i] = p->softcap * tanhf(scores[i] / p->softcap);
    show_scores(p, 1, head, query, scores);

    int64_t end = mask ? last_dim(mask) : keys, place = p->past + (int64_t)query;
    if (lengths) {
        const int64_t length = jf_integer_at(lengths, head / p->core.heads);
        end = JF_MIN(end, length);
        place += length - (int64_t)p->core.queries;
    }
    const int64_t begin = p->left < 0 ? 0 : place - p->left;
    if (p->right >= 0)
        end = JF_MIN(end, place + p->right + 1);
    const size_t row = mask_row(p, head, query);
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
    masked_params *p = step->params;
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
        p->fresh_strides[operand] = joined_strides(&p->fresh[operand], shape->dims[2]);
    }
    return JF_OK;
}

/* Its last axis may be short, but does not broadcast. */
static jf_status check_mask(masked_params *p, const jf_value *mask, jf_error *err) {
    jf_shape scores = scores_shape(p);
    scores.dims[COLUMN] = JF_MIN(scores.dims[COLUMN], last_dim(mask));
    if (mask->shape.rank == 0 || (mask->type != JF_BOOL && jf_type_kind(mask->type) != 'f'))
        return jf_fail(err, JF_UNSUPPORTED, "a mask that is %s %s is not supported",
                       jf_type_name(mask->type), jf_shape_format(&mask->shape).text);
    if (!jf_broadcasts_to(&mask->shape, &scores))
        return jf_fail(err, JF_BAD_MODEL, "the mask has shape %s, which does not broadcast to %s",
                       jf_shape_format(&mask->shape).text, jf_shape_format(&scores).text);
    p->mask_strides = jf_dense_strides(&mask->shape, 4);
    return JF_OK;
}

static jf_status onnx_infer(jf_step *step, jf_error *err) {
    masked_params *p = step->params;
    JF_TRY(jf_require_floats(step, ~(JF_INPUT(MASK) | JF_INPUT(LENGTHS)), err));
    const jf_value *past = step->inputs[PAST_KEY], *lengths = jf_optional_input(step, LENGTHS);
    if (!past != !jf_optional_input(step, PAST_VALUE) || (past && lengths))
        return jf_fail(err, JF_BAD_MODEL,
                       "past_key needs past_value, and neither goes with nonpad_kv_seqlen");
    p->past = past && past->shape.rank == 4 ? past->shape.dims[ROW] : 0;
    for (int operand = Q; operand <= V; operand++)
        JF_TRY(split_heads(step, operand, err));
    jf_shape out;
    JF_TRY(describe_core(p, jf_node_real(step->node, "scale", NAN),
                         step->inputs[Q]->shape.rank == 3, &out, err));
    for (int operand = K; operand <= V; operand++) {
        jf_shape shape = p->fresh[operand];
        shape.dims[ROW] = p->past;
        JF_TRY(jf_require_shape(step, (size_t)(PAST_KEY + operand - K), shape, err));
        jf_set_optional_output(step, (size_t)operand, step->inputs[operand]->type,
                               whole_shape(p, operand));
        shape = whole_shape(p, operand);
        if (p->past && !jf_optional_output(step, (size_t)operand))
            step->scratch_bytes += jf_shape_count(&shape) * sizeof(float);
    }
    if (step->inputs[MASK])
        JF_TRY(check_mask(p, step->inputs[MASK], err));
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
    jf_set_optional_output(step, SCORES, step->inputs[Q]->type, scores_shape(p));
    jf_set_output(step, &out);
    return jf_widen_floats(step, NULL, err);
}

static jf_status core_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    ((masked_params *)step->params)->step = step;
    return jf_op_attention.prepare(step, context, err);
}

static jf_status onnx_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const masked_params *p = step->params;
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
        const jf_shape shape = whole_shape(p, operand);
        float *whole = present ? present->data : room;
        room += present ? 0 : jf_shape_count(&shape);
        append(p, context->pool, operand, jf_optional_data(step, (size_t)(PAST_KEY + operand - K)),
               operands[operand], whole);
        if (p->past)
            operands[operand] = whole;
    }
    return run_core(step, context, operands, err);
}

static void weigh_microsoft(const jf_job *job, size_t head, size_t query, float *scores) {
    const masked_params *p = job->step->params;
    const jf_value *mask = p->step->inputs[MASK_INDEX];
    const float *bias = jf_optional_data(p->step, SCORE_BIAS);
    const size_t keys = p->core.keys, batch = head / p->core.heads;
    if (bias)
        job->context->kernels->binary(JF_BINARY_ADD, keys, scores, 1,
                                      bias + mask_row(p, head, query), 1, scores);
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
    masked_params *p = step->params;
    const jf_value *mask = step->inputs[MASK_INDEX], *bias = jf_optional_input(step, SCORE_BIAS);
    const jf_shape scores = scores_shape(p);
    const int64_t batches = scores.dims[BATCH], keys = scores.dims[COLUMN];
    if (bias && last_dim(bias) != keys)
        return jf_fail(err, JF_BAD_MODEL, "attention_bias does not cover the keys");
    if (bias)
        JF_TRY(check_mask(p, bias, err));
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
    masked_params *p = step->params;
    if (jf_node_integer(step->node, "do_rotary", 0) ||
        jf_node_integer(step->node, "past_present_share_buffer", 0))
        return jf_fail(err, JF_UNSUPPORTED,
                       "do_rotary and past_present_share_buffer are not supported");
    JF_TRY(jf_require_floats(step, ~(JF_INPUT(MASK_INDEX) | JF_INPUT(PAST_LENGTH)), err));
    const jf_shape *x = &step->inputs[INPUT]->shape;
    const jf_value *past = step->inputs[PAST];
    const int64_t width = last_dim(step->inputs[WEIGHTS]),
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
        p->fresh_strides[operand] = joined_strides(&p->fresh[operand], width);
    JF_TRY(jf_require_shape(step, WEIGHTS, (jf_shape){2, {x->dims[2], width}}, err));
    JF_TRY(jf_require_shape(step, BIAS, (jf_shape){1, {width}}, err));
    p->past = past && past->shape.rank == 5 ? past->shape.dims[3] : 0;
    jf_shape out, cache = {5, {2, x->dims[0], heads, p->past, sizes.items[K] / heads}};
    JF_TRY(jf_require_shape(step, PAST, cache, err));
    if ((past || jf_optional_output(step, 1)) &&
        (sizes.items[K] != sizes.items[V] || !jf_optional_output(step, 1)))
        return jf_fail(err, JF_BAD_MODEL, "a cache needs present, and keys as wide as the values");
    const float scale = jf_node_real(step->node, "scale", 0);
    JF_TRY(describe_core(p, scale != 0 ? scale : NAN, true, &out, err));
    JF_TRY(check_microsoft_masks(step, err));
    p->right = jf_node_integer(step->node, "unidirectional", 0) ? 0 : -1;
    p->masked_score = jf_node_real(step->node, "mask_filter_value", -10000);
    p->core.weigh = weigh_microsoft;
    cache.dims[3] += x->dims[1];
    jf_set_optional_output(step, 1, step->inputs[INPUT]->type, cache);
    jf_set_output(step, &out);
    return jf_widen_floats(step, NULL, err);
}

static size_t projected_bytes(const masked_params *p) {
    return jf_round_up(jf_value_bytes(p->projection->outputs[0]), JF_CACHE_LINE_BYTES);
}

static jf_status microsoft_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    masked_params *p = step->params;
    JF_TRY(
        jf_substep(step, "MatMul", step->inputs, step->inputs[BIAS] ? 3 : 2, &p->projection, err));
    if (jf_value_count(p->projection->outputs[0]))
        JF_TRY(p->projection->op->prepare(p->projection, context, err));
    JF_TRY(core_prepare(step, context, err));
    step->scratch_bytes = projected_bytes(p) + p->projection->scratch_bytes;
    step->thread_scratch_bytes =
        JF_MAX(step->thread_scratch_bytes, p->projection->thread_scratch_bytes);
    return JF_OK;
}

static jf_status microsoft_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const masked_params *p = step->params;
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
        append(p, context->pool, operand,
               p->past ? (float *)past->data + half * jf_value_count(past) / 2 : NULL,
               operands[operand], whole);
        if (p->past)
            operands[operand] = whole;
    }
    return run_core(step, context, operands, err);
}

const jf_op jf_masked_attention_ops[] = {
    {"Attention", 3, 7, onnx_infer, onnx_run, core_prepare, .extra_outputs = 3,
     .params_bytes = sizeof(masked_params)},
    {"com.microsoft.Attention", 2, 7, microsoft_infer, microsoft_run, microsoft_prepare,
     .extra_outputs = 1, .params_bytes = sizeof(masked_params)},
    {0},
};
