/* AVX-512 BW: two products of 16-bit integers in each lane. VNNI adds them to the sum too. */
#include "kernels/avx512/vector.h"

#include "kernels/body/vector.inc"

#ifdef WITH_VNNI
#define add_products(sums, a, b) _mm512_dpwssd_epi32((__m512i)(sums), a, b)
#else
#define add_products(sums, a, b) ((vec_bits)(sums) + (vec_bits)_mm512_madd_epi16(a, b))
#endif

#define multiply_into(sums, a, b)                                                                  \
    do {                                                                                           \
        (sums) = (vec)add_products(sums, (__m512i)(a), (__m512i)(b));                              \
        keep_in_register(sums);                                                                    \
    } while (0)

#include "kernels/body/int16.inc"
