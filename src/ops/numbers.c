#include "ops/numbers.h"

#include <math.h>

#include "base/size.h"

/* The two 16-bit floats differ only in how many of their 15 bits are the fraction. */
enum { FLOAT16_FRACTION_BITS = 10, BFLOAT16_FRACTION_BITS = 7 };

static double widen_half(uint16_t bits, int fraction_bits) {
    const int one = 1 << fraction_bits, top_exponent = 0x7fff >> fraction_bits;
    const int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & (one - 1);
    double size = ldexp(exponent ? one + fraction : fraction,
                        JF_MAX(exponent, 1) - top_exponent / 2 - fraction_bits);
    if (exponent == top_exponent)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static uint16_t narrow_half(double x, int fraction_bits) {
    const int top_exponent = 0x7fff >> fraction_bits, bias = top_exponent / 2;
    const int sign = signbit(x) ? 0x8000 : 0, infinity = top_exponent << fraction_bits;
    if (!isfinite(x))
        return (uint16_t)(sign | infinity | (isnan(x) ? 1 << (fraction_bits - 1) : 0));
    const int exponent = ilogb(fmax(fabs(x), ldexp(1, 1 - bias)));
    /* The leading 1 of the rounded significand adds the last 1 to the exponent. */
    const int bits = ((exponent + bias - 1) << fraction_bits) +
                     (int)nearbyint(ldexp(fabs(x), fraction_bits - exponent));
    return (uint16_t)(sign | JF_MIN(bits, infinity));
}

void jf_numbers_load(jf_type type, const void *data, ptrdiff_t first, ptrdiff_t step, size_t count,
                     jf_number *numbers) {
#define LOAD(name, c_type, member, widened)                                                        \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            const c_type x = ((const c_type *)data)[first + (ptrdiff_t)i * step];                  \
            numbers[i].member = (widened);                                                         \
        }                                                                                          \
        return
    switch (type) {
        LOAD(JF_FLOAT16, uint16_t, real, widen_half(x, FLOAT16_FRACTION_BITS));
        LOAD(JF_BFLOAT16, uint16_t, real, widen_half(x, BFLOAT16_FRACTION_BITS));
        LOAD(JF_FLOAT32, float, real, x);
        LOAD(JF_FLOAT64, double, real, x);
        LOAD(JF_INT8, int8_t, integer, (int64_t)x);
        LOAD(JF_INT16, int16_t, integer, x);
        LOAD(JF_INT32, int32_t, integer, x);
        LOAD(JF_INT64, int64_t, integer, x);
        LOAD(JF_UINT8, uint8_t, natural, x);
        LOAD(JF_UINT16, uint16_t, natural, x);
        LOAD(JF_UINT32, uint32_t, natural, x);
        LOAD(JF_UINT64, uint64_t, natural, x);
    default:
        LOAD(JF_BOOL, uint8_t, natural, x != 0);
    }
}

/* The bits of a number as an integer whose range is from low to high. */
static uint64_t to_integer(char kind, jf_number x, int64_t low, uint64_t high) {
    if (kind != 'f')
        return x.natural;
    if (x.real > 0)
        return x.real >= (double)high ? high : (uint64_t)x.real;
    return isnan(x.real) ? 0 : (uint64_t)(x.real <= (double)low ? low : (int64_t)x.real);
}

void jf_numbers_store(char kind, const jf_number *numbers, size_t count, jf_type type, void *data,
                      ptrdiff_t first) {
#define STORE(name, c_type, narrowed)                                                              \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            const jf_number x = numbers[i];                                                        \
            ((c_type *)data)[first + (ptrdiff_t)i] = (c_type)(narrowed);                           \
        }                                                                                          \
        return
    switch (type) {
        STORE(JF_FLOAT16, uint16_t, narrow_half(jf_number_real(kind, x), FLOAT16_FRACTION_BITS));
        STORE(JF_BFLOAT16, uint16_t, narrow_half(jf_number_real(kind, x), BFLOAT16_FRACTION_BITS));
        STORE(JF_FLOAT32, float, jf_number_real(kind, x));
        STORE(JF_FLOAT64, double, jf_number_real(kind, x));
        STORE(JF_INT8, uint8_t, to_integer(kind, x, INT8_MIN, INT8_MAX));
        STORE(JF_INT16, uint16_t, to_integer(kind, x, INT16_MIN, INT16_MAX));
        STORE(JF_INT32, uint32_t, to_integer(kind, x, INT32_MIN, INT32_MAX));
        STORE(JF_INT64, uint64_t, to_integer(kind, x, INT64_MIN, INT64_MAX));
        STORE(JF_UINT8, uint8_t, to_integer(kind, x, 0, UINT8_MAX));
        STORE(JF_UINT16, uint16_t, to_integer(kind, x, 0, UINT16_MAX));
        STORE(JF_UINT32, uint32_t, to_integer(kind, x, 0, UINT32_MAX));
        STORE(JF_UINT64, uint64_t, to_integer(kind, x, 0, UINT64_MAX));
    default:
        STORE(JF_BOOL, uint8_t, jf_number_real(kind, x) != 0);
    }
}

void jf_convert(jf_type from_type, const void *from, size_t count, jf_type to_type, void *to) {
    jf_number numbers[JF_NUMBER_BATCH];
    for (size_t done = 0; done < count; done += JF_NUMBER_BATCH) {
        const size_t batch = JF_MIN(count - done, JF_NUMBER_BATCH);
        jf_numbers_load(from_type, from, (ptrdiff_t)done, 1, batch, numbers);
        jf_numbers_store(jf_type_kind(from_type), numbers, batch, to_type, to, (ptrdiff_t)done);
    }
}

uint64_t jf_number_key(char kind, jf_number x) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (kind != 'f')
        return kind == 'i' ? x.natural ^ sign : x.natural;
    if (isnan(x.real))
        return UINT64_MAX;
    return x.real < 0 ? ~x.natural : x.natural | sign;
}

static uint64_t divide_integers(char kind, jf_number a, jf_number b) {
    if (b.natural == 0)
        return 0;
    if (kind != 'i')
        return a.natural / b.natural;
    /* The lowest integer over -1 overflows, which x86 punishes with a signal. */
    return b.integer == -1 ? 0 - a.natural : (uint64_t)(a.integer / b.integer);
}

static jf_number divide_with_rest(bool floors, char kind, jf_number a, jf_number b) {
    if (kind == 'f') {
        double rest = fmod(a.real, b.real);
        if (floors && rest == 0)
            rest = copysign(0, b.real);
        else if (floors && (rest < 0) != (b.real < 0))
            rest += b.real;
        return (jf_number){.real = rest};
    }
    jf_number rest = {.natural =
                          b.natural ? a.natural - divide_integers(kind, a, b) * b.natural : 0};
    if (floors && kind == 'i' && rest.integer && (rest.integer < 0) != (b.integer < 0))
        rest.natural += b.natural;
    return rest;
}

static double log_add_exp(double a, double b) {
    /* Equal infinities have no difference. */
    return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* A negative distance counts as a huge one. */
static uint64_t shift_right(char kind, jf_number a, uint64_t distance) {
    const uint64_t sign_fill = kind == 'i' && a.integer < 0 ? UINT64_MAX : 0;
    return distance < 64 ? ((a.natural ^ sign_fill) >> distance) ^ sign_fill : sign_fill;
}

static uint64_t raise_integer(char kind, jf_number base, jf_number exponent) {
    if (kind == 'i' && exponent.integer < 0 && base.integer != 1 && base.integer != -1)
        return 0;
    uint64_t result = 1;
    for (uint64_t bits = exponent.natural; bits; bits >>= 1, base.natural *= base.natural)
        if (bits & 1)
            result *= base.natural;
    return result;
}

jf_number jf_calculate(jf_arithmetic operation, char kind, jf_number a, jf_number b) {
#define EITHER(real_result, integer_result)                                                        \
    (kind == 'f' ? (jf_number){.real = (real_result)} : (jf_number){.natural = (integer_result)})
#define TRUTH(condition) ((jf_number){.natural = (condition)})
    const bool equal = kind == 'f' ? a.real == b.real : a.natural == b.natural;
    const bool b_is_nan = kind == 'f' && isnan(b.real);
    switch (operation) {
    case JF_ADD:
        return EITHER(a.real + b.real, a.natural + b.natural);
    case JF_SUBTRACT:
        return EITHER(a.real - b.real, a.natural - b.natural);
    case JF_MULTIPLY:
        return EITHER(a.real * b.real, a.natural * b.natural);
    case JF_DIVIDE:
        return EITHER(a.real / b.real, divide_integers(kind, a, b));
    case JF_MAXIMUM:
        return b_is_nan || jf_number_less(kind, a, b) ? b : a;
    case JF_MINIMUM:
        return b_is_nan || jf_number_less(kind, b, a) ? b : a;
    case JF_POWER:
        return EITHER(pow(a.real, b.real), raise_integer(kind, a, b));
    case JF_LEAK:
        return jf_number_real(kind, a) < 0 ? EITHER(a.real * b.real, a.natural * b.natural) : a;
    case JF_MODULO:
    case JF_REMAINDER:
        return divide_with_rest(operation == JF_MODULO, kind, a, b);
    case JF_LOG_ADD_EXP:
        return (jf_number){.real = log_add_exp(a.real, b.real)};
    case JF_SHIFT_LEFT:
        return (jf_number){.natural = b.natural < 64 ? a.natural << b.natural : 0};
    case JF_SHIFT_RIGHT:
        return (jf_number){.natural = shift_right(kind, a, b.natural)};
    case JF_BIT_AND:
        return (jf_number){.natural = a.natural & b.natural};
    case JF_BIT_OR:
        return (jf_number){.natural = a.natural | b.natural};
    case JF_BIT_XOR:
        return (jf_number){.natural = a.natural ^ b.natural};
    case JF_EQUAL:
        return TRUTH(equal);
    case JF_LESS:
        return TRUTH(jf_number_less(kind, a, b));
    case JF_LESS_OR_EQUAL:
        return TRUTH(equal || jf_number_less(kind, a, b));
    case JF_GREATER:
        return TRUTH(jf_number_less(kind, b, a));
    case JF_GREATER_OR_EQUAL:
        return TRUTH(equal || jf_number_less(kind, b, a));
    case JF_AND:
        return TRUTH(a.natural && b.natural);
    case JF_OR:
        return TRUTH(a.natural || b.natural);
    default:
        return TRUTH(!equal);
    }
}
