#include "support/emulated_avx512.h"

#include "kernels/avx512/vector.h"

#define KERNELS jf_kernels_emulated_avx512
#define KERNELS_NAME "emulated avx512"

#include "kernels/body/table.inc"
