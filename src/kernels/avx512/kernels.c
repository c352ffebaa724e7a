#include <immintrin.h>

#include "kernels/avx512/vector.h"

#define KERNELS jf_kernels_avx512
#define KERNELS_NAME "avx512"

#include "kernels/body/table.inc"
