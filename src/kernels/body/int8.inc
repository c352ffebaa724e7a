/* Exact products of 8-bit integers. The includer has included vector.inc, and defines:
 *
 *   MULTIPLIER, MULTIPLIER_NAME    the table, and its name
 *   code, CODE_OFFSET              the type of the numbers in a word of A, and what they lack
 *   LIMITS_PAIRS                   as in jf_multiplier
 *   load_weights, multiply_into    as product.inc needs them, with the sums' bits in a vec */

enum { WORD_ELEMENTS = sizeof(float) / sizeof(code) };
enum { PANEL_ROW_FLOATS = LANES * TILE_VECTORS * WORD_ELEMENTS / sizeof(float) };

SPECIALIZED vec_bits load_integers(const int32_t *from, size_t count) {
    return (vec_bits)load((const float *)from, count);
}

/* Adds the products of a block's stray weights to totals. One loop over them all has no branch that
 * is hard to predict. */
SPECIALIZED void multiply_strays(const jf_panel_product *p, sum_block block, size_t first,
                                 size_t end, int32_t totals[][LANES * TILE_VECTORS]) {
    const jf_integer_terms *terms = p->integers;
    const jf_stray_weight *last = terms->strays + terms->first_strays[end];
    const float *const *table = p->a + block.row;
    const size_t segment_stride = p->rows, offset = p->a_offset * WORD_ELEMENTS;
    for (const jf_stray_weight *next = terms->strays + terms->first_strays[first]; next < last;
         next++) {
        const jf_stray_weight stray = *next;
        const float *const *starts = table + stray.segment * segment_stride;
        UNROLLED for (int r = 0; r < block.rows; r++) {
            totals[r][(uint8_t)(stray.column - first)] +=
                ((const code *)starts[r])[offset + stray.element] * stray.weight;
        }
    }
}

SPECIALIZED void centre(const jf_panel_product *p, sum_block block) {
    const jf_integer_terms *terms = p->integers;
    const jf_row_coding *rows = terms->rows + block.row;
    const size_t first = p->first_column + block.column, n = block.lanes;
#define OF_COLUMNS(array) load_integers((array) + first + v * LANES, n)
    FOR_EACH_SUM(block, (vec_bits)sum - OF_COLUMNS(terms->column_sums) *
                                            (uint32_t)(rows[r].zero - CODE_OFFSET));
    if (LIMITS_PAIRS && terms->strays &&
        terms->first_strays[first] < terms->first_strays[first + block.vectors * n]) {
        int32_t totals[JF_TILE_ROWS][LANES * TILE_VECTORS] = {0};
        multiply_strays(p, block, first, first + block.vectors * n, totals);
        FOR_EACH_SUM(block, (vec_bits)sum + load_integers(totals[r] + v * LANES, LANES));
    }
    if (terms->column_zeros)
        FOR_EACH_SUM(block,
                     (vec_bits)sum - OF_COLUMNS(terms->column_zeros) * (uint32_t)rows[r].sum);
    if (terms->offsets)
        FOR_EACH_SUM(block, (vec_bits)sum + OF_COLUMNS(terms->offsets));
}
#define WITH_INTEGER_SUMS

#include "kernels/body/product.inc"

SPECIALIZED void fill_last_word(size_t count, code *codes) {
    for (size_t i = count; i % WORD_ELEMENTS; i++)
        codes[i] = 0;
}

static void encode(size_t count, const float *restrict x, float factor, int32_t zero,
                   float *restrict words) {
    code *codes = (code *)words;
    for (size_t i = 0; i < count; i++)
        codes[i] = (code)(nearest_code(x[i] * factor, zero) - CODE_OFFSET);
    fill_last_word(count, codes);
}

static void encode_bytes(size_t count, const uint8_t *restrict x, uint8_t flip,
                         float *restrict words) {
    code *codes = (code *)words;
    for (size_t i = 0; i < count; i++)
        codes[i] = (code)((x[i] ^ flip) - CODE_OFFSET);
    fill_last_word(count, codes);
}

static int32_t sum_words(size_t word_count, const float *words) {
    int32_t total = 0;
    for (size_t i = 0; i < word_count * WORD_ELEMENTS; i++)
        total += ((const code *)words)[i];
    return total;
}

extern const jf_multiplier MULTIPLIER;
const jf_multiplier MULTIPLIER = {
    .name = MULTIPLIER_NAME,
    .precision = JF_PRECISION_INT8,
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .panel_depth = SIZE_MAX, /* Sums stay integers until the whole depth is in them. */
    .word_elements = WORD_ELEMENTS,
    .weight_bytes = sizeof(int8_t),
    .code_offset = CODE_OFFSET,
    .limits_pairs = LIMITS_PAIRS,
    .multiply_panel = multiply_panel,
    .multiply_row = multiply_row,
    .encode = encode,
    .encode_bytes = encode_bytes,
    .sum_words = sum_words,
};
