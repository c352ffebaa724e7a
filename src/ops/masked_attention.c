#include "ops/masked_attention.h"

#include <math.h>

jf_status jf_masked_describe(jf_masked_params *p, float scale, bool joins_heads, jf_shape *out,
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
        const jf_shape whole = jf_masked_whole_shape(p, operand);
        if (operand != Q)
            JF_TRY(jf_shape_check(&whole, err));
        p->core.strides[operand] =
            operand != Q && p->past ? jf_dense_strides(&whole, 4) : p->fresh_strides[operand];
    }
    *out = (jf_shape){4, {q[BATCH], q[HEAD], q[ROW], v[COLUMN]}};
    JF_TRY(jf_shape_check(out, err));
    p->core.strides[JF_ATTENTION_OUT] =
        joins_heads ? jf_joined_strides(out, q[HEAD] * v[COLUMN]) : jf_dense_strides(out, 4);
    if (joins_heads)
        *out = (jf_shape){3, {q[BATCH], q[ROW], q[HEAD] * v[COLUMN]}};
    return JF_OK;
}

void jf_masked_append(const jf_masked_params *p, jf_pool *pool, int operand, const float *past,
                      const float *fresh, float *whole) {
    const jf_shape shape = jf_masked_whole_shape(p, operand);
    jf_shape past_shape = shape;
    past_shape.dims[ROW] = p->past;
    const jf_strides strides = jf_dense_strides(&shape, 4);
    jf_copy_strided(pool, JF_FLOAT32, &past_shape, past, jf_dense_strides(&past_shape, 4), whole,
                    strides);
    jf_copy_strided(pool, JF_FLOAT32, &p->fresh[operand], fresh, p->fresh_strides[operand],
                    whole + p->past * shape.dims[COLUMN], strides);
}

jf_status jf_masked_run(const jf_step *step, const jf_context *context, float *const *operands,
                        jf_error *err) {
    jf_value q = {.data = operands[Q]}, k = {.data = operands[K]}, v = {.data = operands[V]};
    jf_value *inputs[JF_MIN_STEP_SLOTS] = {&q, &k, &v};
    jf_step core = *step;
    core.inputs = inputs;
    return jf_value_count(step->outputs[0]) ? jf_op_attention.run(&core, context, err) : JF_OK;
}

jf_status jf_masked_check(jf_masked_params *p, const jf_value *mask, jf_error *err) {
    jf_shape scores = jf_masked_scores_shape(p);
    scores.dims[COLUMN] = JF_MIN(scores.dims[COLUMN], jf_last_dim(mask));
    if (mask->shape.rank == 0 || (mask->type != JF_BOOL && jf_type_kind(mask->type) != 'f'))
        return jf_fail(err, JF_UNSUPPORTED, "a mask that is %s %s is not supported",
                       jf_type_name(mask->type), jf_shape_format(&mask->shape).text);
    if (!jf_broadcasts_to(&mask->shape, &scores))
        return jf_fail(err, JF_BAD_MODEL, "the mask has shape %s, which does not broadcast to %s",
                       jf_shape_format(&mask->shape).text, jf_shape_format(&scores).text);
    p->mask_strides = jf_dense_strides(&mask->shape, 4);
    return JF_OK;
}

jf_status jf_masked_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    ((jf_masked_params *)step->params)->step = step;
    return jf_op_attention.prepare(step, context, err);
}
