#include <immintrin.h>

#define MULTIPLIER jf_int16_avx512
#define MULTIPLIER_NAME "avx512-int16"

#include "kernels/avx512/int16.inc"
