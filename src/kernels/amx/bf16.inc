/* AMX for bfloat16. Single rows, and all but the sums, are as with AVX-512. */
#define PANEL_KERNEL "kernels/amx/tiles.inc"
#define multiply_tiles _tile_dpbf16ps
#define BF16_PANEL_DEPTH SIZE_MAX /* Another pass over C would cost more than the sums. */

#include "kernels/avx512/bf16.inc"
