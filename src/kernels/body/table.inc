/* The kernels, written once for every vector width. A level includes this after it has defined:
 *
 *   KERNELS, KERNELS_NAME              the table to define, and its name
 *   LANES, TILE_VECTORS, PANEL_DEPTH   floats in a vector, vectors across a tile, and blocking
 *   vec, vec_bits                      vectors of float and of uint32_t, with C's operators
 *   vec_load_first, vec_store_first    fewer than LANES floats; the other lanes load as zero
 *   vec_min, vec_max                   as on x86: the second argument if either is NaN
 *   vec_pin                            keeps a sum in its register, where GCC would reorder the
 *                                      unrolled loop and then have to spill
 *   vec_splat, vec_if_less, vec_sqrt, vec_fma */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/size.h"
#include "kernels/kernels.h"

/* SPECIALIZED marks a function whose constant arguments must be folded into each caller. Sanitized
 * and emulated builds do without, since each copy of the code would take them minutes to compile.
 */
#ifdef JF_COMPACT_KERNELS
#define SPECIALIZED static
#define UNROLLED
#else
#define SPECIALIZED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#endif

#include "kernels/body/math.inc"

#include "kernels/body/elementwise.inc"
#include "kernels/body/product.inc"
#include "kernels/body/rows.inc"
#include "kernels/body/winograd.inc"

extern const jf_kernels KERNELS;
const jf_kernels KERNELS = {
    .name = KERNELS_NAME,
    .panel_width = PANEL_WIDTH,
    .panel_depth = PANEL_DEPTH,
    .multiply_panel = multiply_panel,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .unary = unary,
    .binary = binary,
    .scale_shift = scale_shift,
    .sum = sum,
    .max_of_rows = max_of_rows,
    .sum_of_rows = sum_of_rows,
    .weigh_rows = weigh_rows,
    .softmax = softmax,
    .log_softmax = log_softmax,
    .normalize = normalize,
};
