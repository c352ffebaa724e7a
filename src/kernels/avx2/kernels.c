#include "kernels/avx2/vector.h"

#define KERNELS jf_kernels_avx2
#define KERNELS_NAME "avx2"

#include "kernels/body/table.inc"
