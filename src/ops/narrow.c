#include "ops/narrow.h"

#include "base/pages.h"
#include "ops/bytes.h"
#include "ops/narrow_rows.h"
#include "ops/narrow_weights.h"

struct jf_narrowing {
    const jf_multiplier *multiplier;
    jf_narrow_weights weights;
    size_t rows, row_elements, row_words; /* Of A in memory. */
    size_t runs, segments, columns;
    const float *zeros; /* For padding; NULL if the product has none. */
    size_t codings_offset, padding_offset, scales_offset, floats_offset; /* In the scratch. */
};

const jf_multiplier *jf_narrow_choose(const jf_step *step, const jf_context *context,
                                      const jf_matrices *weights) {
    const jf_value *a = step->inputs[JF_PRODUCT_A], *b = step->inputs[JF_PRODUCT_B];
    if (jf_is_byte(a->type))
        return context->int8;
    const bool pays = JF_MIN(weights->depth, weights->columns) >= JF_FEWEST_NARROW_ELEMENTS &&
                      weights->segments * weights->depth <= JF_MOST_INTEGER_DEPTH;
    return pays && context->level && b->known == JF_KNOWN_PER_SESSION &&
                   a->known != JF_KNOWN_PER_SESSION
               ? jf_level_multiplier(context->level, step->wanted.precision)
               : NULL;
}

bool jf_narrow_add_slots(jf_step *step) {
    jf_value **slots;
    if (!JF_ARENA_FILL(step->arena, slots, JF_PRODUCT_BYTE_INPUTS))
        return false;
    memcpy(slots, step->inputs, JF_PRODUCT_INPUTS * sizeof(jf_value *));
    step->inputs = slots;
    step->input_count = JF_PRODUCT_BYTE_INPUTS;
    return true;
}

static size_t reserve(jf_step *step, size_t bytes) {
    const size_t offset = step->scratch_bytes;
    step->scratch_bytes += jf_round_up(bytes, JF_CACHE_LINE_BYTES);
    return offset;
}

jf_status jf_narrow_prepare(jf_step *step, const jf_context *context, const jf_matrices *weights,
                            size_t runs, jf_product *product, const jf_narrowing **narrowing,
                            jf_error *err) {
    const jf_value *a = step->inputs[JF_PRODUCT_A], *out = step->outputs[0];
    jf_narrowing *n;
    if (!JF_ARENA_FILL(step->arena, n, 1))
        return jf_fail_memory(err);
    *narrowing = n;
    n->multiplier = product->multiplier = jf_narrow_choose(step, context, weights);
    if (!n->multiplier)
        return jf_fail(err, JF_UNSUPPORTED, "a narrow product of these operands is not supported");
    step->precision = n->multiplier->precision;
    n->row_elements = weights->depth;
    n->row_words = jf_divide_up(weights->depth, n->multiplier->word_elements);
    n->rows = jf_value_count(a) / weights->depth;
    n->runs = a->type == JF_FLOAT32 ? runs : 1;
    n->segments = weights->segments;
    /* Rows that share no memory are encoded just before their use, and so stay in the cache. */
    if (a->type == JF_FLOAT32 && n->segments == 1)
        product->encode = jf_narrow_block;
    else
        product->depth = n->row_words;
    n->columns = weights->count * weights->columns;
    if (product->has_padding && !JF_ARENA_FILL(step->arena, n->zeros, n->row_elements))
        return jf_fail_memory(err);
    jf_product_prepare(product, step, context);

    const size_t row_bytes = n->row_words * sizeof(float);
    step->scratch_bytes = 0;
    if (!product->encode) {
        reserve(step, n->rows * row_bytes);
        n->codings_offset = reserve(step, n->runs * sizeof(jf_row_coding));
        n->padding_offset = reserve(step, n->zeros ? n->runs * row_bytes : 0);
        n->scales_offset = reserve(step, n->columns * sizeof(float));
        n->floats_offset =
            reserve(step, jf_is_byte(out->type) ? jf_value_count(out) * sizeof(float) : 0);
    }
    return jf_narrow_weights_get(step, context, n->multiplier, weights, &n->weights, err);
}

/* Of one run. */
typedef struct {
    const jf_narrowing *n;
    const jf_value *a;
    size_t first_row;
    jf_row_coding coding;
    float *words;
} encode_job;

static void encode_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const encode_job *job = context;
    const jf_narrowing *n = job->n;
    const size_t rows_at_once = n->row_elements % n->multiplier->word_elements ? 1 : end - begin;
    const size_t count = rows_at_once * n->row_elements;
    for (size_t row = job->first_row + begin; row < job->first_row + end; row += rows_at_once) {
        float *words = job->words + row * n->row_words;
        const size_t offset = row * n->row_elements;
        if (job->a->type == JF_FLOAT32)
            n->multiplier->encode(count, (const float *)job->a->data + offset,
                                  1 / job->coding.scale, job->coding.zero, words);
        else
            n->multiplier->encode_bytes(count, (const uint8_t *)job->a->data + offset,
                                        jf_byte_flip(job->a->type), words);
    }
}

static jf_row_coding coding_of_run(const jf_narrowing *n, const jf_job *job, size_t run) {
    const jf_value *a = job->step->inputs[JF_PRODUCT_A];
    if (a->type != JF_FLOAT32)
        return (jf_row_coding){
            1, jf_byte_coding_of(a->type, NULL, job->step->inputs[JF_PRODUCT_A_ZERO]).zero, 0};
    const size_t rows = n->rows / n->runs;
    return jf_narrow_coding_fit(n->multiplier, job->context->kernels, job->context->pool, rows,
                                n->row_elements, n->segments,
                                (const float *)a->data + run * rows * n->row_elements);
}

/* All of A, before the product starts. */
static void encode(const jf_narrowing *n, const jf_job *job, jf_product_data *data) {
    const jf_context *context = job->context;
    jf_row_coding *codings = (jf_row_coding *)(context->scratch + n->codings_offset);
    float *words = (float *)context->scratch;
    for (size_t run = 0; run < n->runs; run++) {
        const size_t rows = n->rows / n->runs;
        codings[run] = coding_of_run(n, job, run);
        jf_parallel_for(
            context->pool, rows, JF_ELEMENTS_PER_PIECE / n->row_elements, encode_rows,
            &(encode_job){n, job->step->inputs[JF_PRODUCT_A], run * rows, codings[run], words});
    }

    float *padding = (float *)(context->scratch + n->padding_offset);
    for (size_t run = 0; n->zeros && run < n->runs; run++)
        n->multiplier->encode(n->row_elements, n->zeros, 1, codings[run].zero,
                              padding + run * n->row_words);
    data->a = words;
    data->padding = padding;
    data->padding_stride = n->runs > 1 ? n->row_words : 0;
    data->codings = codings;
}

/* For a product of bytes: all its scales in one. NULL if its result is int32. */
static const float *join_scales(const jf_narrowing *n, const jf_job *job) {
    jf_value *const *inputs = job->step->inputs;
    if (job->step->outputs[0]->type == JF_INT32)
        return NULL;
    static const float one = 1;
    const jf_value *a = inputs[JF_PRODUCT_A_SCALE], *b = inputs[JF_PRODUCT_B_SCALE];
    const jf_value *out = inputs[JF_PRODUCT_OUT_SCALE];
    const float a_scale = a ? *(const float *)a->data : 1, *b_scales = b ? b->data : &one;
    const float unit = out ? *(const float *)out->data : 1;
    const size_t stride = b && jf_value_count(b) > 1;
    float *scales = (float *)(job->context->scratch + n->scales_offset);
    for (size_t c = 0; c < n->columns; c++)
        scales[c] = a_scale * b_scales[c * stride] / unit;
    return scales;
}

void jf_narrow_run(const jf_narrowing *n, const jf_product *product, const jf_job *job,
                   jf_product_data data) {
    const jf_step *step = job->step;
    const jf_value *out = step->outputs[0];
    data.padding = n->zeros;
    if (!product->encode)
        encode(n, job, &data);
    data.packed = n->weights.packed;
    data.integers = n->weights.terms;
    data.rows_per_coding = product->rows / n->runs;
    data.row_elements = product->segments * n->row_elements;
    if (jf_is_byte(step->inputs[JF_PRODUCT_A]->type)) {
        const jf_value *offsets = step->inputs[JF_PRODUCT_INTEGER_BIAS];
        data.integers.offsets = offsets ? offsets->data : NULL;
        data.integers.column_scales = join_scales(n, job);
    }
    if (jf_is_byte(out->type))
        data.c = (float *)(job->context->scratch + n->floats_offset);
    jf_product_run(product, job, &data);
    if (jf_is_byte(out->type))
        jf_quantize(job->context, jf_value_count(out), data.c,
                    jf_byte_coding_of(out->type, NULL, step->inputs[JF_PRODUCT_OUT_ZERO]),
                    out->data);
}
