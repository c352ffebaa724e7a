#include <immintrin.h>

#include "kernels/avx512/vector.h"

#define KERNELS jf_kernels_avx512
#define KERNELS_NAME "avx512"
#define vec_pin(v) __asm__ volatile("" : "+v"(v))

#include "kernels/body/table.inc"
