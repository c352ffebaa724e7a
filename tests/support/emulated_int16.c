#include "support/emulated_avx512.h"

#define MULTIPLIER jf_int16_emulated_avx512
#define MULTIPLIER_NAME "emulated avx512 int16"

#include "kernels/avx512/int16.inc"
