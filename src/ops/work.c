#include "ops/work.h"

#include <math.h>
#include <string.h>

#include "ops/shared.h"

static void add_operand(jf_work *work, size_t count, size_t element_bytes) {
    work->operations = fmax(work->operations, (double)count);
    work->bytes += (double)count * (double)element_bytes;
}

static bool has_type(const jf_step *step, const char *part) {
    return step->node && strstr(step->node->op_type, part);
}

/* How many multiply-adds go into each element of the result; 0 if it is no product. */
static double depth_of(const jf_step *step) {
    const jf_value *a = step->inputs[JF_PRODUCT_A], *b = step->inputs[JF_PRODUCT_B];
    if (!a || !b || a->shape.rank == 0 || b->shape.rank == 0)
        return 0;
    if (has_type(step, "Conv") && !has_type(step, "Transpose"))
        return (double)jf_shape_span(&b->shape, 1, b->shape.rank);
    if (has_type(step, "Gemm") && jf_node_integer(step->node, "transA", 0))
        return (double)a->shape.dims[0];
    return has_type(step, "MatMul") || has_type(step, "Gemm")
               ? (double)a->shape.dims[a->shape.rank - 1]
               : 0;
}

static size_t element_bytes(const jf_step *step, size_t input) {
    const bool is_narrowed = input == JF_PRODUCT_B && step->precision != JF_PRECISION_FP32 &&
                             step->precision != JF_PRECISION_TF32;
    if (!is_narrowed)
        return jf_type_bytes(step->inputs[input]->type);
    return step->precision == JF_PRECISION_INT8 ? 1 : 2;
}

jf_work jf_step_work(const jf_step *step) {
    const size_t results = jf_value_count(step->outputs[0]);
    /* These read no more of their first input than they give. */
    const bool picks = has_type(step, "Gather") || has_type(step, "Slice");
    jf_work work = {0};
    for (size_t i = 0; i < step->input_count; i++)
        if (step->inputs[i])
            add_operand(&work, picks && i == 0 ? results : jf_value_count(step->inputs[i]),
                        element_bytes(step, i));
    for (size_t i = 0; i < step->output_count; i++)
        add_operand(&work, jf_value_count(step->outputs[i]), jf_type_bytes(step->outputs[i]->type));
    if (step->op == &jf_op_attention) {
        const jf_attention_params *a = step->params;
        work.operations = 2.0 * (double)(a->batches * a->heads * a->queries) * (double)a->keys *
                          (double)(a->key_width + a->value_width);
    } else if (depth_of(step) > 0) {
        work.operations = 2.0 * (double)results * depth_of(step);
    }
    return work;
}

static void add_tensor(jf_work *work, const jf_tensor *tensor) {
    if (!tensor)
        return;
    const size_t count = jf_shape_count(&tensor->shape);
    add_operand(work, count, tensor->type == JF_STRING ? 0 : jf_type_bytes(tensor->type));
    for (size_t i = 0; tensor->type == JF_STRING && i < count; i++)
        work->bytes += (double)((const jf_string *)tensor->data)[i].length;
}

jf_work jf_call_work(const jf_call *call) {
    jf_work work = {0};
    for (size_t i = 0; i < call->input_count; i++)
        add_tensor(&work, call->inputs[i]);
    for (size_t i = 0; i < call->output_count; i++)
        add_tensor(&work, call->outputs[i]);
    return work;
}
