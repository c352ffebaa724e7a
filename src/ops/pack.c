#include "ops/pack.h"

#include <string.h>

#include "base/pages.h"

typedef struct {
    const jf_kernels *kernels;
    const jf_matrices *matrices;
    size_t width;
    float *packed;
} pack_job;

static void pack_row(const float *restrict from, size_t stride, const float *restrict scales,
                     size_t count, float *restrict to) {
    if (stride == 1)
        memcpy(to, from, count * sizeof *to);
    for (size_t i = 0; stride != 1 && i < count; i++)
        to[i] = from[i * stride];
    for (size_t i = 0; scales && i < count; i++)
        to[i] *= scales[i];
}

static void pack_panels(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const pack_job *job = context;
    const jf_matrices m = *job->matrices;
    const size_t width = job->width, panels = jf_divide_up(m.columns, width);
    const size_t panel_floats = m.segments * m.depth * width;
    for (size_t panel = begin; panel < end; panel++) {
        const size_t matrix = panel / panels, column = panel % panels * width;
        const size_t count = JF_MIN(width, m.columns - column);
        const float *from = m.data + matrix * m.matrix_stride + column * m.column_stride;
        const float *scales =
            m.column_scales ? m.column_scales + matrix * m.columns + column : NULL;
        float *to = job->packed + panel * panel_floats;
        if (count < width)
            memset(to, 0, panel_floats * sizeof *to);
        if (m.segments == 1 && m.depth_stride == 1 && !scales) {
            job->kernels->transpose(m.depth, count, from, m.column_stride, to, width);
            continue;
        }
        if (m.segments == 1 && m.column_stride == 1 && !scales &&
            width == job->kernels->fp32.panel_width) {
            job->kernels->fill_panel(m.depth, count, from, m.depth_stride, to);
            continue;
        }
        for (size_t k = 0; k < m.depth; k++)
            for (size_t segment = 0; segment < m.segments; segment++)
                pack_row(from + segment * m.segment_stride + k * m.depth_stride, m.column_stride,
                         scales, count, to + (segment * m.depth + k) * width);
    }
}

void jf_pack(const jf_kernels *kernels, jf_pool *pool, const jf_matrices *matrices,
             size_t panel_width, float *packed) {
    const size_t panel_floats = matrices->segments * matrices->depth * panel_width;
    if (panel_floats)
        jf_parallel_for(pool, matrices->count * jf_divide_up(matrices->columns, panel_width),
                        JF_ELEMENTS_PER_PIECE / panel_floats, pack_panels,
                        &(pack_job){kernels, matrices, panel_width, packed});
}

struct jf_pack_entry {
    struct jf_pack_entry *older;
    const jf_node *node, *batch_norm;
    int arrangement;
    bool filled; /* It is not, in the child of a fork that came in the middle of packing. */
    float *packed;
};

bool jf_pack_cache_init(jf_pack_cache *cache, size_t node_count) {
    *cache = (jf_pack_cache){.buckets = calloc(node_count + 1, sizeof(struct jf_pack_entry *))};
    cache->bucket_count = cache->buckets ? node_count + 1 : 0;
    return cache->buckets;
}

/* The nodes lie in one array, so each has a bucket to itself. */
static struct jf_pack_entry **bucket_of(const jf_pack_cache *cache, const jf_step *step) {
    return &cache->buckets[(uintptr_t)step->node / sizeof(jf_node) % cache->bucket_count];
}

static const jf_node *batch_norm_of(const jf_step *step) {
    return step->batch_norm ? step->batch_norm->node : NULL;
}

static float *find_filled(const jf_pack_cache *cache, const jf_step *step, int arrangement) {
    for (const struct jf_pack_entry *entry = *bucket_of(cache, step); entry; entry = entry->older)
        if (entry->node == step->node && entry->batch_norm == batch_norm_of(step) &&
            entry->arrangement == arrangement && entry->filled)
            return entry->packed;
    return NULL;
}

float *jf_pack_cache_find(jf_pack_cache *cache, const jf_step *step, int arrangement, size_t floats,
                          bool *is_new) {
    float *found = find_filled(cache, step, arrangement);
    *is_new = false;
    if (found)
        return found;
    float *packed = jf_pages_alloc(floats * sizeof *packed);
    struct jf_pack_entry *entry = packed ? malloc(sizeof *entry) : NULL;
    if (!entry) {
        free(packed);
        return NULL;
    }
    *entry = (struct jf_pack_entry){
        *bucket_of(cache, step), step->node, batch_norm_of(step), arrangement, false, packed};
    *bucket_of(cache, step) = cache->newest = entry;
    *is_new = true;
    return packed;
}

void jf_pack_cache_commit(jf_pack_cache *cache) {
    cache->newest->filled = true;
}

void jf_pack_discard_source(const jf_step *step) {
    const jf_value *weights = step->inputs[JF_PRODUCT_B];
    if (weights->is_disposable && !step->keeps_weights)
        jf_pages_discard(weights->data, jf_value_bytes(weights));
}

void jf_pack_restore_source(const jf_step *step, const jf_context *context, const jf_matrices *m) {
    const jf_value *weights = step->inputs[JF_PRODUCT_B];
    const float *packed = find_filled(context->packs, step, JF_PACKED_PLAIN);
    const size_t width = context->kernels->fp32.panel_width, rows = m->segments * m->depth;
    for (size_t column = 0; packed && weights->is_disposable && column < m->columns; column++)
        for (size_t row = 0; row < rows; row++)
            ((float *)
                 weights->data)[column * m->column_stride + row / m->depth * m->segment_stride +
                                row % m->depth * m->depth_stride] =
                packed[(column / width * rows + row) * width + column % width];
}

void jf_pack_cache_free(jf_pack_cache *cache) {
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (struct jf_pack_entry *entry = cache->buckets[i], *older; entry; entry = older) {
            older = entry->older;
            free(entry->packed);
            free(entry);
        }
    }
    free(cache->buckets);
}

jf_status jf_pack_prepare(jf_step *step, const jf_context *context, const jf_matrices *matrices,
                          size_t panel_width, const float **packed, jf_error *err) {
    const size_t floats = matrices->count * jf_packed_floats(matrices, panel_width);
    *packed = NULL;
    if (step->inputs[JF_PRODUCT_B]->known != JF_KNOWN_PER_SESSION) {
        step->scratch_bytes = floats * sizeof(float);
        return JF_OK;
    }
    bool is_new;
    float *room = jf_pack_cache_find(context->packs, step, JF_PACKED_PLAIN, floats, &is_new);
    if (!room)
        return jf_fail_memory(err);
    if (is_new) {
        jf_pack(context->kernels, context->pool, matrices, panel_width, room);
        jf_pack_cache_commit(context->packs);
        jf_pack_discard_source(step);
    }
    *packed = room;
    return JF_OK;
}
