/* The float32 kernels. A level defines KERNELS and KERNELS_NAME: the table, and its name. */
#include "kernels/body/vector.inc"

enum { PANEL_ROW_FLOATS = LANES * TILE_VECTORS };
#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define multiply_into vec_fma_into

#include "kernels/body/math.inc"

#include "kernels/body/bytes.inc"
#include "kernels/body/elementwise.inc"
#include "kernels/body/product.inc"
#include "kernels/body/rows.inc"
#include "kernels/body/winograd.inc"

#include "kernels/body/attention.inc"

extern const jf_kernels KERNELS;
const jf_kernels KERNELS = {
    .name = KERNELS_NAME,
    .fp32 = {.name = KERNELS_NAME,
             .precision = JF_PRECISION_FP32,
             .tile_rows = TILE_ROWS,
             .panel_width = PANEL_WIDTH,
             .panel_depth = PANEL_DEPTH,
             .word_elements = 1,
             .weight_bytes = sizeof(float),
             .multiply_panel = multiply_panel,
             .multiply_row = multiply_row},
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .unary = unary,
    .binary = binary,
    .scale_shift = scale_shift,
    .sum = sum,
    .max_of_rows = max_of_rows,
    .sum_of_rows = sum_of_rows,
    .weigh_rows = weigh_rows,
    .dot_rows = dot_rows,
    .mix_rows = mix_rows,
    .fill_panel = fill_panel,
    .transpose = transpose,
    .widen_bounds = widen_bounds,
    .quantize = quantize,
    .dequantize = dequantize,
    .score = score,
    .exponentiate = exponentiate,
    .softmax = softmax,
    .log_softmax = log_softmax,
    .normalize = normalize,
};
