#include "ops/narrow_rows.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "ops/bytes.h"

/* It is NaN or a normal number, so that its inverse is finite. */
static float scale_for_norm(double norm) {
    const float scale = (float)(norm * (1.0 / JF_INT16_ROW_NORM));
    return isfinite(scale) ? JF_MAX(scale, FLT_MIN) : NAN;
}

typedef struct {
    const jf_multiplier *multiplier;
    size_t row_elements;
    const float *x;
    _Atomic double largest;
} norm_job;

static void find_largest_norm(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    norm_job *job = context;
    double largest = 0;
    for (size_t row = begin; row < end; row++) {
        const double norm =
            job->multiplier->norm(job->row_elements, job->x + row * job->row_elements);
        largest = isnan(norm) ? INFINITY : JF_MAX(largest, norm);
    }
    double seen = job->largest;
    while (largest > seen && !atomic_compare_exchange_weak(&job->largest, &seen, largest))
        continue;
}

jf_row_coding jf_narrow_coding_fit(const jf_multiplier *multiplier, const jf_kernels *kernels,
                                   jf_pool *pool, size_t rows, size_t row_elements, size_t segments,
                                   const float *x) {
    if (multiplier->precision == JF_PRECISION_BF16)
        return (jf_row_coding){.scale = 1};
    if (multiplier->precision == JF_PRECISION_INT8) {
        const jf_byte_coding fit = jf_byte_coding_fit(kernels, pool, rows * row_elements, x);
        return (jf_row_coding){fit.scale, fit.zero, 0};
    }
    if (rows == 1 && segments == 1)
        return (jf_row_coding){.scale = scale_for_norm(multiplier->norm(row_elements, x))};
    norm_job job = {multiplier, row_elements, x, 0};
    jf_parallel_for(pool, rows, 2 * JF_ELEMENTS_PER_PIECE / row_elements, find_largest_norm, &job);
    return (jf_row_coding){.scale = scale_for_norm(job.largest * sqrt((double)segments))};
}

void jf_narrow_block(const jf_product *p, const jf_kernels *kernels, jf_product_rows *block) {
    /* A few rows at a time: they stay in L1, and no row waits for the division that it needs. */
    for (size_t first = 0; first < block->rows; first += JF_TILE_ROWS) {
        const size_t end = JF_MIN(first + JF_TILE_ROWS, block->rows);
        for (size_t r = first; r < end; r++)
            block->codings[r] =
                jf_narrow_coding_fit(p->multiplier, kernels, NULL, 1, p->depth, 1, block->table[r]);
        for (size_t r = first; r < end; r++) {
            float *words = block->patches + r * p->words;
            p->multiplier->encode(p->depth, block->table[r], 1 / block->codings[r].scale,
                                  block->codings[r].zero, words);
            block->table[r] = words;
        }
    }
}
