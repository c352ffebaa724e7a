/* Random numbers. They are evaluated, so that no plan computes them ahead. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "ops/infer.h"
#include "ops/numbers.h"

enum { NORMAL, UNIFORM };

/* A node with a seed has a stream, of which each run takes the next part. */
static jf_status noise_open(const jf_node *node, int64_t opset, void **state, jf_error *err) {
    (void)opset;
    if (!jf_node_attribute(node, "seed"))
        return JF_OK;
    const float seed = jf_node_real(node, "seed", 0);
    uint32_t bits;
    memcpy(&bits, &seed, sizeof bits);
    _Atomic uint64_t *stream = *state = malloc(sizeof *stream);
    if (!stream)
        return jf_fail_memory(err);
    atomic_init(stream, (uint64_t)bits << 32);
    return JF_OK;
}

/* The number at a place of SplitMix64's sequence, from 0 up to 1. */
static double uniform_at(uint64_t place) {
    return (double)(jf_hash_mix(place * UINT64_C(0x9e3779b97f4a7c15)) >> 11) * 0x1p-53;
}

/* By Box and Muller's method, from two places. */
static double normal_at(uint64_t place) {
    return sqrt(-2 * log(1 - uniform_at(place))) * cos(2 * M_PI * uniform_at(place + 1));
}

static jf_status make_output(const jf_call *call, jf_error *err) {
    const jf_tensor *like = call->inputs[0];
    const jf_attribute *dims = jf_node_attribute(call->node, "shape");
    jf_type type;
    JF_TRY(jf_type_from_onnx(jf_node_integer(call->node, "dtype", like ? like->type : JF_FLOAT32),
                             &type, err));
    if (jf_type_kind(type) != 'f')
        return jf_fail(err, JF_UNSUPPORTED, "%s is not supported, only floats", jf_type_name(type));
    if (like)
        return jf_tensor_allocate(type, &like->shape, call->outputs, err);
    if (!dims)
        return jf_fail(err, JF_BAD_MODEL, "it has no shape");
    jf_shape shape;
    JF_TRY(jf_shape_set(&shape, (int64_t)dims->integer_count, dims->integers, err));
    return jf_tensor_allocate(type, &shape, call->outputs, err);
}

static jf_status noise_evaluate(const jf_call *call, jf_error *err) {
    JF_TRY(make_output(call, err));
    const jf_tensor *out = call->outputs[0];
    const size_t count = jf_shape_count(&out->shape);
    uint64_t first = 0;
    if (call->state)
        first = atomic_fetch_add((_Atomic uint64_t *)call->state, 2 * count);
    else if (getentropy(&first, sizeof first) != 0)
        return jf_fail_errno(err, "cannot get a seed");
    const bool is_normal = call->op->variant == NORMAL;
    const double shift = jf_node_real(call->node, is_normal ? "mean" : "low", 0);
    const double scale = is_normal ? jf_node_real(call->node, "scale", 1)
                                   : jf_node_real(call->node, "high", 1) - shift;
    for (size_t i = 0; i < count; i++) {
        const double draw = (is_normal ? normal_at : uniform_at)(first + 2 * i);
        jf_numbers_store('f', &(jf_number){.real = shift + scale * draw}, 1, out->type, out->data,
                         (ptrdiff_t)i);
    }
    return JF_OK;
}

#define NOISE(kind)                                                                                \
    .variant = (kind), .evaluate = noise_evaluate, .open = noise_open, .close = free, .varies = true

const jf_op jf_noise_ops[] = {
    {"RandomNormal", 0, 0, NOISE(NORMAL)},
    {"RandomNormalLike", 1, 1, NOISE(NORMAL)},
    {"RandomUniform", 0, 0, NOISE(UNIFORM)},
    {0},
};
