#include "kernels/neon/vector.h"

#define KERNELS jf_kernels_neon
#define KERNELS_NAME "neon"

#include "kernels/body/table.inc"
