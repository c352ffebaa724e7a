/* Element-wise operators of one input. */
#include <math.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

/* Functions that have no kernel continue the numbering of those that have. */
enum { LOG = JF_UNARY_COUNT, LOG1P, EXPM1, RECIPROCAL, FLOOR, CEIL, ROUND, SIGN, BIT_NOT };
enum { SIN = BIT_NOT + 1, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH, ASINH, ACOSH, ATANH };
enum { SOFTPLUS = ATANH + 1, SOFTSIGN, MISH, SWISH, ELU, SELU, CELU, THRESHOLD, SHRINK };
enum { IS_NAN = SHRINK + 1, IS_INF, NOT, FUNCTION_COUNT };

static double (*const from_libm[FUNCTION_COUNT])(double) = {
    [JF_UNARY_TANH] = tanh,
    [JF_UNARY_ERF] = erf,
    [JF_UNARY_EXP] = exp,
    [JF_UNARY_SQRT] = sqrt,
    [JF_UNARY_ABS] = fabs,
    [LOG] = log,
    [LOG1P] = log1p,
    [EXPM1] = expm1,
    [FLOOR] = floor,
    [CEIL] = ceil,
    [ROUND] = nearbyint,
    [SIN] = sin,
    [COS] = cos,
    [TAN] = tan,
    [ASIN] = asin,
    [ACOS] = acos,
    [ATAN] = atan,
    [SINH] = sinh,
    [COSH] = cosh,
    [ASINH] = asinh,
    [ACOSH] = acosh,
    [ATANH] = atanh,
};

/* The attributes that become alpha and beta, and their defaults. */
static const struct {
    const char *alpha_name, *beta_name;
    float alpha, beta;
} attributes[FUNCTION_COUNT] = {
    [JF_UNARY_CLAMP] = {NULL, NULL, 0, INFINITY},
    [JF_UNARY_LEAKY_RELU] = {"alpha", NULL, 0.01F, 0},
    [JF_UNARY_HARD_SIGMOID] = {"alpha", "beta", 0.2F, 0.5F},
    [SWISH] = {"alpha", NULL, 1, 0},
    [ELU] = {"alpha", NULL, 1, 1},
    [SELU] = {"alpha", "gamma", 1.6732632F, 1.050701F},
    [CELU] = {"alpha", NULL, 1, 0},
    [THRESHOLD] = {"alpha", NULL, 1, 0},
    [SHRINK] = {"lambd", "bias", 0.5F, 0},
};

typedef struct {
    int function;
    float alpha, beta;
    jf_unary gate;
} unary_params;

static double unit_clamp(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double apply_to_real(const unary_params *f, double x) {
    if (from_libm[f->function])
        return from_libm[f->function](x);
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
    case JF_UNARY_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case JF_UNARY_GELU_TANH:
        return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    case JF_UNARY_NEG:
        return -x;
    case RECIPROCAL:
        return 1 / x;
    case SOFTPLUS:
        return softplus(x);
    case SOFTSIGN:
        return x / (1 + fabs(x));
    case MISH:
        return x * tanh(softplus(x));
    case SWISH:
        return x / (1 + exp(-f->alpha * x));
    case ELU:
    case SELU:
        return f->beta * (x < 0 ? f->alpha * expm1(x) : x);
    case CELU:
        return x < 0 ? f->alpha * expm1(x / f->alpha) : x;
    case THRESHOLD:
        return x > f->alpha ? x : 0;
    case SHRINK:
        return x < -f->alpha ? x + f->beta : x > f->alpha ? x - f->beta : 0;
    case SIGN:
        return x > 0 ? 1 : x < 0 ? -1 : x;
    case IS_INF:
        return isinf(x) && (x < 0 ? f->alpha : f->beta) != 0;
    case IS_NAN:
        return isnan(x);
    default:
        return x == 0;
    }
}

/* These go by integer arithmetic, because a double cannot hold every integer. */
static bool is_exact_on_integers(int function) {
    return function == JF_UNARY_CLAMP || function == JF_UNARY_NEG || function == JF_UNARY_ABS ||
           function == BIT_NOT || function == FLOOR || function == CEIL || function == ROUND;
}

static uint64_t apply_to_integer(int function, char kind, jf_number x) {
    const bool negative = kind == 'i' && x.integer < 0;
    if (function == JF_UNARY_CLAMP)
        return negative ? 0 : x.natural;
    if (function == BIT_NOT)
        return ~x.natural;
    return (negative && function == JF_UNARY_ABS) || function == JF_UNARY_NEG ? 0 - x.natural
                                                                              : x.natural;
}

static void apply_to_numbers(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *x = step->inputs[0], *factor = step->inputs[1], *out = step->outputs[0];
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
        /* A gate is rounded only after its product. */
        for (size_t i = 0; factor && i < count; i++)
            numbers[i].real *= jf_number_at(factor->type, factor->data, begin + i).real;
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
    const char *alpha = attributes[f->function].alpha_name,
               *beta = attributes[f->function].beta_name;
    f->alpha = attributes[f->function].alpha;
    f->beta = attributes[f->function].beta;
    f->alpha = alpha ? jf_node_real(step->node, alpha, f->alpha) : f->alpha;
    f->beta = beta ? jf_node_real(step->node, beta, f->beta) : f->beta;
    if (f->function == IS_INF) {
        f->alpha = jf_node_integer(step->node, "detect_negative", 1) != 0;
        f->beta = jf_node_integer(step->node, "detect_positive", 1) != 0;
    } else if (f->function == BIT_NOT) {
        JF_TRY(jf_require_kinds(step->inputs[0], "iu", "integers", err));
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
    if (step->inputs[0]->type == JF_FLOAT32 && f->function == SWISH && f->alpha == 1)
        step->unary = (jf_unary){.kind = JF_UNARY_SILU};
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

/* SwiGLU and GeGLU. They hide their function from fusion, which would drop the product. */
static jf_status gated_infer(jf_step *step, jf_error *err) {
    const jf_shape *gate = &step->inputs[0]->shape, *value = &step->inputs[1]->shape;
    JF_TRY(jf_require_same_type(step, 0, err));
    JF_TRY(jf_require_kinds(step->inputs[0], "f", "floats", err));
    if (!jf_shape_equal(gate, value))
        return jf_fail(err, JF_BAD_MODEL, "shapes %s and %s differ", jf_shape_format(gate).text,
                       jf_shape_format(value).text);
    JF_TRY(unary_infer(step, err));
    ((unary_params *)step->params)->gate = step->unary;
    step->unary = (jf_unary){0};
    return JF_OK;
}

static jf_status gated_run(const jf_step *step, const jf_context *context, jf_error *err) {
    jf_step gate = *step;
    gate.unary = ((const unary_params *)step->params)->gate;
    JF_TRY(unary_run(&gate, context, err));
    if (gate.unary.kind)
        jf_combine(context, JF_MULTIPLY, step->outputs[0], step->inputs[1], step->outputs[0]);
    return JF_OK;
}

#define ELEMENTWISE .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0)
#define UNARY(function)                                                                            \
    1, 1, unary_infer, unary_run, .variant = (function), .params_bytes = sizeof(unary_params),     \
                                  ELEMENTWISE
#define GATED(function)                                                                            \
    2, 2, gated_infer, gated_run, .variant = (function), .params_bytes = sizeof(unary_params)

const jf_op jf_op_activation = {"Activation", .run = unary_run, ELEMENTWISE};

const jf_op jf_unary_ops[] = {
    {"Abs", UNARY(JF_UNARY_ABS)},
    {"Acos", UNARY(ACOS)},
    {"Acosh", UNARY(ACOSH)},
    {"Asin", UNARY(ASIN)},
    {"Asinh", UNARY(ASINH)},
    {"Atan", UNARY(ATAN)},
    {"Atanh", UNARY(ATANH)},
    {"BitwiseNot", UNARY(BIT_NOT)},
    {"Ceil", UNARY(CEIL)},
    {"Celu", UNARY(CELU)},
    {"Cos", UNARY(COS)},
    {"Cosh", UNARY(COSH)},
    {"Elu", UNARY(ELU)},
    {"Erf", UNARY(JF_UNARY_ERF)},
    {"Exp", UNARY(JF_UNARY_EXP)},
    {"Expm1", UNARY(EXPM1)},
    {"Floor", UNARY(FLOOR)},
    {"Gelu", UNARY(JF_UNARY_GELU)},
    {"HardSigmoid", UNARY(JF_UNARY_HARD_SIGMOID)},
    {"HardSwish", UNARY(JF_UNARY_HARD_SWISH)},
    {"IsInf", UNARY(IS_INF)},
    {"IsNaN", UNARY(IS_NAN)},
    {"LeakyRelu", UNARY(JF_UNARY_LEAKY_RELU)},
    {"Log", UNARY(LOG)},
    {"Log1p", UNARY(LOG1P)},
    {"Mish", UNARY(MISH)},
    {"Neg", UNARY(JF_UNARY_NEG)},
    {"Not", UNARY(NOT)},
    {"Reciprocal", UNARY(RECIPROCAL)},
    {"Relu", UNARY(JF_UNARY_CLAMP)},
    {"Round", UNARY(ROUND)},
    {"Selu", UNARY(SELU)},
    {"Shrink", UNARY(SHRINK)},
    {"Sigmoid", UNARY(JF_UNARY_SIGMOID)},
    {"Sign", UNARY(SIGN)},
    {"Sin", UNARY(SIN)},
    {"Sinh", UNARY(SINH)},
    {"Softplus", UNARY(SOFTPLUS)},
    {"Softsign", UNARY(SOFTSIGN)},
    {"Sqrt", UNARY(JF_UNARY_SQRT)},
    {"Swish", UNARY(SWISH)},
    {"Tan", UNARY(TAN)},
    {"Tanh", UNARY(JF_UNARY_TANH)},
    {"ThresholdedRelu", UNARY(THRESHOLD)},
    {"Clip", 1, 3, clip_infer, clip_run, ELEMENTWISE},
    {"GeGLU", GATED(JF_UNARY_GELU)},
    {"SwiGLU", GATED(SWISH)},
    {0},
};
