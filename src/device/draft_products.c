/* The commands of MatMul, Gemm, Conv and attention. */
#include "device/draft.h"
#include "ops/infer.h"
#include "ops/shared.h"
#include "plan/passes.h"

bool jf_step_uses_tensor_cores(const jf_step *step) {
    return step->op == &jf_op_attention || jf_op_multiplies(step->op);
}

jf_precision jf_device_precision(const jf_backend *backend, const jf_step *step) {
    const jf_precision precision = jf_backend_precision(backend, step->wanted.precision);
    /* The attention kernel has tensor cores only for 16 bits. */
    return step->op == &jf_op_attention && precision == JF_PRECISION_TF32 ? JF_PRECISION_FP32
                                                                          : precision;
}

jf_type jf_stored_type(jf_precision precision) {
    return precision == JF_PRECISION_FP16   ? JF_FLOAT16
           : precision == JF_PRECISION_BF16 ? JF_BFLOAT16
                                            : JF_FLOAT32;
}

static bool draft_attention(jf_command_draft *draft, const jf_step *step, jf_precision precision) {
    const jf_attention_params *a = step->params;
    const jf_type type = jf_stored_type(precision);
    jf_buffer *buffers[JF_OPERANDS] = {
        jf_draft_buffer(draft, type, jf_value_count(step->outputs[0])),
        [JF_D] = jf_draft_stored(draft, step->inputs[JF_ATTENTION_MASK])};
    for (size_t i = JF_ATTENTION_Q; i <= JF_ATTENTION_V; i++)
        buffers[JF_A + i] = jf_draft_converted(draft, step->inputs[i], type);
    jf_draft_note(draft, step->outputs[0])->buffer = buffers[JF_OUT];
    jf_command *command = jf_draft_command(draft, JF_COMMAND_ATTENTION, buffers);
    command->precision = precision;
    command->attention = (jf_attention_form){
        a->batches,   a->heads,       a->queries,        a->keys,
        a->key_width, a->value_width, .scale = a->scale, .clears_nan = a->clears_nan};
    for (size_t i = 0; i <= JF_ATTENTION_OUT; i++)
        for (size_t axis = 0; axis < JF_ATTENTION_RANK; axis++)
            command->attention.strides[i == JF_ATTENTION_OUT ? JF_OUT : JF_A + i][axis] =
                a->strides[i].of[axis];
    return !a->weigh && a->heads_per_key <= 1;
}

/* False where each operand broadcasts along some axes of the batch but not all. */
static bool describe_product(const jf_step *step, jf_product_form *form) {
    const jf_shape *a = &step->inputs[JF_PRODUCT_A]->shape, *b = &step->inputs[JF_PRODUCT_B]->shape;
    const bool is_gemm = jf_step_is(step, "Gemm");
    *form =
        (jf_product_form){.batches = 1,
                          .a_is_transposed = is_gemm && jf_node_integer(step->node, "transA", 0),
                          .b_is_transposed = is_gemm && jf_node_integer(step->node, "transB", 0),
                          .scale = is_gemm ? jf_node_real(step->node, "alpha", 1) : 1};
    form->depth = a->dims[form->a_is_transposed ? 0 : a->rank - 1];
    form->columns = b->rank == 1 ? 1 : b->dims[b->rank - 1 - form->b_is_transposed];
    const int64_t count = jf_value_count(step->outputs[0]);
    const int64_t a_count = jf_shape_span(a, 0, a->rank - 2),
                  b_count = jf_shape_span(b, 0, b->rank - 2);
    form->rows = b_count == 1 ? count / form->columns : a->rank == 1 ? 1 : a->dims[a->rank - 2];
    if (b_count == 1)
        return true;
    form->batches = count / form->rows / form->columns;
    form->a_stride = a_count == 1 ? 0 : form->rows * form->depth;
    form->b_stride = form->depth * form->columns;
    return b_count == form->batches && (a_count == 1 || a_count == form->batches);
}

static jf_buffer *draft_weights(jf_command_draft *draft, const jf_step *step, jf_type type,
                                jf_command *command) {
    jf_value *weights = step->inputs[JF_PRODUCT_B];
    if (command->kind == JF_COMMAND_CONVOLUTION)
        return jf_draft_constant(draft,
                                 (jf_constant){JF_CONSTANT_FILTERS, weights, step->batch_norm},
                                 type, jf_value_count(weights));
    /* What is deferred is a transpose, and the product reads through it. */
    command->product.b_is_transposed ^= weights->deferred != NULL;
    return jf_draft_converted(draft, weights->deferred ? weights->deferred->inputs[0] : weights,
                              type);
}

/* Gemm's C, where it is no plain bias. */
static jf_buffer *draft_scaled_term(jf_command_draft *draft, const jf_step *step) {
    const jf_shape *shape = &step->outputs[0]->shape;
    jf_value *c = step->inputs[JF_PRODUCT_BIAS];
    jf_buffer *term = jf_draft_buffer(draft, JF_FLOAT32, jf_shape_count(shape));
    jf_draft_map(
        draft, JF_MAP_COPY, shape,
        (jf_strided[JF_C + 1]){jf_dense(term, shape, shape->rank),
                               jf_dense(jf_draft_stored(draft, c), &c->shape, shape->rank)})
        ->unary = (jf_unary){JF_UNARY_AFFINE, jf_node_real(step->node, "beta", 1), 0};
    return term;
}

/* Finds the bias and the addend. They join the product's own command if they suit its type. */
static bool draft_terms(jf_command_draft *draft, const jf_step *step, jf_type type, size_t columns,
                        jf_buffer *terms[2]) {
    jf_value *bias = step->inputs[JF_PRODUCT_BIAS];
    if (bias && !step->takes_addend) {
        terms[1] = draft_scaled_term(draft, step);
        return type == JF_FLOAT32;
    }
    jf_value *values[] = {step->batch_norm ? NULL : bias, step->inputs[JF_PRODUCT_ADDEND]};
    bool join = true;
    for (size_t i = 0; i < 2 && type != JF_FLOAT32; i++)
        join = join && (!values[i] || jf_draft_can_narrow(draft, values[i], type));
    for (size_t i = 0; i < 2; i++)
        terms[i] =
            join ? jf_draft_converted(draft, values[i], type) : jf_draft_stored(draft, values[i]);
    if (step->batch_norm)
        terms[0] = jf_draft_constant(
            draft, (jf_constant){JF_CONSTANT_SHIFTS, bias, step->batch_norm}, type, columns);
    return join;
}

bool jf_draft_product(jf_command_draft *draft, const jf_step *step) {
    const jf_precision precision = jf_device_precision(draft->backend, step);
    if (step->op == &jf_op_attention)
        return draft_attention(draft, step, precision);
    const jf_value *out = step->outputs[0];
    const bool convolves = jf_step_is(step, "Conv");
    jf_command form = {convolves ? JF_COMMAND_CONVOLUTION : JF_COMMAND_PRODUCT,
                       .precision = precision};
    if (step->inputs[JF_PRODUCT_A]->type != JF_FLOAT32 ||
        !(convolves ? jf_describe_window(step, &form.window) && step->inputs[JF_PRODUCT_B]->known
                    : describe_product(step, &form.product)))
        return false;
    const jf_type type = jf_stored_type(precision);
    const int64_t columns = convolves ? form.window.filters : form.product.columns;
    jf_buffer *terms[2] = {0};
    jf_buffer *buffers[JF_OPERANDS] = {jf_draft_buffer(draft, type, jf_value_count(out))};
    buffers[JF_A] = jf_draft_converted(draft, step->inputs[JF_PRODUCT_A], type);
    buffers[JF_B] = draft_weights(draft, step, type, &form);
    const bool terms_join = draft_terms(draft, step, type, (size_t)columns, terms);
    if (terms_join) {
        buffers[JF_C] = terms[0];
        buffers[JF_D] = terms[1];
        form.unary = step->unary;
        jf_draft_note(draft, out)->buffer = buffers[JF_OUT];
    }
    jf_command *command = jf_draft_command(draft, form.kind, buffers);
    memcpy(form.operands, command->operands, sizeof form.operands);
    *command = form;
    if (terms_join)
        return true;
    const jf_shape flat = {2, {(int64_t)jf_value_count(out) / columns, columns}};
    jf_draft_map(draft, JF_MAP_ADD, &flat,
                 (jf_strided[]){jf_dense(jf_draft_result(draft, out, JF_FLOAT32), &flat, 2),
                                jf_dense(buffers[JF_OUT], &flat, 2),
                                jf_dense(terms[0], &(jf_shape){1, {columns}}, 2),
                                jf_dense(terms[1], &flat, 2)})
        ->unary = step->unary;
    return true;
}
