/* Element-wise operators of several inputs, with broadcasting. */
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

_Static_assert((int)JF_MINIMUM == (int)JF_BINARY_MIN, "the kernels' operations come first");

enum { OUT, A, B, CONDITION };

typedef struct {
    const jf_kernels *kernels;
    jf_arithmetic operation;
    const jf_value *out, *a, *b;
} combine_job;

static void combine_floats(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                           size_t length) {
    const combine_job *job = context;
    job->kernels->binary((jf_binary_kind)job->operation, length,
                         (const float *)job->a->data + offsets[A], (size_t)steps[A],
                         (const float *)job->b->data + offsets[B], (size_t)steps[B],
                         (float *)job->out->data + offsets[OUT]);
}

static void combine_numbers(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                            size_t length) {
    const combine_job *job = context;
    const char a_kind = jf_type_kind(job->a->type), b_kind = jf_type_kind(job->b->type);
    /* Only Pow mixes types. */
    const bool as_reals = a_kind != b_kind && (a_kind == 'f' || b_kind == 'f');
    const char kind = (char)(as_reals ? 'f' : a_kind);
    jf_number a[JF_NUMBER_BATCH], b[JF_NUMBER_BATCH];
    for (ptrdiff_t done = 0; done < (ptrdiff_t)length; done += JF_NUMBER_BATCH) {
        const size_t count = JF_MIN(length - (size_t)done, JF_NUMBER_BATCH);
        jf_numbers_load(job->a->type, job->a->data, offsets[A] + done * steps[A], steps[A], count,
                        a);
        jf_numbers_load(job->b->type, job->b->data, offsets[B] + done * steps[B], steps[B], count,
                        b);
        for (size_t i = 0; i < count; i++) {
            if (as_reals) {
                a[i].real = jf_number_real(a_kind, a[i]);
                b[i].real = jf_number_real(b_kind, b[i]);
            }
            a[i] = jf_calculate(job->operation, kind, a[i], b[i]);
        }
        jf_numbers_store((char)(job->operation >= JF_EQUAL ? 'b' : kind), a, count, job->out->type,
                         job->out->data, offsets[OUT] + done);
    }
}

static void compare_strings(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                            size_t length) {
    const combine_job *job = context;
    const jf_string *a = job->a->data, *b = job->b->data;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++)
        ((uint8_t *)job->out->data)[offsets[OUT] + i] = jf_elements_equal(
            JF_STRING, a + offsets[A] + i * steps[A], b + offsets[B] + i * steps[B], 1);
}

/* For a few elements in one run, setting up a walk would take longer than the work. */
static bool is_one_short_run(const jf_value *a, const jf_value *b, const jf_value *out) {
    const size_t count = jf_value_count(out), a_count = jf_value_count(a),
                 b_count = jf_value_count(b);
    return count <= JF_ELEMENTS_PER_PIECE && (a_count == count || a_count == 1) &&
           (b_count == count || b_count == 1);
}

void jf_combine(const jf_context *context, jf_arithmetic operation, const jf_value *a,
                const jf_value *b, const jf_value *out) {
    const bool has_kernel = a->type == JF_FLOAT32 && operation <= JF_MINIMUM;
    jf_run_visitor *visit = has_kernel             ? combine_floats
                            : a->type == JF_STRING ? compare_strings
                                                   : combine_numbers;
    combine_job job = {context->kernels, operation, out, a, b};
    if (is_one_short_run(a, b, out)) {
        const ptrdiff_t steps[JF_WALK_OPERANDS] = {
            [OUT] = 1, [A] = jf_value_count(a) > 1, [B] = jf_value_count(b) > 1};
        visit(&job, (ptrdiff_t[JF_WALK_OPERANDS]){0}, steps, jf_value_count(out));
        return;
    }
    const int rank = out->shape.rank;
    const jf_strides strides[JF_WALK_OPERANDS] = {[OUT] = jf_dense_strides(&out->shape, rank),
                                                  [A] = jf_dense_strides(&a->shape, rank),
                                                  [B] = jf_dense_strides(&b->shape, rank)};
    jf_walk(context->pool, &out->shape, strides, visit, &job);
}

static jf_status broadcast_inputs(jf_step *step, jf_type type, jf_error *err) {
    step->outputs[0]->type = type;
    for (size_t i = 0; i < step->input_count; i++)
        JF_TRY(jf_broadcast(&step->outputs[0]->shape, &step->inputs[i]->shape, err));
    return JF_OK;
}

/* Of a small float32 operation that is one call of its kernel. Otherwise the count is 0. */
typedef struct {
    size_t count, a_step, b_step;
} binary_params;

static jf_status binary_infer(jf_step *step, jf_error *err) {
    const jf_arithmetic operation = step->op->variant;
    const jf_type type = step->inputs[0]->type;
    if (operation != JF_POWER)
        JF_TRY(jf_require_same_type(step, 0, err));
    if (operation >= JF_AND && type != JF_BOOL)
        return jf_fail(err, JF_BAD_MODEL, "its inputs are %s, not bool", jf_type_name(type));
    if (operation >= JF_SHIFT_LEFT && operation <= JF_BIT_XOR)
        JF_TRY(jf_require_kinds(step->inputs[0], "iu", "integers", err));
    step->is_view = step->input_count == 1;
    step->overwritable = JF_INPUT(0) | JF_INPUT(1);
    return broadcast_inputs(step, operation >= JF_EQUAL ? JF_BOOL : type, err);
}

static jf_status binary_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    for (size_t i = 1; i < step->input_count; i++)
        jf_combine(context, step->op->variant, i == 1 ? step->inputs[0] : step->outputs[0],
                   step->inputs[i], step->outputs[0]);
    return JF_OK;
}

static jf_status arithmetic_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *a = step->inputs[0], *b = step->inputs[1], *out = step->outputs[0];
    if (out->type == JF_FLOAT32 && is_one_short_run(a, b, out))
        *(binary_params *)step->params =
            (binary_params){jf_value_count(out), jf_value_count(a) > 1, jf_value_count(b) > 1};
    return JF_OK;
}

static jf_status arithmetic_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const binary_params *p = step->params;
    if (!p->count)
        return binary_run(step, context, err);
    context->kernels->binary(step->op->variant, p->count, step->inputs[0]->data, p->a_step,
                             step->inputs[1]->data, p->b_step, step->outputs[0]->data);
    return JF_OK;
}

static jf_status mean_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_kinds(step->inputs[0], "f", "floats", err));
    return binary_infer(step, err);
}

static jf_status mean_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_value *out = step->outputs[0];
    jf_number element;
    jf_numbers_store('u', &(jf_number){.natural = step->input_count}, 1, out->type, &element, 0);
    JF_TRY(binary_run(step, context, err));
    jf_combine(context, JF_DIVIDE, out, &(jf_value){.type = out->type, .data = &element}, out);
    return JF_OK;
}

/* For Mod and BitShift, an attribute picks the variant's operation or the one after it. */
static jf_status pair_infer(jf_step *step, jf_error *err) {
    int *second = step->params;
    if (step->op->variant == JF_MODULO)
        *second = jf_node_integer(step->node, "fmod", 0) != 0;
    else if (!jf_node_attribute(step->node, "direction"))
        return jf_fail(err, JF_BAD_MODEL, "it has no direction");
    else
        JF_TRY(jf_node_choice(step->node, "direction", (const char *const[]){"LEFT", "RIGHT", NULL},
                              second, err));
    return binary_infer(step, err);
}

static jf_status pair_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_combine(context, step->op->variant + *(const int *)step->params, step->inputs[0],
               step->inputs[1], step->outputs[0]);
    return JF_OK;
}

/* The squares and cubes of normalisations and activations are far quicker as products. */
static jf_status pow_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_value *base = step->inputs[0], *exponent = step->inputs[1], *out = step->outputs[0];
    double power = 0;
    if (base->type == JF_FLOAT32 && jf_value_count(exponent) == 1)
        jf_convert(exponent->type, exponent->data, 1, JF_FLOAT64, &power);
    if (power != 2 && power != 3)
        return binary_run(step, context, err);
    jf_combine(context, JF_MULTIPLY, base, base, out);
    if (power == 3)
        jf_combine(context, JF_MULTIPLY, out, base, out);
    return JF_OK;
}

static jf_status pow_infer(jf_step *step, jf_error *err) {
    JF_TRY(binary_infer(step, err));
    step->overwritable = 0;
    return JF_OK;
}

static jf_status where_infer(jf_step *step, jf_error *err) {
    if (step->inputs[0]->type != JF_BOOL)
        return jf_fail(err, JF_BAD_MODEL, "the condition is %s, not bool",
                       jf_type_name(step->inputs[0]->type));
    JF_TRY(jf_require_same_type(step, 1, err));
    return broadcast_inputs(step, step->inputs[1]->type, err);
}

static inline __attribute__((always_inline)) void choose(const jf_step *step,
                                                         const ptrdiff_t *offsets,
                                                         const ptrdiff_t *steps, size_t length,
                                                         ptrdiff_t width) {
    const uint8_t *condition = (const uint8_t *)step->inputs[0]->data + offsets[CONDITION];
    const char *a = (const char *)step->inputs[1]->data + offsets[A] * width;
    const char *b = (const char *)step->inputs[2]->data + offsets[B] * width;
    char *out = (char *)step->outputs[0]->data + offsets[OUT] * width;
    const ptrdiff_t condition_step = steps[CONDITION], a_step = steps[A], b_step = steps[B];
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++)
        memcpy(out + i * width,
               condition[i * condition_step] ? a + i * a_step * width : b + i * b_step * width,
               (size_t)width);
}

static void choose_run(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                       size_t length) {
    const jf_step *step = ((const jf_job *)context)->step;
    const size_t width = jf_type_bytes(step->outputs[0]->type);
    if (width == sizeof(float))
        choose(step, offsets, steps, length, sizeof(float));
    else
        choose(step, offsets, steps, length, (ptrdiff_t)width);
}

static jf_status where_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_shape *shape = &step->outputs[0]->shape;
    const jf_strides strides[JF_WALK_OPERANDS] = {
        [OUT] = jf_dense_strides(shape, shape->rank),
        [CONDITION] = jf_dense_strides(&step->inputs[0]->shape, shape->rank),
        [A] = jf_dense_strides(&step->inputs[1]->shape, shape->rank),
        [B] = jf_dense_strides(&step->inputs[2]->shape, shape->rank)};
    jf_walk(context->pool, shape, strides, choose_run, &(jf_job){step, context});
    return JF_OK;
}

#define ELEMENTWISE .layout = JF_LAYOUT_ANY, .layout_inputs = JF_ALL_INPUTS
#define BINARY(operation) 2, 2, binary_infer, binary_run, .variant = (operation), ELEMENTWISE
#define ARITHMETIC(operation)                                                                      \
    2, 2, binary_infer, arithmetic_run, arithmetic_prepare, .params_bytes = sizeof(binary_params), \
                                                            .variant = (operation), ELEMENTWISE
#define PAIR(first)                                                                                \
    2, 2, pair_infer, pair_run, .params_bytes = sizeof(int), .variant = (first), ELEMENTWISE
#define VARIADIC(operation)                                                                        \
    1, JF_MANY, binary_infer, binary_run, .variant = (operation), ELEMENTWISE

const jf_op jf_binary_ops[] = {
    {"Add", ARITHMETIC(JF_ADD)},
    {"Sub", ARITHMETIC(JF_SUBTRACT)},
    {"Mul", ARITHMETIC(JF_MULTIPLY)},
    {"Div", ARITHMETIC(JF_DIVIDE)},
    {"PRelu", BINARY(JF_LEAK)},
    {"Equal", BINARY(JF_EQUAL), .takes_strings = true},
    {"Less", BINARY(JF_LESS)},
    {"LessOrEqual", BINARY(JF_LESS_OR_EQUAL)},
    {"Greater", BINARY(JF_GREATER)},
    {"GreaterOrEqual", BINARY(JF_GREATER_OR_EQUAL)},
    {"And", BINARY(JF_AND)},
    {"Or", BINARY(JF_OR)},
    {"Xor", BINARY(JF_XOR)},
    {"BitwiseAnd", BINARY(JF_BIT_AND)},
    {"BitwiseOr", BINARY(JF_BIT_OR)},
    {"BitwiseXor", BINARY(JF_BIT_XOR)},
    {"BitShift", PAIR(JF_SHIFT_LEFT)},
    {"Mod", PAIR(JF_MODULO)},
    {"Mean", 1, JF_MANY, mean_infer, mean_run, .variant = JF_ADD, ELEMENTWISE},
    {"Sum", VARIADIC(JF_ADD)},
    {"Max", VARIADIC(JF_MAXIMUM)},
    {"Min", VARIADIC(JF_MINIMUM)},
    {"Pow", 2, 2, pow_infer, pow_run, .variant = JF_POWER, ELEMENTWISE},
    {"Where", 3, 3, where_infer, where_run, ELEMENTWISE, .takes_strings = true},
    {0},
};
