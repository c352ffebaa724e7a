/* The products in int8, int16 and bfloat16 at every level, against plain arithmetic. */
#include "base/bfloat16.h"
#include "kernels/guarded.h"

enum { FEW_ROWS = 8, SMALL_DEPTH = 21, MOST_ROWS = 49, MOST_DEPTH = 801, MOST_SEGMENTS = 9 };
enum { MOST_COLUMNS = JF_PANELS_PER_ROW * JF_MOST_PANEL_WIDTH };

typedef struct {
    const jf_multiplier *multiplier;
    size_t rows, columns, depth, words;
    float *a, *b, *c;
    float *table[MOST_ROWS];
} product;

static product set_up(const jf_multiplier *m, size_t rows, size_t columns, size_t depth) {
    const size_t words = jf_divide_up(depth, m->word_elements);
    const size_t panels = jf_divide_up(columns, m->panel_width);
    product p = {m,
                 rows,
                 columns,
                 depth,
                 words,
                 guarded(0, rows * words, 1),
                 guarded(1, panels * words * jf_panel_row_floats(m), 1),
                 guarded(2, rows * columns, 1),
                 {0}};
    memset(p.b, 0, panels * words * jf_panel_row_floats(m) * sizeof(float));
    /* The first 16 rows lie evenly in memory. The rest change places in pairs. */
    for (size_t r = 0; r < rows; r++)
        p.table[r] = p.a + (r < 16 || (r ^ 1) == rows ? r : r ^ 1) * words;
    return p;
}

static size_t weight_index(const product *p, size_t k, size_t column) {
    const size_t width = p->multiplier->panel_width, group = p->multiplier->word_elements;
    return ((column / width * p->words + k / group) * width + column % width) * group + k % group;
}

static void multiply(const product *p, const jf_integer_terms *integers, const float *bias) {
    /* A row is cut into as many equal segments as it can be. An odd count of rows is left whole. */
    size_t segments = p->rows % 2 || p->columns > p->multiplier->panel_width ? 1 : MOST_SEGMENTS;
    while (p->words % segments || (integers && integers->strays && segments > 1))
        segments--;
    const float *table[MOST_SEGMENTS * MOST_ROWS];
    for (size_t i = 0; i < segments * p->rows; i++)
        table[i] = p->table[i % p->rows] + i / p->rows * (p->words / segments);
    const jf_panel_product call = {.rows = p->rows,
                                   .columns = p->columns,
                                   .segments = segments,
                                   .depth = p->words / segments,
                                   .a = table,
                                   .b = p->b,
                                   .c = p->c,
                                   .c_stride = p->columns,
                                   .scale = 1,
                                   .low = -INFINITY,
                                   .high = INFINITY,
                                   .bias = bias,
                                   .integers = integers};
    if (p->columns > p->multiplier->panel_width)
        p->multiplier->multiply_row(&call, p->words * jf_panel_row_floats(p->multiplier));
    else
        p->multiplier->multiply_panel(&call);
    require(p->c[-1] == CANARY, "%s wrote before its output", p->multiplier->name);
}

/* Half are at the ends of the range, where sums of pairs would saturate in 16 bits. */
static int32_t random_code(void) {
    const long draw = nrand48(seed) % 1024;
    return draw < 512 ? (int32_t)draw % 256 : draw < 768 ? 0 : 255;
}

static void check_int8(const jf_multiplier *m, size_t rows, size_t columns, size_t depth) {
    const product p = set_up(m, rows, columns, depth);
    uint8_t codes[MOST_ROWS][MOST_DEPTH];
    jf_row_coding codings[MOST_ROWS];
    for (size_t r = 0; r < rows; r++) {
        const int32_t zero = random_code();
        float reals[MOST_DEPTH];
        for (size_t k = 0; k < depth; k++) {
            codes[r][k] = (uint8_t)random_code();
            reals[k] = (float)(codes[r][k] - zero) / 4 + 0.1F;
        }
        if (r % 2)
            m->encode(depth, reals, 4, zero, p.table[r]);
        else
            m->encode_bytes(depth, codes[r], 0, p.table[r]);
        const int32_t sum = m->sum_words(p.words, p.table[r]);
        codings[r] = (jf_row_coding){0.5F, zero, sum + (m->code_offset - zero) * (int32_t)depth};
    }
    int32_t sums[MOST_COLUMNS] = {0}, zeros[MOST_COLUMNS], offsets[MOST_COLUMNS];
    static int8_t weights[MOST_DEPTH][MOST_COLUMNS];
    static jf_stray_weight strays[MOST_DEPTH * MOST_COLUMNS];
    size_t first_strays[MOST_COLUMNS + 1] = {0}, stray_count = 0;
    for (size_t c = 0; c < columns; c++) {
        zeros[c] = depth % 2 ? random_code() - 128 : 0;
        offsets[c] = rows % 2 ? random_code() : 0;
        for (size_t k = 0; k < depth; k++) {
            const int8_t weight = weights[k][c] = (int8_t)(random_code() - 128);
            if (m->limits_pairs && k % 2 && abs(weight + weights[k - 1][c]) > 128)
                strays[stray_count++] = (jf_stray_weight){0, (uint16_t)k, (uint8_t)c, weight};
            else
                ((int8_t *)p.b)[weight_index(&p, k, c)] = weight;
            sums[c] += weight;
        }
        first_strays[c + 1] = stray_count;
    }
    const float *scales = columns % 3 ? guarded(3, columns, 1) : NULL;
    multiply(&p,
             &(jf_integer_terms){codings, sums, depth % 2 ? zeros : NULL, rows % 2 ? offsets : NULL,
                                 scales, stray_count ? strays : NULL, first_strays},
             NULL);
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t r = i / columns, c = i % columns;
        int32_t want = offsets[c], got;
        for (size_t k = 0; k < depth; k++)
            want += (codes[r][k] - codings[r].zero) * (weights[k][c] - zeros[c]);
        memcpy(&got, &p.c[i], sizeof got);
        require(scales ? p.c[i] == (float)want * (scales[c] / 2) : got == want,
                "%s: element %zu of %zu x %zu x %zu is wrong", m->name, i, rows, columns, depth);
    }
}

/* The first weights are so large that sums pass 32 bits on their way. The next undo them. */
static void check_int16(const jf_multiplier *m, size_t rows, size_t columns, size_t depth) {
    const product p = set_up(m, rows, columns, depth);
    float *a = guarded(3, rows * depth, INT16_MAX / 4.0F);
    const float *scales = guarded(4, columns, 1);
    int16_t *weights = (int16_t *)p.b;
    jf_row_coding codings[MOST_ROWS];
    const size_t large = depth == SMALL_DEPTH ? 8 : 0;
    for (size_t r = 0; r < rows; r++) {
        for (size_t k = 0; k < large; k++)
            a[r * depth + k] = (r % 2 ? -INT16_MAX : INT16_MAX) / 4.0F;
        m->encode(depth, a + r * depth, 4, 0, p.table[r]);
        codings[r] = (jf_row_coding){.scale = 1.0F / (float)(1 << r)};
    }
    for (size_t i = 0; i < depth * columns; i++) {
        const size_t k = i / columns;
        const long weight = k >= large      ? nrand48(seed) % 8191 - 4095
                            : k < large / 2 ? INT16_MAX
                                            : -INT16_MAX;
        weights[weight_index(&p, k, i % columns)] =
            (int16_t)(large || depth > 2 ? weight : 8 * weight);
    }
    multiply(&p, &(jf_integer_terms){.rows = codings, .column_scales = scales}, NULL);
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t r = i / columns, c = i % columns;
        int64_t want = 0;
        for (size_t k = 0; k < depth; k++)
            want += lrintf(4 * a[r * depth + k]) * weights[weight_index(&p, k, c)];
        require(p.c[i] == (float)want * scales[c] * codings[r].scale,
                "%s: element %zu of %zu x %zu x %zu is wrong", m->name, i, rows, columns, depth);
    }
}

static float widened(uint16_t half) {
    const uint32_t bits = (uint32_t)half << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static void check_bf16(const jf_multiplier *m, size_t rows, size_t columns, size_t depth) {
    const product p = set_up(m, rows, columns, depth);
    const float *a = guarded(3, rows * depth, 1), *bias = guarded(4, columns, 1);
    uint16_t *weights = (uint16_t *)p.b;
    for (size_t r = 0; r < rows; r++)
        m->encode(depth, a + r * depth, 1, 0, p.table[r]);
    for (size_t i = 0; i < depth * columns; i++)
        weights[weight_index(&p, i / columns, i % columns)] =
            jf_nearest_bfloat16((float)erand48(seed) - 0.5F);
    multiply(&p, NULL, bias);
    for (size_t i = 0; i < rows * columns; i++) {
        double want = bias[i % columns];
        for (size_t k = 0; k < depth; k++)
            want += (double)widened(jf_nearest_bfloat16(a[i / columns * depth + k])) *
                    widened(weights[weight_index(&p, k, i % columns)]);
        assert_near(p.c[i], want, 4e-6 * (double)jf_divide_up(depth, SMALL_DEPTH));
    }
}

static void check_every_shape(const jf_multiplier *m,
                              void (*check)(const jf_multiplier *, size_t, size_t, size_t)) {
    static const size_t depths[] = {1, 2, 4, 7, SMALL_DEPTH};
    for (size_t columns = 1; columns <= JF_PANELS_PER_ROW * m->panel_width; columns++)
        for (size_t rows = 1; rows <= (columns > m->panel_width ? 1 : FEW_ROWS); rows++)
            for (size_t i = 0; i < JF_COUNT_OF(depths); i++)
                check(m, rows, columns, depths[i]);
    print_message("%s\n", m->name);
}

/* Either side of the sizes at which AMX takes another tile, block or stretch. */
static void check_large_shapes(const jf_multiplier *m,
                               void (*check)(const jf_multiplier *, size_t, size_t, size_t)) {
    static const size_t heights[] = {15, 16, 17, 32, 34, MOST_ROWS};
    static const size_t depths[] = {3, 64, 72, 384, 385, 576, 768, MOST_DEPTH};
    for (size_t i = 0; i < JF_COUNT_OF(heights) * JF_COUNT_OF(depths); i++) {
        const size_t columns = i % 3 ? m->panel_width : 1 + nrand48(seed) % m->panel_width;
        check(m, heights[i / JF_COUNT_OF(depths)], columns, depths[i % JF_COUNT_OF(depths)]);
    }
}

TEST(large_products) {
    FOR_EACH_LEVEL(level) {
        check_large_shapes(level->int8, check_int8);
        if (level->bf16)
            check_large_shapes(level->bf16, check_bf16);
    }
#ifndef JF_NO_EMULATION
    check_large_shapes(&jf_int8_emulated_amx, check_int8);
    check_large_shapes(&jf_bf16_emulated_amx, check_bf16);
#endif
}

TEST(int8_products_are_exact) {
    FOR_EACH_LEVEL(level) {
        check_every_shape(level->int8, check_int8);
    }
}

TEST(int16_products_are_exact) {
    FOR_EACH_LEVEL(level) {
        if (level->int16)
            check_every_shape(level->int16, check_int16);
    }
#ifndef JF_NO_EMULATION
    check_every_shape(&jf_int16_emulated_avx512, check_int16);
#endif
}

static void check_norm(const jf_multiplier *m, size_t count) {
    static const float ranges[] = {0, 1e-42F, 1e-22F, 1e-12F, 1, 1e19F, 3e38F};
    for (size_t i = 0; i < JF_COUNT_OF(ranges); i++) {
        float *x = guarded(0, count, ranges[i]);
        double squares = 0;
        for (size_t k = 0; k < count; k++)
            squares += (double)x[k] * x[k];
        require(fabs(m->norm(count, x) - sqrt(squares)) <= 1e-6 * sqrt(squares),
                "%s: the norm of %zu numbers up to %g is wrong", m->name, count, ranges[i]);
        if (count) {
            x[count - 1] = i % 2 ? NAN : -INFINITY;
            assert_false(isfinite(m->norm(count, x)));
        }
    }
}

TEST(norms_of_numbers_of_any_size) {
    FOR_EACH_LEVEL(level) FOR_EACH_SIZE(count) {
        if (level->int16)
            check_norm(level->int16, count);
    }
}

TEST(bf16_products) {
    FOR_EACH_LEVEL(level) {
        if (level->bf16)
            check_every_shape(level->bf16, check_bf16);
    }
}

TEST(rounding_to_bfloat16) {
    assert_true(widened(jf_nearest_bfloat16(1 + 0x1p-8F)) == 1);
    assert_true(widened(jf_nearest_bfloat16(1 + 0x3p-8F)) == 1 + 0x1p-6F);
    assert_true(widened(jf_nearest_bfloat16(-0x1.fffffep127F)) == -INFINITY);
    assert_true(isnan(widened(jf_nearest_bfloat16(__builtin_nanf("0x3fffff")))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(int8_products_are_exact),      cmocka_unit_test(int16_products_are_exact),
        cmocka_unit_test(norms_of_numbers_of_any_size), cmocka_unit_test(bf16_products),
        cmocka_unit_test(rounding_to_bfloat16),         cmocka_unit_test(large_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
