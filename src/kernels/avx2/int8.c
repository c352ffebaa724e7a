/* AVX2 multiplies bytes in pairs, and each pair's sum saturates at 16 bits. It cannot if the two
 * weights add up to 128 at most, which the packing sees to. */
#include "kernels/avx2/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_avx2
#define MULTIPLIER_NAME "avx2"
typedef uint8_t code;
enum { CODE_OFFSET = 0, LIMITS_PAIRS = true };

/* The tile leaves no register for these. */
static const vec_bits ones = {0x10001, 0x10001, 0x10001, 0x10001,
                              0x10001, 0x10001, 0x10001, 0x10001};

#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define multiply_into(sums, a, b)                                                                  \
    do {                                                                                           \
        vec pairs;                                                                                 \
        __asm__ volatile("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"           \
                         : "+x"(sums), "=&x"(pairs)                                                \
                         : "x"(a), "x"(b), "m"(ones));                                             \
    } while (0)

/* As for int16, Zen 3 is faster with the two in step. */
#define multiply_two_into(sums, a, b)                                                              \
    do {                                                                                           \
        vec first, second = (a);                                                                   \
        __asm__ volatile("vpmaddubsw %4, %3, %2; vpmaddubsw %5, %3, %3;"                           \
                         "vpmaddwd %6, %2, %2; vpmaddwd %6, %3, %3;"                               \
                         "vpaddd %2, %0, %0; vpaddd %3, %1, %1"                                    \
                         : "+x"((sums)[0]), "+x"((sums)[1]), "=&x"(first), "+&x"(second)           \
                         : "x"((b)[0]), "x"((b)[1]), "m"(ones));                                   \
    } while (0)

#include "kernels/body/int8.inc"
