#include "ops/narrow_weights.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/bfloat16.h"
#include "ops/bytes.h"
#include "ops/narrow_rows.h"

typedef struct {
    const jf_multiplier *multiplier;
    const jf_matrices *matrices;
    const jf_value *bytes;              /* Or NULL, for the floats of the matrices. */
    size_t words, panel_floats, panels; /* The first is of one segment. */
    float *packed, *scales;
    int32_t *sums;
    size_t *first_strays; /* While strays is NULL, they are counted here, one place on. */
    jf_stray_weight *strays;
} pack_job;

/* The columns of one panel. */
typedef struct {
    size_t source_offset, first_column, count;
    float factors[JF_MOST_PANEL_WIDTH];
    size_t stray_counts[JF_MOST_PANEL_WIDTH];
} panel;

static size_t row_offset(const jf_matrices *m, const panel *p, size_t segment, size_t k) {
    return p->source_offset + segment * m->segment_stride + k * m->depth_stride;
}

/* Where pairs are limited, the scale keeps them within that, and for int16 it keeps the norm within
 * its limit. A column that is not finite gets a
 * scale of NaN, and so do its results. */
static void choose_scales(const pack_job *job, panel *p) {
    const jf_matrices *m = job->matrices;
    float largest[JF_MOST_PANEL_WIDTH] = {0};
    double squares[JF_MOST_PANEL_WIDTH] = {0};
    for (size_t k = 0; k < m->depth; k++) {
        for (size_t segment = 0; segment < m->segments; segment++) {
            const float *row = m->data + row_offset(m, p, segment, k);
            const bool ends_pair = job->multiplier->limits_pairs && k % 2;
            const float *partners = ends_pair ? row - m->depth_stride : row;
            const float share = ends_pair ? 1 : 0;
            for (size_t c = 0; c < p->count; c++) {
                const float weight = row[c * m->column_stride];
                const float pair = weight + share * partners[c * m->column_stride];
                largest[c] = JF_MAX(largest[c], JF_MAX(fabsf(weight), fabsf(pair)));
                squares[c] += (double)weight * weight;
            }
        }
    }
    for (size_t c = 0; c < p->count; c++) {
        const float least =
            job->multiplier->precision == JF_PRECISION_INT8
                ? largest[c] / INT8_MAX
                : JF_MAX(largest[c] / INT16_MAX, (float)(sqrt(squares[c]) / JF_INT16_COLUMN_NORM));
        const float scale = isfinite(squares[c]) ? JF_MAX(least, FLT_MIN) : NAN;
        job->scales[p->first_column + c] = scale * p->factors[c];
        p->factors[c] = isnormal(scale) ? 1 / scale : 0;
    }
}

/* Takes out the second weight of each pair that is over the limit. */
static void find_strays(const pack_job *job, panel *p, size_t segment, size_t k, int8_t *seconds) {
    for (size_t c = 0; c < p->count; c++) {
        int8_t *second = seconds + c * job->multiplier->word_elements;
        if (abs(second[-1] + *second) <= -INT8_MIN)
            continue;
        if (job->strays)
            job->strays[job->first_strays[p->first_column + c] + p->stray_counts[c]] =
                (jf_stray_weight){(uint16_t)segment, (uint16_t)k, (uint8_t)(p->first_column + c),
                                  *second};
        p->stray_counts[c]++;
        *second = 0;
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
    const uint8_t *bytes = job->bytes ? job->bytes->data : NULL;
    const uint8_t flip = job->bytes ? jf_byte_flip(job->bytes->type) : 0;
    for (size_t c = 0; c < p->count; c++) {
        int32_t code = 0;
        if (bytes)
            code = (bytes[offset + c * stride] ^ flip) + INT8_MIN;
        else if (p->factors[c] != 0)
            code = (int32_t)rintf(job->matrices->data[offset + c * stride] * p->factors[c]);
        if (job->multiplier->precision == JF_PRECISION_INT16)
            ((int16_t *)to)[c * step] = (int16_t)code;
        else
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
        if (format->precision != JF_PRECISION_BF16 && !job->bytes)
            choose_scales(job, &p);
        float *to = job->packed + index * job->panel_floats;
        memset(to, 0, job->panel_floats * sizeof *to);
        for (size_t k = 0; k < m->depth; k++) {
            for (size_t segment = 0; segment < m->segments; segment++) {
                const size_t row = segment * job->words + k / format->word_elements;
                int8_t *first = (int8_t *)(to + row * jf_panel_row_floats(format)) +
                                k % format->word_elements * format->weight_bytes;
                pack_row(job, &p, row_offset(m, &p, segment, k), first);
                if (format->limits_pairs && k % 2 && job->bytes)
                    find_strays(job, &p, segment, k, first);
            }
        }
        for (size_t c = 0; !job->strays && c < p.count; c++)
            job->first_strays[p.first_column + c + 1] = p.stray_counts[c];
    }
}

static pack_job lay_out(const jf_multiplier *multiplier, const jf_matrices *matrices) {
    pack_job job = {
        multiplier, matrices, .words = jf_divide_up(matrices->depth, multiplier->word_elements),
        .panels = matrices->count * jf_divide_up(matrices->columns, multiplier->panel_width)};
    job.panel_floats = matrices->segments * job.words * jf_panel_row_floats(multiplier);
    return job;
}

size_t jf_narrow_room_floats(const jf_multiplier *multiplier, const jf_matrices *matrices) {
    const pack_job job = lay_out(multiplier, matrices);
    const size_t column_bytes = sizeof *job.first_strays + sizeof *job.scales + sizeof *job.sums;
    return job.panels * job.panel_floats +
           (matrices->count * matrices->columns + 1) * column_bytes / sizeof(float);
}

static pack_job job_in(const jf_multiplier *multiplier, const jf_matrices *matrices, float *room) {
    const size_t columns = matrices->count * matrices->columns;
    pack_job job = lay_out(multiplier, matrices);
    job.packed = room;
    job.first_strays = (size_t *)(room + job.panels * job.panel_floats);
    job.scales = (float *)(job.first_strays + columns + 1);
    job.sums = (int32_t *)(job.scales + columns);
    return job;
}

static void pack_all(const jf_context *context, pack_job job) {
    jf_parallel_for(context->pool, job.panels, JF_ELEMENTS_PER_PIECE / job.panel_floats,
                    pack_panels, &job);
}

static jf_narrow_weights result_of(pack_job job) {
    return (jf_narrow_weights){job.packed,
                               {.column_sums = job.sums,
                                .column_scales = job.bytes ? NULL : job.scales,
                                .strays = job.strays,
                                .first_strays = job.first_strays}};
}

void jf_narrow_pack(const jf_context *context, const jf_multiplier *multiplier,
                    const jf_matrices *matrices, float *room) {
    pack_all(context, job_in(multiplier, matrices, room));
}

jf_narrow_weights jf_narrow_weights_in(const jf_multiplier *multiplier, const jf_matrices *matrices,
                                       float *room) {
    return result_of(job_in(multiplier, matrices, room));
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
    const bool from_floats = step->inputs[JF_PRODUCT_B]->type == JF_FLOAT32;
    bool is_new;
    float *room = jf_pack_cache_find(context->packs, step,
                                     from_floats ? JF_PACKED_NARROW + (int)multiplier->precision
                                                 : JF_PACKED_BYTES,
                                     jf_narrow_room_floats(multiplier, matrices), &is_new);
    if (!room)
        return jf_fail_memory(err);
    pack_job job = job_in(multiplier, matrices, room);
    job.bytes = from_floats ? NULL : step->inputs[JF_PRODUCT_B];
    if (is_new) {
        pack_all(context, job);
        job.first_strays[0] = 0;
        for (size_t c = 0; c < columns; c++)
            job.first_strays[c + 1] += job.first_strays[c];
        jf_pack_cache_commit(context->packs);
    }
    /* Now that the strays are counted, packing again lists them. */
    const size_t stray_bytes = job.first_strays[columns] * sizeof *job.strays;
    if (stray_bytes) {
        job.strays = (jf_stray_weight *)jf_pack_cache_find(context->packs, step, JF_PACKED_STRAYS,
                                                           jf_divide_up(stray_bytes, sizeof(float)),
                                                           &is_new);
        if (!job.strays)
            return jf_fail_memory(err);
        if (is_new) {
            pack_all(context, job);
            jf_pack_cache_commit(context->packs);
        }
    }
    if (is_new)
        jf_pack_discard_source(step);
    *weights = result_of(job);
    return from_floats ? JF_OK : list_zeros(step, columns, &weights->terms.column_zeros, err);
}
