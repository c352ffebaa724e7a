#include "ops/bytes.h"

#include <math.h>
#include <stdatomic.h>

jf_byte_coding jf_byte_coding_of(jf_type type, const jf_value *scale, const jf_value *zero) {
    const uint8_t flip = jf_byte_flip(type), byte = zero ? *(const uint8_t *)zero->data : 0;
    return (jf_byte_coding){scale ? *(const float *)scale->data : 1, byte ^ flip, flip};
}

typedef struct {
    const jf_kernels *kernels;
    const float *x;
    _Atomic float sizes[2]; /* Of the two bounds. */
} bounds_job;

static void widen_bounds(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    bounds_job *job = context;
    float bounds[2] = {0, 0};
    job->kernels->widen_bounds(end - begin, job->x + begin, bounds);
    for (size_t i = 0; i < 2; i++) {
        const float size = fabsf(bounds[i]);
        float seen = job->sizes[i];
        while ((isnan(size) || size > seen) &&
               !atomic_compare_exchange_weak(&job->sizes[i], &seen, size))
            continue;
    }
}

jf_byte_coding jf_byte_coding_fit(const jf_kernels *kernels, jf_pool *pool, size_t count,
                                  const float *x) {
    float bounds[2] = {0, 0};
    if (pool) {
        bounds_job job = {kernels, x, {0, 0}};
        jf_parallel_for(pool, count, 2 * JF_ELEMENTS_PER_PIECE, widen_bounds, &job);
        bounds[0] = -job.sizes[0];
        bounds[1] = job.sizes[1];
    } else {
        kernels->widen_bounds(count, x, bounds);
    }
    const float scale = bounds[1] == bounds[0] ? 1 : (bounds[1] - bounds[0]) / UINT8_MAX;
    const float zero = rintf(-bounds[0] / scale);
    return (jf_byte_coding){scale, zero > 0 ? (int32_t)JF_MIN(zero, UINT8_MAX) : 0, 0};
}

typedef struct {
    const jf_kernels *kernels;
    const void *x;
    jf_byte_coding coding;
    void *out;
} coding_job;

static void quantize_part(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const coding_job *job = context;
    job->kernels->quantize(end - begin, (const float *)job->x + begin, job->coding,
                           (uint8_t *)job->out + begin);
}

void jf_quantize(const jf_context *context, size_t count, const float *x, jf_byte_coding coding,
                 uint8_t *out) {
    jf_parallel_for(context->pool, count, JF_ELEMENTS_PER_PIECE, quantize_part,
                    &(coding_job){context->kernels, x, coding, out});
}

static void dequantize_part(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const coding_job *job = context;
    job->kernels->dequantize(end - begin, (const uint8_t *)job->x + begin, job->coding,
                             (float *)job->out + begin);
}

void jf_dequantize(const jf_context *context, size_t count, const uint8_t *x, jf_byte_coding coding,
                   float *out) {
    jf_parallel_for(context->pool, count, JF_ELEMENTS_PER_PIECE, dequantize_part,
                    &(coding_job){context->kernels, x, coding, out});
}
