#include "support/emulated_avx512.h"

#define MULTIPLIER jf_int8_emulated_avx512
#define MULTIPLIER_NAME "emulated avx512 int8"

#include "kernels/avx512/int8.inc"
