#include "support/emulated_amx.h"

#define MULTIPLIER jf_int8_emulated_amx
#define MULTIPLIER_NAME "emulated amx int8"

#include "kernels/amx/int8.inc"
