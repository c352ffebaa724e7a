#include <immintrin.h>

#define MULTIPLIER jf_int8_avx512
#define MULTIPLIER_NAME "avx512-vnni"

#include "kernels/avx512/int8.inc"
