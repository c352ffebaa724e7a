/* AMX for bytes and signed bytes. Single rows, and all but the sums, are as with AVX-512 VNNI. */
#define PANEL_KERNEL "kernels/amx/tiles.inc"
#define multiply_tiles _tile_dpbusd

#include "kernels/avx512/int8.inc"
