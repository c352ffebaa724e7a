/* Functions of one vector. */

/* Each order of the arguments keeps the NaN of one side, and a NaN's bits survive an OR. */
SPECIALIZED vec max_or_nan(vec a, vec b) {
    return (vec)((vec_bits)vec_max(a, b) | (vec_bits)vec_max(b, a));
}

SPECIALIZED vec min_or_nan(vec a, vec b) {
    return (vec)((vec_bits)vec_min(a, b) | (vec_bits)vec_min(b, a));
}

SPECIALIZED vec magnitude(vec x) {
    return (vec)((vec_bits)x & 0x7fffffffU);
}

SPECIALIZED vec with_sign_of(vec positive, vec x) {
    return (vec)((vec_bits)positive | ((vec_bits)x & 0x80000000U));
}

/* The coefficients start with that of the highest power. */
SPECIALIZED vec polynomial(vec x, const float *coefficients, size_t count) {
    vec value = vec_splat(coefficients[0]);
    UNROLLED for (size_t i = 1; i < count; i++) {
        value = vec_fma(value, x, vec_splat(coefficients[i]));
    }
    return value;
}

/* Adding this rounds a float to a whole number n, and leaves n + 127 in its lowest bits. */
#define ROUNDER (0x1.8p23F + 127)
#define LOG2_E 1.44269504F

SPECIALIZED vec two_to_the(vec n_plus_rounder) {
    return (vec)((vec_bits)n_plus_rounder << 23);
}

/* e^(x - n ln 2), for the n that makes the exponent smallest. */
SPECIALIZED vec exp_of_remainder(vec x, vec n) {
    static const float taylor[] = {1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2, 1, 1};
    /* The first part of ln 2 is short enough for its product with n to be exact. */
    const vec rough = vec_fma(n, vec_splat(-0.693359375F), x);
    return polynomial(vec_fma(n, vec_splat(2.12194440e-4F), rough), taylor, JF_COUNT_OF(taylor));
}

/* For x <= 0. Results below 1e-30 are zero, since their products would be subnormal, which many
 * CPUs handle a hundred times slower. */
SPECIALIZED vec exp_of_negative(vec x) {
    const vec lowest = vec_splat(-69), bounded = vec_max(lowest, x);
    const vec rounded = vec_fma(bounded, vec_splat(LOG2_E), vec_splat(ROUNDER));
    const vec value = exp_of_remainder(bounded, rounded - ROUNDER) * two_to_the(rounded);
    return vec_if_less(x, lowest, vec_splat(0), value);
}

/* The power of two is applied in halves, so the result can overflow or be subnormal. */
SPECIALIZED vec exp_of_any(vec x) {
    const vec bounded = clamp(x, -105, 89);
    const vec n = vec_fma(bounded, vec_splat(LOG2_E), vec_splat(ROUNDER)) - ROUNDER;
    const vec half = vec_fma(n, vec_splat(0.5F), vec_splat(ROUNDER));
    const vec rest = n - (half - ROUNDER) + ROUNDER;
    return exp_of_remainder(bounded, n) * two_to_the(half) * two_to_the(rest);
}

SPECIALIZED vec sigmoid(vec x) {
    const vec e = exp_of_negative(-magnitude(x));
    return vec_if_less(x, vec_splat(0), e, vec_splat(1)) / (e + 1.F);
}

/* Near zero, this and erf use their series, because the general form would cancel. */
SPECIALIZED vec hyperbolic_tangent(vec x) {
    static const float taylor[] = {62.F / 2835, -17.F / 315, 2.F / 15, -1.F / 3, 1};
    const vec size = magnitude(x), e = exp_of_negative(size * -2.F);
    const vec near_zero = size * polynomial(x * x, taylor, JF_COUNT_OF(taylor));
    return with_sign_of(vec_if_less(size, vec_splat(0.3F), near_zero, (1.F - e) / (1.F + e)), x);
}

/* Beyond this, the normal distribution's tail is below a float's precision. */
#define TAIL_END 5.7F

/* The chance that a standard normal value exceeds x, within 1e-7, for x from 0 to TAIL_END. The
 * polynomial is a weighted minimax fit of its logarithm. */
SPECIALIZED vec normal_tail(vec x) {
    static const float log2_tail[] = {
        5.053144219e-06F,  -2.363863982e-05F, -5.213888570e-04F, 7.543645551e-03F,
        -5.280315610e-02F, -4.591196857e-01F, -1.151113368e+00F, -1};
    static const float exp2_taylor[] = {
        1.5403530e-4F, 1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 0.24022651F, 0.69314718F, 1};
    const vec exponent = polynomial(x, log2_tail, JF_COUNT_OF(log2_tail));
    const vec rounded = exponent + ROUNDER, fraction = exponent - (rounded - ROUNDER);
    return polynomial(fraction, exp2_taylor, JF_COUNT_OF(exp2_taylor)) * two_to_the(rounded);
}

SPECIALIZED vec error_function(vec x) {
    static const float taylor[] = {1.F / 216, -1.F / 42, 1.F / 10, -1.F / 3, 1};
    const vec size = magnitude(x);
    const vec near_zero = size * (float)M_2_SQRTPI * polynomial(x * x, taylor, JF_COUNT_OF(taylor));
    const vec tail = normal_tail(vec_min(vec_splat(TAIL_END), size * (float)M_SQRT2));
    return with_sign_of(vec_if_less(size, vec_splat(0.4F), near_zero, 1.F - 2.F * tail), x);
}

SPECIALIZED vec gelu(vec x) {
    const vec size = vec_min(vec_splat(TAIL_END), magnitude(x));
    return vec_fma(-size, normal_tail(size), vec_max(vec_splat(0), x));
}

/* (1 + tanh u) / 2 is the sigmoid of 2u. */
SPECIALIZED vec gelu_by_tanh(vec x) {
    const float twice_root = (float)(M_2_SQRTPI * M_SQRT2);
    return x *
           sigmoid(x * vec_fma(x * x, vec_splat(0.044715F * twice_root), vec_splat(twice_root)));
}
