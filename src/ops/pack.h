/* The right-hand side of a product, rearranged into the panels that the kernels read. */
#ifndef JF_OPS_PACK_H
#define JF_OPS_PACK_H

#include "ops/op.h"

/* One or more matrices, each with segments * depth rows. Strides are in floats. */
typedef struct {
    const float *data;
    size_t count, segments, depth, columns;
    size_t matrix_stride, segment_stride, depth_stride, column_stride;
    const float *column_scales; /* count * columns factors to apply, or NULL. */
} jf_matrices;

/* The floats that one of the matrices takes in panels of this width. */
static inline size_t jf_packed_floats(const jf_matrices *matrices, size_t panel_width) {
    return matrices->segments * matrices->depth * jf_round_up(matrices->columns, panel_width);
}

void jf_pack(const jf_kernels *kernels, jf_pool *pool, const jf_matrices *matrices,
             size_t panel_width, float *packed);

/* The packed weights of a part of a graph, which all its plans share. */
struct jf_pack_cache {
    struct jf_pack_entry **buckets, *newest;
    size_t bucket_count;
};

/* False with no memory. It can be freed even then, as can a zeroed one. */
bool jf_pack_cache_init(jf_pack_cache *cache, size_t node_count);

/* The arrangements. Those of widened weights are negative, and a precision is added to the last. */
enum { JF_PACKED_PLAIN, JF_PACKED_WINOGRAD, JF_PACKED_BYTES, JF_PACKED_STRAYS, JF_PACKED_NARROW };

/* The room for one arrangement of a step's weights, which must be known per session. If it is new,
 * the caller fills it and then calls jf_pack_cache_commit. NULL with no memory. */
float *jf_pack_cache_find(jf_pack_cache *cache, const jf_step *step, int arrangement, size_t floats,
                          bool *is_new);

void jf_pack_cache_commit(jf_pack_cache *cache);

/* Frees the memory of weights that have just been packed, if nothing else reads them. */
void jf_pack_discard_source(const jf_step *step);

/* Undoes that from their plain packing, for a plan that wants another. There is one matrix. */
void jf_pack_restore_source(const jf_step *step, const jf_context *context,
                            const jf_matrices *matrix);

void jf_pack_cache_free(jf_pack_cache *cache);

/* Gets the weights of a product ready. Constant ones are packed now, once for the session. For
 * others, *packed is NULL and the step's scratch starts with room to pack them in at each run. */
jf_status jf_pack_prepare(jf_step *step, const jf_context *context, const jf_matrices *matrices,
                          size_t panel_width, const float **packed, jf_error *err);

#endif
