#include "ops/narrow_weights.h"

#include <math.h>

#include "base/bfloat16.h"
#include "ops/bytes.h"

enum { LARGEST_CODE = 127 };

typedef struct {
    const jf_multiplier *multiplier;
    const jf_matrices *matrices;
    const jf_value *source;
    size_t words, panel_floats; /* The first is of one segment. */
    float *packed, *scales;
    int32_t *sums;
} pack_job;

/* The columns of one panel. */
typedef struct {
    size_t source_offset, first_column, count;
    float factors[JF_MOST_PANEL_WIDTH];
} panel;

static size_t row_offset(const jf_matrices *m, const panel *p, size_t segment, size_t k) {
    return p->source_offset + segment * m->segment_stride + k * m->depth_stride;
}

/* A column that is not finite gets a scale of NaN, and so do its results. */
static void choose_scales(const pack_job *job, panel *p) {
    const jf_matrices *m = job->matrices;
    float largest[JF_MOST_PANEL_WIDTH] = {0}, zero_if_finite[JF_MOST_PANEL_WIDTH] = {0};
    for (size_t k = 0; k < m->depth; k++) {
        for (size_t segment = 0; segment < m->segments; segment++) {
            const float *row = m->data + row_offset(m, p, segment, k);
            for (size_t c = 0; c < p->count; c++) {
                largest[c] = JF_MAX(largest[c], fabsf(row[c * m->column_stride]));
                zero_if_finite[c] += row[c * m->column_stride] * 0;
            }
        }
    }
    for (size_t c = 0; c < p->count; c++) {
        const float scale = largest[c] / LARGEST_CODE + zero_if_finite[c];
        job->scales[p->first_column + c] = scale * p->factors[c];
        p->factors[c] = isnormal(scale) ? 1 / scale : 0;
    }
}

static void pack_row(const pack_job *job, const panel *p, size_t offset, void *to) {
    const size_t step = job->multiplier->word_elements, stride = job->matrices->column_stride;
    if (job->multiplier->precision == JF_PRECISION_BF16) {
        for (size_t c = 0; c < p->count; c++)
            ((uint16_t *)to)[c * step] =
                jf_nearest_bfloat16(job->matrices->data[offset + c * stride] * p->factors[c]);
        return;
    }
    const uint8_t *bytes = job->source->type == JF_FLOAT32 ? NULL : job->source->data;
    const uint8_t flip = jf_byte_flip(job->source->type);
    for (size_t c = 0; c < p->count; c++) {
        int32_t code = 0;
        if (bytes)
            code = (bytes[offset + c * stride] ^ flip) + INT8_MIN;
        else if (p->factors[c] != 0)
            code = (int32_t)rintf(job->matrices->data[offset + c * stride] * p->factors[c]);
        ((int8_t *)to)[c * step] = (int8_t)code;
        job->sums[p->first_column + c] += code;
    }
}

static void pack_panels(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const pack_job *job = context;
    const jf_matrices *m = job->matrices;
    const jf_multiplier *format = job->multiplier;
    const size_t width = format->panel_width, panels = jf_divide_up(m->columns, width);
    for (size_t index = begin; index < end; index++) {
        const size_t matrix = index / panels, column = index % panels * width;
        panel p = {.source_offset = matrix * m->matrix_stride + column * m->column_stride,
                   .first_column = matrix * m->columns + column,
                   .count = JF_MIN(width, m->columns - column)};
        for (size_t c = 0; c < p.count; c++) {
            p.factors[c] = m->column_scales ? m->column_scales[p.first_column + c] : 1;
            job->sums[p.first_column + c] = 0;
        }
        if (format->precision == JF_PRECISION_INT8 && job->source->type == JF_FLOAT32)
            choose_scales(job, &p);
        float *to = job->packed + index * job->panel_floats;
        memset(to, 0, job->panel_floats * sizeof *to);
        for (size_t k = 0; k < m->depth; k++) {
            for (size_t segment = 0; segment < m->segments; segment++) {
                const size_t row = segment * job->words + k / format->word_elements;
                pack_row(job, &p, row_offset(m, &p, segment, k),
                         (char *)(to + row * jf_panel_row_floats(format)) +
                             k % format->word_elements * format->weight_bytes);
            }
        }
    }
}

/* Gives NULL if every zero point, as an int8, is 0. */
static jf_status list_zeros(const jf_step *step, size_t columns, const int32_t **zeros,
                            jf_error *err) {
    const jf_value *weights = step->inputs[JF_PRODUCT_B], *given = step->inputs[JF_PRODUCT_B_ZERO];
    const size_t stride = given && jf_value_count(given) > 1;
    int32_t *listed = NULL;
    for (size_t c = 0; c < columns; c++) {
        const uint8_t byte = given ? ((const uint8_t *)given->data)[c * stride] : 0;
        const int32_t zero = (byte ^ jf_byte_flip(weights->type)) + INT8_MIN;
        if (zero && !listed && !JF_ARENA_FILL(step->arena, listed, columns))
            return jf_fail_memory(err);
        if (zero)
            listed[c] = zero;
    }
    *zeros = listed;
    return JF_OK;
}

jf_status jf_narrow_weights_get(const jf_step *step, const jf_context *context,
                                const jf_multiplier *multiplier, const jf_matrices *matrices,
                                jf_narrow_weights *weights, jf_error *err) {
    const size_t columns = matrices->count * matrices->columns;
    const size_t panels =
        matrices->count * jf_divide_up(matrices->columns, multiplier->panel_width);
    pack_job job = {multiplier, matrices, step->inputs[JF_PRODUCT_B],
                    .words = jf_divide_up(matrices->depth, multiplier->word_elements)};
    job.panel_floats = matrices->segments * job.words * jf_panel_row_floats(multiplier);
    const bool from_floats = job.source->type == JF_FLOAT32;
    bool is_new;
    job.packed =
        jf_pack_cache_find(context->packs, step, from_floats ? JF_PACKED_NARROW : JF_PACKED_BYTES,
                           panels * job.panel_floats + 2 * columns, &is_new);
    if (!job.packed)
        return jf_fail_memory(err);
    job.scales = job.packed + panels * job.panel_floats;
    job.sums = (int32_t *)(job.scales + columns);
    if (is_new) {
        jf_parallel_for(context->pool, panels, JF_ELEMENTS_PER_PIECE / job.panel_floats,
                        pack_panels, &job);
        jf_pack_cache_commit(context->packs);
        jf_pack_discard_source(step);
    }
    *weights = (jf_narrow_weights){job.packed, job.sums, NULL, from_floats ? job.scales : NULL};
    return from_floats ? JF_OK : list_zeros(step, columns, &weights->zeros, err);
}
