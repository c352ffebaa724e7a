/* Element-wise operators of one input. */
#include <math.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

/* Functions that have no kernel continue the numbering of those that have. */
enum { LOG = JF_UNARY_COUNT, SIN, COS, FLOOR, CEIL, RECIPROCAL, SOFTPLUS, IS_NAN, NOT };

typedef struct {
    int function;
    float alpha, beta;
} unary_params;

static double unit_clamp(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double apply_to_real(const unary_params *f, double x) {
    switch (f->function) {
    case JF_UNARY_CLAMP:
        return x < 0 ? 0 : x;
    case JF_UNARY_LEAKY_RELU:
        return x < 0 ? f->alpha * x : x;
    case JF_UNARY_HARD_SIGMOID:
        return unit_clamp(f->alpha * x + f->beta);
    case JF_UNARY_HARD_SWISH:
        return x * unit_clamp(x / 6 + 0.5);
    case JF_UNARY_SIGMOID:
        return 1 / (1 + exp(-x));
    case JF_UNARY_TANH:
        return tanh(x);
    case JF_UNARY_ERF:
        return erf(x);
    case JF_UNARY_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case JF_UNARY_GELU_TANH:
        return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    case JF_UNARY_EXP:
        return exp(x);
    case JF_UNARY_SQRT:
        return sqrt(x);
    case JF_UNARY_NEG:
        return -x;
    case JF_UNARY_ABS:
        return fabs(x);
    case LOG:
        return log(x);
    case SIN:
        return sin(x);
    case COS:
        return cos(x);
    case FLOOR:
        return floor(x);
    case CEIL:
        return ceil(x);
    case RECIPROCAL:
        return 1 / x;
    case SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    case IS_NAN:
        return isnan(x);
    default:
        return x == 0;
    }
}

/* These go by integer arithmetic, because a double cannot hold every integer. */
static bool is_exact_on_integers(int function) {
    return function == JF_UNARY_CLAMP || function == JF_UNARY_NEG || function == JF_UNARY_ABS;
}

static uint64_t apply_to_integer(int function, char kind, jf_number x) {
    const bool negative = kind == 'i' && x.integer < 0;
    if (function == JF_UNARY_CLAMP)
        return negative ? 0 : x.natural;
    return negative || function == JF_UNARY_NEG ? 0 - x.natural : x.natural;
}

static void apply_to_numbers(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *x = step->inputs[0], *out = step->outputs[0];
    const unary_params *f = step->params;
    const char kind = jf_type_kind(x->type);
    const bool exact = kind != 'f' && is_exact_on_integers(f->function);
    jf_number numbers[JF_NUMBER_BATCH];
    for (; begin < end; begin += JF_NUMBER_BATCH) {
        const size_t count = JF_MIN(end - begin, JF_NUMBER_BATCH);
        jf_numbers_load(x->type, x->data, (ptrdiff_t)begin, 1, count, numbers);
        for (size_t i = 0; i < count; i++)
            if (exact)
                numbers[i].natural = apply_to_integer(f->function, kind, numbers[i]);
            else
                numbers[i].real = apply_to_real(f, jf_number_real(kind, numbers[i]));
        jf_numbers_store((char)(exact ? kind : 'f'), numbers, count, out->type, out->data,
                         (ptrdiff_t)begin);
    }
}

static void apply_kernel(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    job->context->kernels->unary(job->step->unary, end - begin,
                                 jf_input_floats(job->step, 0) + begin,
                                 (float *)job->step->outputs[0]->data + begin);
}

static jf_status unary_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]), 1,
                     step->unary.kind ? apply_kernel : apply_to_numbers);
    return JF_OK;
}

static jf_status unary_infer(jf_step *step, jf_error *err) {
    unary_params *f = step->params;
    f->function = step->op->variant;
    if (f->function == JF_UNARY_CLAMP) {
        f->beta = INFINITY;
    } else if (f->function == JF_UNARY_LEAKY_RELU) {
        f->alpha = jf_node_real(step->node, "alpha", 0.01F);
    } else if (f->function == JF_UNARY_HARD_SIGMOID) {
        f->alpha = jf_node_real(step->node, "alpha", 0.2F);
        f->beta = jf_node_real(step->node, "beta", 0.5F);
    } else if (f->function == JF_UNARY_GELU) {
        const char *approximate = jf_node_text(step->node, "approximate", "none");
        if (strcmp(approximate, "tanh") == 0)
            f->function = JF_UNARY_GELU_TANH;
        else if (strcmp(approximate, "none") != 0)
            return jf_fail(err, JF_BAD_MODEL, "approximate is \"%s\", not none or tanh",
                           approximate);
    }
    if (step->inputs[0]->type == JF_FLOAT32 && f->function < JF_UNARY_COUNT)
        step->unary = (jf_unary){f->function, f->alpha, f->beta};
    step->overwritable = JF_INPUT(0);
    jf_set_output(step, &step->inputs[0]->shape);
    if (f->function >= IS_NAN)
        step->outputs[0]->type = JF_BOOL;
    return JF_OK;
}

static jf_status clip_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_same_type(step, 0, err));
    float bounds[] = {jf_node_real(step->node, "min", -INFINITY),
                      jf_node_real(step->node, "max", INFINITY)};
    bool has_kernel = step->inputs[0]->type == JF_FLOAT32;
    if (step->opset < 11)
        JF_TRY(jf_require_float32(step, err));
    for (size_t i = 1; i <= 2; i++) {
        const jf_value *bound = step->inputs[i];
        if (bound &&
            (jf_value_count(bound) != 1 || bound->shape.rank > step->inputs[0]->shape.rank))
            return jf_fail(err, JF_BAD_MODEL, "a bound has shape %s, but must be a scalar",
                           jf_shape_format(&bound->shape).text);
        has_kernel = has_kernel && (!bound || bound->known);
        if (bound && has_kernel)
            bounds[i - 1] = *(const float *)bound->data;
    }
    if (has_kernel)
        step->unary = (jf_unary){JF_UNARY_CLAMP, bounds[0], bounds[1]};
    step->is_view = !has_kernel && step->input_count == 1;
    step->overwritable = JF_INPUT(0);
    return jf_set_output(step, &step->inputs[0]->shape);
}

static jf_status clip_run(const jf_step *step, const jf_context *context, jf_error *err) {
    if (step->unary.kind)
        return unary_run(step, context, err);
    const jf_value *low = step->inputs[1], *high = step->inputs[2], *out = step->outputs[0];
    if (low)
        jf_combine(context, JF_MAXIMUM, step->inputs[0], low, out);
    if (high)
        jf_combine(context, JF_MINIMUM, low ? out : step->inputs[0], high, out);
    return JF_OK;
}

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

#define ELEMENTWISE .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0)
#define UNARY(function)                                                                            \
    1, 1, unary_infer, unary_run, .variant = (function), .params_bytes = sizeof(unary_params),     \
                                  ELEMENTWISE

const jf_op jf_op_activation = {"Activation", .run = unary_run, ELEMENTWISE};

const jf_op jf_unary_ops[] = {
    {"Abs", UNARY(JF_UNARY_ABS)},
    {"Ceil", UNARY(CEIL)},
    {"Cos", UNARY(COS)},
    {"Erf", UNARY(JF_UNARY_ERF)},
    {"Exp", UNARY(JF_UNARY_EXP)},
    {"Floor", UNARY(FLOOR)},
    {"Gelu", UNARY(JF_UNARY_GELU)},
    {"HardSigmoid", UNARY(JF_UNARY_HARD_SIGMOID)},
    {"HardSwish", UNARY(JF_UNARY_HARD_SWISH)},
    {"IsNaN", UNARY(IS_NAN)},
    {"LeakyRelu", UNARY(JF_UNARY_LEAKY_RELU)},
    {"Log", UNARY(LOG)},
    {"Neg", UNARY(JF_UNARY_NEG)},
    {"Not", UNARY(NOT)},
    {"Reciprocal", UNARY(RECIPROCAL)},
    {"Relu", UNARY(JF_UNARY_CLAMP)},
    {"Sigmoid", UNARY(JF_UNARY_SIGMOID)},
    {"Sin", UNARY(SIN)},
    {"Softplus", UNARY(SOFTPLUS)},
    {"Sqrt", UNARY(JF_UNARY_SQRT)},
    {"Tanh", UNARY(JF_UNARY_TANH)},
    {"Clip", 1, 3, clip_infer, clip_run, ELEMENTWISE},
    {"Cast", 1, 1, cast_infer, cast_run, ELEMENTWISE},
    {"CastLike", 2, 2, cast_infer, cast_run, .type_inputs = JF_INPUT(1), ELEMENTWISE},
    {0},
};
