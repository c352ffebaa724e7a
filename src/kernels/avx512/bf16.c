#include <immintrin.h>

#define MULTIPLIER jf_bf16_avx512
#define MULTIPLIER_NAME "avx512-bf16"

#include "kernels/avx512/bf16.inc"
