/* Changes of element type. */
#include <string.h>

#include "ops/infer.h"
#include "ops/numbers.h"

static jf_status cast_infer(jf_step *step, jf_error *err) {
    jf_value *out = step->outputs[0];
    out->shape = step->inputs[0]->shape;
    if (step->inputs[1])
        out->type = step->inputs[1]->type;
    else
        JF_TRY(jf_type_from_onnx(jf_node_integer(step->node, "to", 0), &out->type, err));
    if (out->type == JF_STRING)
        return jf_fail(err, JF_UNSUPPORTED, "a cast to string is not supported");
    /* CastLike has no use for the elements of its second input. */
    step->inputs[1] = NULL;
    step->input_count = 1;
    step->is_view = out->type == step->inputs[0]->type;
    return JF_OK;
}

static void cast_range(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *x = step->inputs[0], *out = step->outputs[0];
    jf_convert(x->type, (const char *)x->data + begin * jf_type_bytes(x->type), end - begin,
               out->type, (char *)out->data + begin * jf_type_bytes(out->type));
}

static jf_status cast_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]), 1, cast_range);
    return JF_OK;
}

static jf_status bit_cast_infer(jf_step *step, jf_error *err) {
    const jf_value *x = step->inputs[0];
    jf_value *out = step->outputs[0];
    JF_TRY(jf_type_from_onnx(jf_node_integer(step->node, "to", 0), &out->type, err));
    if (jf_type_bytes(out->type) != jf_type_bytes(x->type) || out->type == JF_STRING)
        return jf_fail(err, JF_BAD_MODEL, "the bits of %s do not make a %s", jf_type_name(x->type),
                       jf_type_name(out->type));
    out->shape = x->shape;
    return JF_OK;
}

static jf_status bit_cast_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    memcpy(step->outputs[0]->data, step->inputs[0]->data, jf_value_bytes(step->outputs[0]));
    return JF_OK;
}

#define ELEMENTWISE .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0)

const jf_op jf_cast_ops[] = {
    {"Cast", 1, 1, cast_infer, cast_run, ELEMENTWISE},
    {"CastLike", 2, 2, cast_infer, cast_run, .type_inputs = JF_INPUT(1), ELEMENTWISE},
    {"BitCast", 1, 1, bit_cast_infer, bit_cast_run, ELEMENTWISE},
    {0},
};
