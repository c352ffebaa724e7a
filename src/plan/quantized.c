/* A quantised model may spell a product of bytes as DequantizeLinear on both sides of a product of
 * floats. That product is given the bytes themselves. */
#include "ops/bytes.h"
#include "ops/narrow.h"
#include "plan/passes.h"

enum { CODES, SCALE, ZERO };

static bool dequantizes_bytes(const jf_step *step) {
    return jf_step_is(step, "DequantizeLinear") && jf_is_byte(step->inputs[CODES]->type) &&
           step->inputs[SCALE]->type == JF_FLOAT32 &&
           jf_node_integer(step->node, "block_size", 0) == 0;
}

/* The axis of the weights that has the product's columns, or -1 if it would not gain by bytes. */
static int column_axis(const jf_step *step) {
    const jf_shape *shape = &step->inputs[JF_PRODUCT_B]->shape;
    const bool is_conv = jf_step_is(step, "Conv");
    if (is_conv ? jf_node_integer(step->node, "group", 1) != 1
                : shape->rank != 2 || jf_node_integer(step->node, "transA", 0))
        return -1;
    const int axis =
        !is_conv && !(jf_step_is(step, "Gemm") && jf_node_integer(step->node, "transB", 0));
    const size_t count = jf_shape_count(shape);
    const bool pays = count > 0 && shape->dims[!axis] >= JF_FEWEST_NARROW_ELEMENTS &&
                      count / (size_t)shape->dims[axis] <= JF_MOST_INTEGER_DEPTH;
    return pays ? axis : -1;
}

static bool has_scale_for_each(const jf_step *dequantize, int axis) {
    const int64_t stated = jf_node_integer(dequantize->node, "axis", 1);
    return stated == axis || stated + dequantize->inputs[CODES]->shape.rank == axis;
}

jf_status jf_plan_use_bytes(jf_plan *plan, jf_error *err) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        jf_step *step = plan->steps.items[s];
        if (!jf_op_multiplies(step->op))
            continue;
        const jf_step *a = step->inputs[JF_PRODUCT_A]->producer;
        const jf_step *b = step->inputs[JF_PRODUCT_B]->deferred;
        if (!dequantizes_bytes(a) || !dequantizes_bytes(b) || jf_value_count(a->inputs[SCALE]) != 1)
            continue;
        const int axis = column_axis(step);
        if (axis < 0 || (jf_value_count(b->inputs[SCALE]) != 1 && !has_scale_for_each(b, axis)))
            continue;
        if (!jf_narrow_add_slots(step))
            return jf_fail_memory(err);
        step->inputs[JF_PRODUCT_A] = a->inputs[CODES];
        step->inputs[JF_PRODUCT_A_SCALE] = a->inputs[SCALE];
        step->inputs[JF_PRODUCT_A_ZERO] = a->inputs[ZERO];
        step->inputs[JF_PRODUCT_B] = b->inputs[CODES];
        step->inputs[JF_PRODUCT_B_SCALE] = b->inputs[SCALE];
        step->inputs[JF_PRODUCT_B_ZERO] = b->inputs[ZERO];
        /* Another plan may find A folded, and dequantise the weights after all. */
        step->inputs[JF_PRODUCT_B]->is_disposable = false;
    }
    jf_plan_sweep(plan);
    return JF_OK;
}
