#include "kernels/portable/vector.h"

#define KERNELS jf_kernels_portable
#define KERNELS_NAME "portable"

#include "kernels/body/table.inc"
