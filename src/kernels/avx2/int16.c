/* AVX2 multiplies 16-bit integers in pairs, and adds each pair in 32 bits. */
#include "kernels/avx2/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int16_avx2
#define MULTIPLIER_NAME "avx2-int16"

#define multiply_into(sums, a, b)                                                                  \
    do {                                                                                           \
        vec pairs;                                                                                 \
        __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"                                  \
                         : "+x"(sums), "=&x"(pairs)                                                \
                         : "x"(a), "x"(b));                                                        \
    } while (0)

/* Zen 3 keeps its pipes fuller with both products first. The second takes the factor's register,
 * since the tile leaves no other. */
#define multiply_two_into(sums, a, b)                                                              \
    do {                                                                                           \
        vec first, second = (a);                                                                   \
        __asm__ volatile("vpmaddwd %4, %3, %2; vpmaddwd %5, %3, %3;"                               \
                         "vpaddd %2, %0, %0; vpaddd %3, %1, %1"                                    \
                         : "+x"((sums)[0]), "+x"((sums)[1]), "=&x"(first), "+&x"(second)           \
                         : "x"((b)[0]), "x"((b)[1]));                                              \
    } while (0)

#include "kernels/body/int16.inc"
