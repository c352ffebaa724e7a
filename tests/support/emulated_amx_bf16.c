#include "support/emulated_amx.h"

#define MULTIPLIER jf_bf16_emulated_amx
#define MULTIPLIER_NAME "emulated amx bf16"

#include "kernels/amx/bf16.inc"
