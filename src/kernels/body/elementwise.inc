/* Kernels that treat each element alone. */

SPECIALIZED vec apply_unary(jf_unary_kind kind, float alpha, float beta, vec x) {
    switch (kind) {
    case JF_UNARY_CLAMP:
        return clamp(x, alpha, beta);
    case JF_UNARY_AFFINE:
        return vec_fma(x, vec_splat(alpha), vec_splat(beta));
    case JF_UNARY_LEAKY_RELU:
        return vec_if_less(x, vec_splat(0), x * alpha, x);
    case JF_UNARY_HARD_SIGMOID:
        return clamp(vec_fma(x, vec_splat(alpha), vec_splat(beta)), 0, 1);
    case JF_UNARY_HARD_SWISH:
        return x * clamp(vec_fma(x, vec_splat(1.F / 6), vec_splat(0.5F)), 0, 1);
    case JF_UNARY_SIGMOID:
        return sigmoid(x);
    case JF_UNARY_SILU:
        return x * sigmoid(x);
    case JF_UNARY_TANH:
        return hyperbolic_tangent(x);
    case JF_UNARY_ERF:
        return error_function(x);
    case JF_UNARY_GELU:
        return gelu(x);
    case JF_UNARY_GELU_TANH:
        return gelu_by_tanh(x);
    case JF_UNARY_EXP:
        return exp_of_any(x);
    case JF_UNARY_SQRT:
        return vec_sqrt(x);
    case JF_UNARY_NEG:
        return -x;
    case JF_UNARY_ABS:
        return magnitude(x);
    default:
        return x;
    }
}

/* The costly functions are long chains of operations, so several are worked on together. */
SPECIALIZED void apply_to_all(jf_unary_kind kind, float alpha, float beta, size_t count,
                              const float *x, float *out) {
    enum { TOGETHER = 3 };
    const bool is_costly = kind >= JF_UNARY_SIGMOID && kind <= JF_UNARY_EXP;
    for (; is_costly && count >= TOGETHER * LANES;
         count -= TOGETHER * LANES, x += TOGETHER * LANES, out += TOGETHER * LANES) {
        vec results[TOGETHER];
        UNROLLED for (int j = 0; j < TOGETHER; j++) {
            results[j] = apply_unary(kind, alpha, beta, load(x + j * LANES, LANES));
        }
        UNROLLED for (int j = 0; j < TOGETHER; j++) {
            store(out + j * LANES, LANES, results[j]);
        }
    }
    FOR_EACH_VECTOR(count, store(out + i, n, apply_unary(kind, alpha, beta, load(x + i, n))));
}

static void unary(jf_unary function, size_t count, const float *x, float *out) {
    const float alpha = function.alpha, beta = function.beta;
#define UNARY_CASE(kind)                                                                           \
    case kind:                                                                                     \
        apply_to_all(kind, alpha, beta, count, x, out);                                            \
        break
    switch (function.kind) {
        UNARY_CASE(JF_UNARY_NONE);
        UNARY_CASE(JF_UNARY_CLAMP);
        UNARY_CASE(JF_UNARY_AFFINE);
        UNARY_CASE(JF_UNARY_LEAKY_RELU);
        UNARY_CASE(JF_UNARY_HARD_SIGMOID);
        UNARY_CASE(JF_UNARY_HARD_SWISH);
        UNARY_CASE(JF_UNARY_SIGMOID);
        UNARY_CASE(JF_UNARY_SILU);
        UNARY_CASE(JF_UNARY_TANH);
        UNARY_CASE(JF_UNARY_ERF);
        UNARY_CASE(JF_UNARY_GELU);
        UNARY_CASE(JF_UNARY_GELU_TANH);
        UNARY_CASE(JF_UNARY_EXP);
        UNARY_CASE(JF_UNARY_SQRT);
        UNARY_CASE(JF_UNARY_NEG);
        UNARY_CASE(JF_UNARY_ABS);
    case JF_UNARY_COUNT:
        break;
    }
}

SPECIALIZED vec apply_binary(jf_binary_kind kind, vec a, vec b) {
    switch (kind) {
    case JF_BINARY_ADD:
        return a + b;
    case JF_BINARY_SUB:
        return a - b;
    case JF_BINARY_MUL:
        return a * b;
    case JF_BINARY_DIV:
        return a / b;
    case JF_BINARY_MAX:
        return max_or_nan(a, b);
    default:
        return min_or_nan(a, b);
    }
}

static void binary(jf_binary_kind kind, size_t count, const float *a, size_t a_step, const float *b,
                   size_t b_step, float *out) {
    if (count == 0)
        return;
    const vec first_a = vec_splat(*a), first_b = vec_splat(*b);
#define BINARY_CASE(kind)                                                                          \
    case kind:                                                                                     \
        FOR_EACH_VECTOR(count, store(out + i, n,                                                   \
                                     apply_binary(kind, a_step ? load(a + i, n) : first_a,         \
                                                  b_step ? load(b + i, n) : first_b)));            \
        break
    switch (kind) {
        BINARY_CASE(JF_BINARY_ADD);
        BINARY_CASE(JF_BINARY_SUB);
        BINARY_CASE(JF_BINARY_MUL);
        BINARY_CASE(JF_BINARY_DIV);
        BINARY_CASE(JF_BINARY_MAX);
        BINARY_CASE(JF_BINARY_MIN);
    case JF_BINARY_COUNT:
        break;
    }
}

static void scale_shift(size_t count, const float *x, const float *scale, const float *shift,
                        float *out) {
    FOR_EACH_VECTOR(
        count, store(out + i, n, vec_fma(load(x + i, n), load(scale + i, n), load(shift + i, n))));
}
