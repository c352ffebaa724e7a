/* Exact products of 8-bit integers. The includer has included vector.inc, and defines:
 *
 *   MULTIPLIER, MULTIPLIER_NAME    the table, and its name
 *   code, CODE_OFFSET              the type of the numbers in a word of A, and what they lack
 *   LIMITS_PAIRS                   as in jf_multiplier
 *   load_weights, multiply_into    as product.inc needs them, with the sums' bits in a vec */

enum { WORD_ELEMENTS = sizeof(float) / sizeof(code) };
enum { PANEL_ROW_FLOATS = LANES * TILE_VECTORS * WORD_ELEMENTS / sizeof(float) };

typedef int32_t vec_integers __attribute__((vector_size(sizeof(vec))));

SPECIALIZED vec_bits load_integers(const int32_t *from, size_t count) {
    return (vec_bits)load((const float *)from, count);
}

static __attribute__((noinline)) vec_bits multiply_strays(const jf_panel_product *p, size_t row,
                                                          const size_t *firsts, size_t n) {
    int32_t totals[LANES] = {0};
    for (size_t lane = 0; lane < n; lane++) {
        for (size_t i = firsts[lane]; i < firsts[lane + 1]; i++) {
            const jf_stray_weight stray = p->integers->strays[i];
            const code *codes = (const code *)(p->a[stray.segment * p->rows + row] + p->a_offset);
            totals[lane] += codes[stray.element] * stray.weight;
        }
    }
    return load_integers(totals, LANES);
}

SPECIALIZED vec centre_and_scale(const jf_panel_product *p, size_t row, size_t column, size_t n,
                                 vec sums) {
    const jf_integer_terms *terms = p->integers;
    const jf_row_coding *coding = &terms->rows[row];
    column += p->first_column;
    vec_bits total = (vec_bits)sums - load_integers(terms->column_sums + column, n) *
                                          (uint32_t)(coding->zero - CODE_OFFSET);
    if (LIMITS_PAIRS && terms->strays && terms->first_strays[column] < terms->first_strays[column + n])
        total += multiply_strays(p, row, terms->first_strays + column, n);
    if (terms->column_zeros)
        total -= load_integers(terms->column_zeros + column, n) * (uint32_t)coding->sum;
    if (terms->offsets)
        total += load_integers(terms->offsets + column, n);
    if (!terms->column_scales)
        return (vec)total;
    return __builtin_convertvector((vec_integers)total, vec) *
           (load(terms->column_scales + column, n) * coding->scale);
}
#define to_floats centre_and_scale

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
