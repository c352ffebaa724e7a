#include "support/emulated_avx512.h"

#define MULTIPLIER jf_bf16_emulated_avx512
#define MULTIPLIER_NAME "emulated avx512 bf16"

#include "kernels/avx512/bf16.inc"
