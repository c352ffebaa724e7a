/* Exact products of signed 16-bit integers. The includer has included vector.inc, and defines
 * MULTIPLIER and MULTIPLIER_NAME, and a multiply_into for the two numbers in each lane. */

enum { PANEL_ROW_FLOATS = LANES * TILE_VECTORS };
#define load_weights(row, v) load((row) + (v)*LANES, LANES)
#define WITH_INTEGER_SUMS
#define centre(p, block) ((void)0)

#include "kernels/body/product.inc"

static void encode(size_t count, const float *restrict x, float factor, int32_t zero,
                   float *restrict words) {
    (void)zero;
    uint16_t *codes = (uint16_t *)words;
    for (size_t i = 0; i < count; i++)
        codes[i] = (uint16_t)bits_of(x[i] * factor + CODE_ROUNDER);
    if (count % 2)
        codes[count] = 0;
}

/* In float32, unless the squares overflow it, or are so small that some may have been lost. */
static double norm(size_t count, const float *x) {
    enum { CHAINS = 4 };
    vec sums[CHAINS] = {0};
    const size_t whole = count - count % (CHAINS * LANES);
    for (size_t i = 0; i < whole; i += CHAINS * LANES) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++) {
            const vec v = load(x + i + chain * LANES, LANES);
            sums[chain] = vec_fma(v, v, sums[chain]);
        }
    }
    FOR_EACH_VECTOR(count - whole,
                    sums[0] = vec_fma(load(x + whole + i, n), load(x + whole + i, n), sums[0]));
    const float squares = fold_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]), false);
    if (squares > 0x1p-80F && squares < INFINITY)
        return sqrtf(squares);
    double wide = 0;
    for (size_t i = 0; i < count; i++)
        wide += (double)x[i] * x[i];
    return sqrt(wide);
}

extern const jf_multiplier MULTIPLIER;
const jf_multiplier MULTIPLIER = {
    .name = MULTIPLIER_NAME,
    .precision = JF_PRECISION_INT16,
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .panel_depth = SIZE_MAX, /* Sums stay integers until the whole depth is in them. */
    .word_elements = 2,
    .weight_bytes = sizeof(int16_t),
    .multiply_panel = multiply_panel,
    .multiply_row = multiply_row,
    .encode = encode,
    .norm = norm,
};
