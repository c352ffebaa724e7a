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

#include "kernels/body/int16.inc"
