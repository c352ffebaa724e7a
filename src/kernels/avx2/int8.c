/* AVX2's product of bytes saturates at 16 bits, so both sides are widened to 16 bits instead. */
#include "kernels/avx2/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_avx2
#define MULTIPLIER_NAME "avx2"
typedef int16_t code;
enum { CODE_OFFSET = 0 };

#define load_weights(row, v)                                                                       \
    ((vec)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(row) + (v))))
#define multiply_into(sums, a, b)                                                                  \
    do {                                                                                           \
        vec pairs;                                                                                 \
        __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"                                  \
                         : "+x"(sums), "=&x"(pairs)                                                \
                         : "x"(a), "x"(b));                                                        \
    } while (0)

#include "kernels/body/int8.inc"
