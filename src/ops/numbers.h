/* Elements of any type, widened to 64 bits. Operators use these for all that has no float32 kernel,
 * so each needs its arithmetic three times rather than once for each type. */
#ifndef JF_OPS_NUMBERS_H
#define JF_OPS_NUMBERS_H

#include "graph/tensor.h"

/* Which member holds the number follows from jf_type_kind(). */
typedef union {
    double real;      /* 'f' */
    int64_t integer;  /* 'i' */
    uint64_t natural; /* 'u' and 'b' */
} jf_number;

/* How many numbers to keep on the stack at once. */
enum { JF_NUMBER_BATCH = 128 };

/* Loads the elements at first, first + step, and so on. */
void jf_numbers_load(jf_type type, const void *data, ptrdiff_t first, ptrdiff_t step, size_t count,
                     jf_number *numbers);

/* Stores numbers of a kind, from element first on. Integers wrap, reals saturate as integers, and a
 * NaN becomes the integer 0. */
void jf_numbers_store(char kind, const jf_number *numbers, size_t count, jf_type type, void *data,
                      ptrdiff_t first);

void jf_convert(jf_type from_type, const void *from, size_t count, jf_type to_type, void *to);

static inline double jf_number_real(char kind, jf_number x) {
    return kind == 'f' ? x.real : kind == 'i' ? (double)x.integer : (double)x.natural;
}

static inline bool jf_number_less(char kind, jf_number a, jf_number b) {
    return kind == 'f'   ? a.real < b.real
           : kind == 'i' ? a.integer < b.integer
                         : a.natural < b.natural;
}

/* A natural that sorts as the number does. The two zeros are equal, and every NaN is the last. */
uint64_t jf_number_key(char kind, jf_number x);

static inline jf_number jf_number_at(jf_type type, const void *data, size_t index) {
    jf_number x;
    jf_numbers_load(type, data, (ptrdiff_t)index, 0, 1, &x);
    return x;
}

/* The first six are the same as jf_binary_kind. */
typedef enum {
    JF_ADD,
    JF_SUBTRACT,
    JF_MULTIPLY,
    JF_DIVIDE,
    JF_MAXIMUM,
    JF_MINIMUM,
    JF_POWER,
    JF_LEAK,        /* a, or a b if a is negative. */
    JF_MODULO,      /* With the sign of b. */
    JF_REMAINDER,   /* With the sign of a. */
    JF_LOG_ADD_EXP, /* Only of reals. */
    JF_SHIFT_LEFT,  /* This and the next four are only of integers. */
    JF_SHIFT_RIGHT,
    JF_BIT_AND,
    JF_BIT_OR,
    JF_BIT_XOR,
    JF_EQUAL, /* This and the rest give a natural, 0 or 1. */
    JF_LESS,
    JF_LESS_OR_EQUAL,
    JF_GREATER,
    JF_GREATER_OR_EQUAL,
    JF_AND,
    JF_OR,
    JF_XOR,
} jf_arithmetic;

/* Integers wrap, and their division by zero gives 0. A NaN wins a maximum or a minimum. */
jf_number jf_calculate(jf_arithmetic operation, char kind, jf_number a, jf_number b);

#endif
