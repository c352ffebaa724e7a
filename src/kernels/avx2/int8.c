/* AVX2's product of bytes saturates at 16 bits, so both sides are widened to 16 bits instead. */
#include "kernels/avx2/vector.h"

#include "kernels/body/vector.inc"

#define MULTIPLIER jf_int8_avx2
#define MULTIPLIER_NAME "avx2"
typedef int16_t code;
enum { CODE_OFFSET = 0 };

#define load_weights(row, v)                                                                       \
    ((vec)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(row) + (v))))
#define multiply_add(a, b, sums)                                                                   \
    ((vec)_mm256_add_epi32((__m256i)(sums), _mm256_madd_epi16((__m256i)(a), (__m256i)(b))))

#include "kernels/body/int8.inc"
