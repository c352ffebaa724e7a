#include <immintrin.h>

#define MULTIPLIER jf_bf16_amx
#define MULTIPLIER_NAME "amx-bf16"

#include "kernels/amx/bf16.inc"
