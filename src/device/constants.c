/* Puts weights into the form and the type that commands read, and onto the device. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/bfloat16.h"
#include "device/card.h"
#include "ops/shared.h"

/* To the nearest, and to even in a tie. jf_convert would take seconds over a model's weights. */
static uint16_t to_float16(float x) {
    const uint16_t sign = signbit(x) ? 0x8000 : 0;
    float size = fabsf(x);
    if (!(size < 65520))
        return sign | (isnan(x) ? 0x7e00 : 0x7c00);
    const bool is_subnormal = size < 0x1p-14F;
    if (is_subnormal)
        size += 0.5F; /* Its last bit is then worth 2^-24, as the result's is. */
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    if (is_subnormal)
        return sign | (uint16_t)bits;
    return sign | (uint16_t)((bits - ((127U - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13);
}

static void arrange_filters(const jf_value *weights, const float *scales, float *to) {
    const size_t filters = (size_t)weights->shape.dims[0], depth = (size_t)weights->shape.dims[1];
    const size_t taps = jf_shape_span(&weights->shape, 2, weights->shape.rank);
    for (size_t filter = 0; filter < filters; filter++) {
        const float *from = (const float *)weights->data + filter * depth * taps;
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t channel = 0; channel < depth; channel++)
                *to++ = from[channel * taps + tap] * (scales ? scales[filter] : 1);
    }
}

/* For any form but the plain one. NULL with no memory. */
static float *arrange(const jf_constant *constant, size_t count) {
    const jf_step *norm = constant->batch_norm;
    const size_t channels = norm ? jf_value_count(norm->inputs[1]) : 0;
    float *to = calloc(count + 2 * channels, sizeof *to);
    if (!to)
        return NULL;
    float *scales = to + count, *shifts = scales + channels;
    if (norm)
        jf_batch_norm_affine(norm, scales, shifts);
    if (constant->form == JF_CONSTANT_FILTERS) {
        arrange_filters(constant->value, norm ? scales : NULL, to);
        return to;
    }
    const float *bias = constant->value ? constant->value->data : NULL;
    for (size_t i = 0; i < channels; i++)
        to[i] = constant->form == JF_CONSTANT_SCALES ? scales[i]
                                                     : shifts[i] + (bias ? bias[i] * scales[i] : 0);
    return to;
}

static jf_status upload_as(jf_backend *backend, const void *data, jf_type type, size_t count,
                           void **fixed, jf_error *err) {
    uint16_t *narrow = NULL;
    if (type == JF_FLOAT16 || type == JF_BFLOAT16) {
        const float *floats = data;
        data = narrow = malloc(count * sizeof *narrow);
        if (!narrow)
            return jf_fail_memory(err);
        for (size_t i = 0; i < count; i++)
            narrow[i] = type == JF_FLOAT16 ? to_float16(floats[i]) : jf_nearest_bfloat16(floats[i]);
    }
    const jf_status status =
        backend->plugin->upload(backend->card, data, count * jf_type_bytes(type), fixed, err);
    free(narrow);
    return status;
}

static jf_status upload(jf_backend *backend, const jf_constant *constant, jf_type type,
                        size_t count, void **fixed, jf_error *err) {
    if (constant->form == JF_CONSTANT_PLAIN)
        return upload_as(backend, constant->value->data, type, count, fixed, err);
    float *arranged = arrange(constant, count);
    const jf_status status =
        arranged ? upload_as(backend, arranged, type, count, fixed, err) : jf_fail_memory(err);
    free(arranged);
    return status;
}

typedef struct {
    /* The name belongs to the graph's edge. The data alone could be in a plan that has gone. */
    struct {
        const void *name, *data, *batch_norm;
        jf_constant_form form;
        jf_type type;
    } key;
    void *fixed;
    jf_backend *backend;
} shared_weights;

static int compare_keys(const void *a, const void *b) {
    return memcmp(a, b, offsetof(shared_weights, fixed));
}

static void release_weights(void *entry) {
    const shared_weights *weights = entry;
    weights->backend->plugin->release(weights->backend->card, weights->fixed);
    free(entry);
}

jf_status jf_constant_upload(jf_backend *backend, const jf_constant *constant, jf_type type,
                             size_t count, void **fixed, jf_error *err) {
    if (!jf_constant_is_shared(constant))
        return upload(backend, constant, type, count, fixed, err);
    const jf_value *value = constant->value;
    shared_weights wanted = {{value ? value->name : NULL, value ? value->data : NULL,
                              constant->batch_norm ? constant->batch_norm->node : NULL,
                              constant->form, type},
                             .backend = backend};
    shared_weights **found = tfind(&wanted, &backend->weights, compare_keys);
    if (!found) {
        JF_TRY(upload(backend, constant, type, count, &wanted.fixed, err));
        shared_weights *kept = malloc(sizeof *kept);
        if (kept) {
            *kept = wanted;
            found = tsearch(kept, &backend->weights, compare_keys);
        }
        if (!found) {
            backend->plugin->release(backend->card, wanted.fixed);
            free(kept);
            return jf_fail_memory(err);
        }
    }
    *fixed = (*found)->fixed;
    return JF_OK;
}

void jf_backend_release_weights(jf_backend *backend) {
    tdestroy(backend->weights, release_weights);
    backend->weights = NULL;
}
