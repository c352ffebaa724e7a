/* Attention, a head at a time. The scores of a few queries are made, normalised and used while they
 * are in the cache, and the operands are read where they lie, so nothing is transposed. */
#include <math.h>
#include <string.h>

#include "ops/product.h"
#include "ops/shared.h"

enum { BATCH, HEAD, ROW, COLUMN };
enum { QUERIES_PER_BLOCK = 4 * JF_TILE_ROWS, MOST_QUERIES_IN_PLACE = 2 };

static jf_matrices describe_keys(const jf_attention_params *a) {
    const jf_strides *strides = &a->strides[JF_ATTENTION_K];
    return (jf_matrices){.count = 1,
                         .segments = 1,
                         .depth = a->key_width,
                         .columns = a->keys,
                         .depth_stride = (size_t)strides->of[COLUMN],
                         .column_stride = (size_t)strides->of[ROW]};
}

static jf_matrices describe_values(const jf_attention_params *a) {
    const jf_strides *strides = &a->strides[JF_ATTENTION_V];
    return (jf_matrices){.count = 1,
                         .segments = 1,
                         .depth = a->keys,
                         .columns = a->value_width,
                         .depth_stride = (size_t)strides->of[ROW],
                         .column_stride = (size_t)strides->of[COLUMN]};
}

/* The padding keeps the rows off each other's cache sets. */
static size_t scores_stride(const jf_attention_params *a, const jf_kernels *kernels) {
    return jf_round_up(a->keys, kernels->fp32.panel_width) + 16;
}

static jf_status attention_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_attention_params *a = step->params;
    const jf_matrices keys = describe_keys(a), values = describe_values(a);
    const size_t width = context->kernels->fp32.panel_width;
    step->thread_scratch_bytes =
        sizeof(float) * (jf_packed_floats(&keys, width) + jf_packed_floats(&values, width) +
                         QUERIES_PER_BLOCK * scores_stride(a, context->kernels));
    return JF_OK;
}

/* Where a row of one head of an operand starts. NULL if the operand is absent. */
static float *find_row(const jf_step *step, int operand, size_t head, size_t row) {
    const jf_attention_params *a = step->params;
    const jf_value *value = operand == JF_ATTENTION_OUT ? step->outputs[0] : step->inputs[operand];
    const ptrdiff_t *strides = a->strides[operand].of;
    const bool is_shared = operand == JF_ATTENTION_K || operand == JF_ATTENTION_V;
    const size_t sharers = is_shared ? JF_MAX(a->heads_per_key, 1) : 1;
    return value ? (float *)value->data + head / a->heads * strides[BATCH] +
                       head % a->heads / sharers * strides[HEAD] + row * strides[ROW]
                 : NULL;
}

/* Turns scores into weights, but for a factor, which is cheaper to apply to the result. */
static float weigh(const jf_job *job, size_t head, size_t query, float *scores) {
    const jf_attention_params *a = job->step->params;
    if (a->weigh) {
        a->weigh(job, head, query, scores);
        return 1;
    }
    const float factor = job->context->kernels->exponentiate(a->keys, scores, scores);
    if (!a->clears_nan || !isnan(factor))
        return factor;
    memset(scores, 0, a->keys * sizeof *scores);
    return 1;
}

static void scale_result(const jf_job *job, float factor, float *row) {
    const jf_attention_params *a = job->step->params;
    job->context->kernels->binary(JF_BINARY_MUL, a->value_width, row, 1, &factor, 0, row);
}

typedef struct {
    float *keys, *values, *scores;
} head_scratch;

static void attend(const jf_job *job, const head_scratch *scratch, size_t head, size_t first_query,
                   size_t rows) {
    const jf_step *step = job->step;
    const jf_attention_params *a = step->params;
    const jf_kernels *kernels = job->context->kernels;
    const jf_scoring scoring = {
        .rows = rows,
        .keys = a->keys,
        .depth = a->key_width,
        .queries = find_row(step, JF_ATTENTION_Q, head, first_query),
        .packed_keys = scratch->keys,
        .mask = find_row(step, JF_ATTENTION_MASK, head, first_query),
        .query_stride = (size_t)a->strides[JF_ATTENTION_Q].of[ROW],
        .mask_stride = (size_t)a->strides[JF_ATTENTION_MASK].of[ROW],
        .scale = a->scale,
        .scores = scratch->scores,
        .scores_stride = scores_stride(a, kernels),
    };
    kernels->score(&scoring);

    const float *table[QUERIES_PER_BLOCK];
    float factors[QUERIES_PER_BLOCK];
    for (size_t r = 0; r < rows; r++) {
        float *row = scoring.scores + r * scoring.scores_stride;
        factors[r] = weigh(job, head, first_query + r, row);
        table[r] = row;
    }
    const jf_panel_product mixing = {.rows = rows,
                                     .columns = a->value_width,
                                     .segments = 1,
                                     .depth = a->keys,
                                     .a = table,
                                     .b = scratch->values,
                                     .c = find_row(step, JF_ATTENTION_OUT, head, first_query),
                                     .c_stride = (size_t)a->strides[JF_ATTENTION_OUT].of[ROW],
                                     .scale = 1,
                                     .low = -INFINITY,
                                     .high = INFINITY};
    jf_multiply_panels(&kernels->fp32, &mixing);
    for (size_t r = 0; r < rows; r++)
        scale_result(job, factors[r], mixing.c + r * mixing.c_stride);
}

/* For so few queries, as in decoding, packing the keys and the values would cost more than it
 * saves.
 */
static bool reads_in_place(const jf_attention_params *a) {
    return a->queries <= MOST_QUERIES_IN_PLACE && a->strides[JF_ATTENTION_K].of[COLUMN] <= 1 &&
           a->strides[JF_ATTENTION_V].of[COLUMN] <= 1;
}

static void attend_in_place(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const jf_attention_params *a = step->params;
    const jf_kernels *kernels = job->context->kernels;
    float *scores = jf_thread_scratch(step, job->context, thread);
    for (size_t item = begin; item < end; item++) {
        const size_t head = item / a->queries, query = item % a->queries;
        const float *mask = find_row(step, JF_ATTENTION_MASK, head, query);
        kernels->dot_rows(a->keys, find_row(step, JF_ATTENTION_K, head, 0),
                          (size_t)a->strides[JF_ATTENTION_K].of[ROW], a->key_width,
                          find_row(step, JF_ATTENTION_Q, head, query), a->scale, scores);
        if (mask)
            kernels->binary(JF_BINARY_ADD, a->keys, scores, 1, mask, 1, scores);
        const float factor = weigh(job, head, query, scores);
        float *out = find_row(step, JF_ATTENTION_OUT, head, query);
        kernels->mix_rows(a->keys, find_row(step, JF_ATTENTION_V, head, 0),
                          (size_t)a->strides[JF_ATTENTION_V].of[ROW], a->value_width, scores, out);
        scale_result(job, factor, out);
    }
}

/* Each part of a head packs its keys again, so heads are divided only if threads would be idle. */
static size_t parts_per_head(const jf_attention_params *a, int threads) {
    const size_t wanted =
        jf_divide_up(threads > 1 ? 2 * (size_t)threads : 1, a->batches * a->heads);
    return JF_MIN(wanted, jf_divide_up(a->queries, QUERIES_PER_BLOCK));
}

static void attend_parts(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_attention_params *a = job->step->params;
    const size_t width = job->context->kernels->fp32.panel_width;
    const size_t parts = parts_per_head(a, job->context->threads);
    jf_matrices keys = describe_keys(a), values = describe_values(a);
    head_scratch scratch = {.keys = jf_thread_scratch(job->step, job->context, thread)};
    scratch.values = scratch.keys + jf_packed_floats(&keys, width);
    scratch.scores = scratch.values + jf_packed_floats(&values, width);
    for (size_t item = begin; item < end; item++) {
        const size_t head = item / parts, part = item % parts;
        keys.data = find_row(job->step, JF_ATTENTION_K, head, 0);
        values.data = find_row(job->step, JF_ATTENTION_V, head, 0);
        jf_pack(job->context->kernels, NULL, &keys, width, scratch.keys);
        jf_pack(job->context->kernels, NULL, &values, width, scratch.values);
        const size_t last = a->queries * (part + 1) / parts;
        for (size_t query = a->queries * part / parts; query < last; query += QUERIES_PER_BLOCK)
            attend(job, &scratch, head, query, JF_MIN(QUERIES_PER_BLOCK, last - query));
    }
}

static jf_status attention_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_attention_params *a = step->params;
    if (reads_in_place(a))
        jf_step_parallel(step, context, a->batches * a->heads * a->queries,
                         a->keys * (a->key_width + a->value_width), attend_in_place);
    else
        jf_step_parallel(step, context, a->batches * a->heads * parts_per_head(a, context->threads),
                         a->keys * (a->queries + a->key_width + a->value_width), attend_parts);
    return JF_OK;
}

const jf_op jf_op_attention = {"Attention", .run = attention_run, .prepare = attention_prepare,
                               .params_bytes = sizeof(jf_attention_params)};
