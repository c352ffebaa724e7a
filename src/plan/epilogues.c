/* A step whose result has one reader can often do that reader's work as it stores the result, which
 * saves a pass over memory. Each function here tries that for a host and its follower, whose other
 * input, if it has two, is other. */
#include "ops/bytes.h"
#include "ops/infer.h"
#include "plan/match.h"

/* This changes the packed weights, so it must not depend on the shapes of a plan. */
static bool take_batch_norm(jf_step *host, const jf_step *follower) {
    const jf_value *bias = host->inputs[JF_PRODUCT_BIAS];
    if (!jf_step_is(host, "Conv") || jf_is_byte(host->inputs[JF_PRODUCT_A]->type) ||
        host->batch_norm || host->inputs[JF_PRODUCT_ADDEND] ||
        host->inputs[JF_PRODUCT_B]->known != JF_KNOWN_PER_SESSION ||
        (bias && bias->known != JF_KNOWN_PER_SESSION))
        return false;
    for (size_t i = 1; i < follower->input_count; i++)
        if (follower->inputs[i]->known != JF_KNOWN_PER_SESSION)
            return false;
    host->batch_norm = follower;
    return true;
}

static bool take_sum(jf_step *host, jf_value *other) {
    const jf_shape *shape = &host->outputs[0]->shape;
    if (!host->inputs[JF_PRODUCT_BIAS] && !host->batch_norm &&
        jf_spans_axes(other, shape, host->axes))
        host->inputs[JF_PRODUCT_BIAS] = other;
    else if (!host->inputs[JF_PRODUCT_ADDEND] && jf_value_count(other) == jf_shape_count(shape))
        host->inputs[JF_PRODUCT_ADDEND] = other;
    else
        return false;
    host->input_count = JF_MAX(host->input_count, JF_PRODUCT_INPUTS);
    return true;
}

/* A product of bytes can give floats, as dynamically quantised models ask: by a Cast, then a Mul.
 */
static bool take_cast(jf_step *host, const jf_step *follower) {
    host->takes_addend = jf_step_is(follower, "Cast") && follower->outputs[0]->type == JF_FLOAT32;
    return host->takes_addend;
}

static bool take_scale(jf_step *host, jf_value *other) {
    if (!jf_is_byte(host->inputs[JF_PRODUCT_A]->type) || host->inputs[JF_PRODUCT_B_SCALE] ||
        host->inputs[JF_PRODUCT_BIAS] || host->inputs[JF_PRODUCT_ADDEND] ||
        (jf_value_count(other) != 1 && !jf_spans_axes(other, &host->outputs[0]->shape, host->axes)))
        return false;
    host->inputs[JF_PRODUCT_B_SCALE] = other;
    return true;
}

static bool extend_product(jf_step *host, const jf_step *follower, jf_value *other) {
    if (host->unary.kind || follower->takes_addend)
        return false;
    if (jf_step_is(follower, "BatchNormalization"))
        return take_batch_norm(host, follower);
    if (jf_step_is(follower, "Add"))
        return take_sum(host, other);
    if (jf_step_is(follower, "Mul"))
        return take_scale(host, other);
    host->unary = follower->unary;
    return host->unary.kind != JF_UNARY_NONE;
}

static bool extend_layer_norm(jf_step *host, const jf_step *follower, jf_value *other) {
    enum { SCALE = 1, SHIFT = 2 };
    const size_t slot = jf_step_is(follower, "Mul")   ? SCALE
                        : jf_step_is(follower, "Add") ? SHIFT
                                                      : 0;
    if (!slot || host->inputs[slot] || host->inputs[SHIFT] ||
        !jf_spans_axes(other, &host->outputs[0]->shape, host->axes))
        return false;
    host->inputs[slot] = other;
    host->input_count = SHIFT + 1;
    return true;
}

/* A matrix product's rows may be grouped in any way, as they are after a Gemm in a transformer. */
static bool take_view(jf_step *host, const jf_step *follower) {
    const jf_shape *from = &host->outputs[0]->shape, *to = &follower->outputs[0]->shape;
    if (jf_step_is(host, "Conv") || to->rank == 0 ||
        to->dims[to->rank - 1] != from->dims[from->rank - 1])
        return false;
    host->axes = 1U << (to->rank - 1);
    return true;
}

static bool extend(jf_step *host, const jf_step *follower, jf_value *other) {
    if (host->op == &jf_op_attention)
        return jf_attention_take_on(host, follower);
    if (host->takes_addend && follower->is_view)
        return take_view(host, follower);
    if (!jf_shape_equal(&host->outputs[0]->shape, &follower->outputs[0]->shape))
        return false;
    if (jf_step_is(host, "LayerNormalization"))
        return extend_layer_norm(host, follower, other);
    if (jf_op_multiplies(host->op) && host->outputs[0]->type == JF_INT32)
        return take_cast(host, follower);
    return host->takes_addend && extend_product(host, follower, other);
}

/* The host moves down to the follower's place, where all of the follower's inputs are ready. What
 * stays in its old place has no outputs, so the sweep drops it. */
static jf_status take_over(jf_plan *plan, jf_step *old_host, size_t place, jf_error *err) {
    const jf_step *follower = plan->steps.items[place];
    jf_step *host;
    if (!JF_ARENA_FILL(&plan->arena, host, 1))
        return jf_fail_memory(err);
    *host = *old_host;
    old_host->output_count = 0;
    plan->steps.items[place] = host;
    host->outputs[0] = follower->outputs[0];
    host->outputs[0]->producer = host;
    if (host->takes_addend && !follower->is_view)
        host->type = jf_arena_printf(&plan->arena, "%s+%s", host->type, follower->type);
    return host->type ? JF_OK : jf_fail_memory(err);
}

jf_status jf_plan_fuse_epilogues(jf_plan *plan, jf_error *err) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *follower = plan->steps.items[s];
        const size_t sides = jf_step_is(follower, "Add") || jf_step_is(follower, "Mul") ? 2 : 1;
        for (size_t side = 0; side < sides; side++) {
            const jf_value *value = follower->inputs[side];
            jf_step *host = value && value->reader_count == 1 ? value->producer : NULL;
            if (host && host->output_count == 1 &&
                extend(host, follower, follower->inputs[!side])) {
                JF_TRY(take_over(plan, host, s, err));
                break;
            }
        }
    }
    jf_plan_sweep(plan);
    return JF_OK;
}
