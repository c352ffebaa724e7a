/* Products of bfloat16, summed in float32. The includer has included vector.inc, and defines
 * MULTIPLIER and MULTIPLIER_NAME, and a multiply_into for the two numbers in each lane. It may
 * define round_two_vectors, which gives one vector of bfloat16. */

#include "base/bfloat16.h"

enum { PANEL_ROW_FLOATS = LANES * TILE_VECTORS };
#define load_weights(row, v) load((row) + (v)*LANES, LANES)

#ifndef BF16_PANEL_DEPTH
#define BF16_PANEL_DEPTH PANEL_DEPTH
#endif

#include "kernels/body/product.inc"

static void encode(size_t count, const float *restrict x, float factor, int32_t zero,
                   float *restrict words) {
    (void)factor;
    (void)zero;
    uint16_t *halves = (uint16_t *)words;
    size_t i = 0;
#ifdef round_two_vectors
    for (; i + 2 * LANES <= count; i += 2 * LANES)
        store(words + i / 2, LANES,
              round_two_vectors(load(x + i, LANES), load(x + i + LANES, LANES)));
#endif
    for (; i < count; i++)
        halves[i] = jf_nearest_bfloat16(x[i]);
    if (count % 2)
        halves[count] = 0;
}

extern const jf_multiplier MULTIPLIER;
const jf_multiplier MULTIPLIER = {
    .name = MULTIPLIER_NAME,
    .precision = JF_PRECISION_BF16,
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .panel_depth = BF16_PANEL_DEPTH,
    .word_elements = 2,
    .weight_bytes = sizeof(uint16_t),
    .multiply_panel = multiply_panel,
    .multiply_row = multiply_row,
    .encode = encode,
};
