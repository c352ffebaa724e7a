#include <immintrin.h>

#define MULTIPLIER jf_int8_amx
#define MULTIPLIER_NAME "amx-int8"

#include "kernels/amx/int8.inc"
