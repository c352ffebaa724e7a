#include "ops/narrow.h"

#include "base/pages.h"
#include "ops/bytes.h"
#include "ops/narrow_weights.h"

struct jf_narrowing {
    const jf_multiplier *multiplier;
    jf_narrow_weights weights;
    size_t rows, row_elements, row_words; /* Of A in memory. */
    size_t runs, columns;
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
    step->precision = n->multiplier->precision;
    n->row_elements = weights->depth;
    n->row_words = product->depth = jf_divide_up(weights->depth, n->multiplier->word_elements);
    n->rows = jf_value_count(a) / weights->depth;
    n->runs = a->type == JF_FLOAT32 && n->multiplier->precision == JF_PRECISION_INT8 ? runs : 1;
    n->columns = weights->count * weights->columns;
    if (product->has_padding && !JF_ARENA_FILL(step->arena, n->zeros, n->row_elements))
        return jf_fail_memory(err);
    jf_product_prepare(product, step, context);

    const size_t row_bytes = n->row_words * sizeof(float);
    step->scratch_bytes = 0;
    reserve(step, n->rows * row_bytes);
    n->codings_offset = reserve(step, n->runs * sizeof(jf_row_coding));
    n->padding_offset = reserve(step, n->zeros ? n->runs * row_bytes : 0);
    n->scales_offset = reserve(step, n->columns * sizeof(float));
    n->floats_offset =
        reserve(step, jf_is_byte(out->type) ? jf_value_count(out) * sizeof(float) : 0);
    return jf_narrow_weights_get(step, context, n->multiplier, weights, &n->weights, err);
}

typedef struct {
    const jf_narrowing *n;
    const jf_kernels *kernels;
    const jf_value *a;
    jf_row_coding *codings;
    float *words;
    bool fits_rows; /* Each row is a run, and is given its coding as it is met. */
} encode_job;

static jf_row_coding fit_coding(const encode_job *job, jf_pool *pool, size_t run) {
    const size_t count = job->n->rows / job->n->runs * job->n->row_elements;
    const jf_byte_coding fit =
        jf_byte_coding_fit(job->kernels, pool, count, (const float *)job->a->data + run * count);
    return (jf_row_coding){fit.scale, fit.zero, 0};
}

static void encode_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const encode_job *job = context;
    const jf_narrowing *n = job->n;
    const size_t count = n->row_elements, rows_per_run = n->rows / n->runs;
    for (size_t row = begin; row < end; row++) {
        float *words = job->words + row * n->row_words;
        if (job->a->type != JF_FLOAT32) {
            n->multiplier->encode_bytes(count, (const uint8_t *)job->a->data + row * count,
                                        jf_byte_flip(job->a->type), words);
            continue;
        }
        if (job->fits_rows)
            job->codings[row] = fit_coding(job, NULL, row);
        const jf_row_coding *coding = &job->codings[row / rows_per_run];
        n->multiplier->encode(count, (const float *)job->a->data + row * count, 1 / coding->scale,
                              coding->zero, words);
    }
}

static void encode(const jf_narrowing *n, const jf_job *job, jf_product_data *data) {
    const jf_context *context = job->context;
    encode_job work = {n,
                       context->kernels,
                       job->step->inputs[JF_PRODUCT_A],
                       (jf_row_coding *)(context->scratch + n->codings_offset),
                       (float *)context->scratch,
                       false};
    work.codings[0] = (jf_row_coding){.scale = 1};
    if (work.a->type != JF_FLOAT32) {
        work.codings[0].zero =
            jf_byte_coding_of(work.a->type, NULL, job->step->inputs[JF_PRODUCT_A_ZERO]).zero;
    } else if (n->multiplier->precision == JF_PRECISION_INT8) {
        work.fits_rows = n->runs == n->rows;
        for (size_t run = 0; !work.fits_rows && run < n->runs; run++)
            work.codings[run] = fit_coding(&work, context->pool, run);
    }
    jf_parallel_for(context->pool, n->rows, JF_ELEMENTS_PER_PIECE / n->row_elements, encode_rows,
                    &work);

    float *padding = (float *)(context->scratch + n->padding_offset);
    for (size_t run = 0; n->zeros && run < n->runs; run++)
        n->multiplier->encode(n->row_elements, n->zeros, 1, work.codings[run].zero,
                              padding + run * n->row_words);
    data->a = work.words;
    data->padding = padding;
    data->padding_stride = n->runs > 1 ? n->row_words : 0;
    data->codings = work.codings;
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
