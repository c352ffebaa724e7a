#include "support/emulated_avx512.h"

#define MULTIPLIER jf_int16_vnni_emulated_avx512
#define MULTIPLIER_NAME "emulated avx512 vnni int16"
#define WITH_VNNI

#include "kernels/avx512/int16.inc"
