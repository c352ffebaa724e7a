/* Every level of kernels against plain arithmetic in double precision, at awkward sizes. */
#include "kernels/guarded.h"

static void add_special_values(float *x, size_t count, size_t spacing) {
    static const float special[] = {NAN,    INFINITY, -INFINITY, 0,    1e-20F,
                                    -1e-3F, 88.5F,    -100,      3e38F};
    for (size_t i = 0; i < JF_COUNT_OF(special) && i * spacing < count; i++)
        x[i * spacing] = special[i];
}

static void check(const jf_kernels *kernels, const char *what, const float *out, size_t i,
                  double want, double absolute) {
    const float got = out[i], rounded = (float)want;
    const bool same = isnan(want) ? isnan(got) : got == rounded;
    require(same || (isfinite(rounded) && fabs(got - want) <= absolute + 1e-6 * fabs(want)),
            "%s, %s: element %zu is %.9g, not %.9g", kernels->name, what, i, got, want);
    require(out[-1] == CANARY, "%s, %s wrote before its output", kernels->name, what);
}

static double bounded(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

TEST(unary_functions) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        for (jf_unary_kind kind = 0; kind < JF_UNARY_COUNT; kind++) {
            float *in = guarded(0, count, count % 2 ? 1 : 8), *out = guarded(1, count, 1);
            add_special_values(in, count, 2);
            kernels->unary((jf_unary){kind, 0.25F, 0.75F}, count, in, out);
            for (size_t i = 0; i < count; i++) {
                const double x = in[i], cubic = M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x);
                const struct {
                    const char *name;
                    double value, absolute_error;
                } want[JF_UNARY_COUNT] = {
                    [JF_UNARY_NONE] = {"copy", x, 0},
                    [JF_UNARY_CLAMP] = {"clamp", bounded(x, 0.25, 0.75), 0},
                    [JF_UNARY_AFFINE] = {"affine", 0.25 * x + 0.75, 0},
                    [JF_UNARY_LEAKY_RELU] = {"leaky relu", x < 0 ? 0.25 * x : x, 0},
                    [JF_UNARY_HARD_SIGMOID] = {"hard sigmoid", bounded(0.25 * x + 0.75, 0, 1), 0},
                    [JF_UNARY_HARD_SWISH] = {"hard swish", x * bounded(x / 6 + 0.5, 0, 1), 2e-7},
                    [JF_UNARY_SIGMOID] = {"sigmoid", 1 / (1 + exp(-x)), 1e-29},
                    [JF_UNARY_SILU] = {"silu", x / (1 + exp(-x)), 1e-27},
                    [JF_UNARY_TANH] = {"tanh", tanh(x), 0},
                    [JF_UNARY_ERF] = {"erf", erf(x), 0},
                    [JF_UNARY_GELU] = {"gelu", x == -INFINITY ? 0 : x / 2 * erfc(-x * M_SQRT1_2),
                                       2e-7},
                    [JF_UNARY_GELU_TANH] = {"tanh gelu", x / 2 * (1 + tanh(cubic)), 2e-7},
                    [JF_UNARY_EXP] = {"exp", exp(x), 2e-45},
                    [JF_UNARY_SQRT] = {"sqrt", sqrt(x), 0},
                    [JF_UNARY_NEG] = {"neg", -x, 0},
                    [JF_UNARY_ABS] = {"abs", fabs(x), 0},
                };
                check(kernels, want[kind].name, out, i, want[kind].value,
                      want[kind].absolute_error);
            }
        }
    }
}

TEST(binary_functions) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        for (unsigned variant = 0; variant < 4 * JF_BINARY_COUNT; variant++) {
            const size_t a_step = variant & 1, b_step = variant >> 1 & 1;
            float *a = guarded(0, a_step ? count : 1, 4), *b = guarded(1, b_step ? count : 1, 4);
            float *out = guarded(2, count, 1);
            add_special_values(a, a_step ? count : 0, 2);
            add_special_values(b + (count > 0), b_step && count ? count - 1 : 0, 3);
            kernels->binary(variant / 4, count, a, a_step, b, b_step, out);
            for (size_t i = 0; i < count; i++) {
                const double x = a[i * a_step], y = b[i * b_step];
                const bool nan = isnan(x) || isnan(y);
                const double want[] = {
                    x + y, x - y, x * y, x / y, nan ? NAN : fmax(x, y), nan ? NAN : fmin(x, y)};
                check(kernels, "binary", out, i, want[variant / 4], 2e-45);
            }
        }
    }
}

TEST(combining_rows) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        const float *rows[] = {guarded(0, count, 1), guarded(1, count, 1), guarded(2, count, 1)};
        const float *weights = guarded(3, 3 * count, 1), *a = rows[0], *b = rows[1], *c = rows[2];
        float *out = guarded(4, count, 1);
        kernels->max_of_rows(3, rows, count, out);
        for (size_t i = 0; i < count; i++)
            check(kernels, "max of rows", out, i, fmaxf(a[i], fmaxf(b[i], c[i])), 0);
        kernels->sum_of_rows(3, rows, count, 0.5F, out);
        for (size_t i = 0; i < count; i++)
            check(kernels, "sum of rows", out, i, 0.5 * ((double)a[i] + b[i] + c[i]), 2e-7);
        kernels->scale_shift(count, a, b, c, out);
        for (size_t i = 0; i < count; i++)
            check(kernels, "scale and shift", out, i, (double)a[i] * b[i] + c[i], 2e-7);
        kernels->weigh_rows(3, rows, count, weights, count % 2 ? a : NULL, out);
        for (size_t i = 0; i < count; i++) {
            double want = count % 2 ? a[i] : 0;
            for (size_t r = 0; r < 3; r++)
                want += (double)rows[r][i] * weights[r * count + i];
            check(kernels, "weigh rows", out, i, want, 5e-7);
        }
    }
}

TEST(softmax) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        /* Far below zero, so that a tail padded with zeros would show. */
        float *x = guarded(0, count, 5), *out = guarded(1, count, 1);
        double total = 0;
        for (size_t i = 0; i < count; i++) {
            x[i] = i == 2 ? -INFINITY : i == 3 && count == 9 ? NAN : x[i] - 200;
            total += exp((double)x[i] + 200);
        }
        kernels->softmax(count, x, out);
        for (size_t i = 0; i < count; i++)
            check(kernels, "softmax", out, i, exp((double)x[i] + 200) / total, i == 2 ? 0 : 2e-8);
        kernels->log_softmax(count, x, out);
        for (size_t i = 0; i < count; i++)
            check(kernels, "log softmax", out, i, (double)x[i] + 200 - log(total), 1e-6);
    }
}

TEST(normalizing_values_far_from_zero) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        float *x = guarded(0, count, 1), *out = guarded(1, count, 1), moments[2];
        const float *scale = count % 2 ? guarded(2, count, 1) : NULL;
        const float *shift = count % 3 ? guarded(3, count, 1) : NULL;
        double total = 0, squares = 0;
        for (size_t i = 0; i < count; i++)
            total += x[i] += 100;
        assert_near(kernels->sum(count, x), total, 1e-6 * total);
        const double mean = total / (double)count;
        for (size_t i = 0; i < count; i++)
            squares += (x[i] - mean) * (x[i] - mean);
        const double inverse = 1 / sqrt(squares / (double)count + 0.01);
        kernels->normalize(count, x, scale, shift, 0.01F, out, moments);
        for (size_t i = 0; i < count; i++) {
            const double want =
                (x[i] - mean) * inverse * (scale ? scale[i] : 1) + (shift ? shift[i] : 0);
            check(kernels, "normalize", out, i, want, 1e-4);
            assert_near(moments[0], mean, 1e-4);
            assert_near(moments[1], inverse, 1e-4);
        }
    }
}

static void check_product(const jf_kernels *kernels, size_t rows, size_t columns, size_t depth) {
    enum { MOST_ROWS = 14, OFFSET = 3, GAP = 2 };
    const size_t segments = 1 + (rows + columns) % 2, stride = columns + GAP,
                 width = kernels->fp32.panel_width;
    const size_t c_count = rows * stride - GAP;
    const float *a = guarded(0, OFFSET + rows * segments * depth, 1), *table[2 * MOST_ROWS];
    for (size_t i = 0; i < rows * segments; i++)
        table[i] = a + (rows * segments - 1 - i) * depth;
    const jf_panel_product p = {.rows = rows,
                                .columns = columns,
                                .segments = segments,
                                .depth = depth,
                                .a = table,
                                .a_offset = OFFSET,
                                .b = guarded(1, segments * depth * width, 1),
                                .c = guarded(2, c_count, 0),
                                .c_stride = stride,
                                .scale = 0.5F,
                                .low = -1,
                                .high = 1.5F,
                                .bias = columns % 3 ? guarded(3, columns, 1) : NULL,
                                .addend = rows % 3 ? guarded(4, rows * columns, 1) : NULL,
                                .addend_stride = columns,
                                .next_b = depth % 2 ? guarded(5, 1, 1) : NULL};
    if (rows == 1 && segments == 1 && depth % 2)
        kernels->fp32.multiply_row(&p, 0);
    else
        kernels->fp32.multiply_panel(&p);
    for (size_t i = 0; i < c_count; i++) {
        const size_t row = i / stride, column = i % stride;
        double want = 0;
        for (size_t k = 0; column < columns && k < segments * depth; k++)
            want +=
                0.5 * table[k / depth * rows + row][OFFSET + k % depth] * p.b[k * width + column];
        if (column < columns)
            want +=
                (p.bias ? p.bias[column] : 0) + (p.addend ? p.addend[row * columns + column] : 0);
        check(kernels, "product", p.c, i, bounded(want, -1, 1.5), 2e-6);
    }
}

TEST(products_of_every_tile_size) {
    static const size_t depths[] = {0, 1, 4, 11};
    FOR_EACH_KERNELS(kernels) {
        for (size_t rows = 1; rows <= 14; rows++)
            for (size_t columns = 1; columns <= kernels->fp32.panel_width; columns++)
                for (size_t i = 0; i < JF_COUNT_OF(depths); i++)
                    check_product(kernels, rows, columns, depths[i]);
    }
}

/* With the points of a filter whose only tap is a 1 at its centre, the transforms copy pixels. */
TEST(winograd_transforms) {
    static const float centre_tap[] = {0, -1.F / 6, 1.F / 6, 1.F / 12, -1.F / 12, 0};
    FOR_EACH_KERNELS(kernels) for (size_t channels = 1; channels <= 35; channels++) {
        const float *image = guarded(0, 36 * channels, 1), *pixels[36];
        for (size_t i = 0; i < 36; i++)
            pixels[i] = image + i * channels;
        float *points = guarded(1, 36 * channels, 1);
        kernels->winograd_input(pixels, channels, points, channels);
        for (size_t i = 0; i < 36 * channels; i++)
            points[i] *= centre_tap[i / channels / 6] * centre_tap[i / channels % 6];
        const size_t height = 1 + channels % 4, width = 1 + channels / 4 % 4;
        const size_t count = height * width * channels;
        const jf_winograd_tile tile = {.points = points,
                                       .point_stride = channels,
                                       .channels = channels,
                                       .height = height,
                                       .width = width,
                                       .out = guarded(2, count, 1),
                                       .row_stride = width * channels,
                                       .bias = guarded(3, channels, 1),
                                       .addend = guarded(4, count, 1),
                                       .low = -1,
                                       .high = 2};
        kernels->winograd_output(&tile);
        for (size_t i = 0; i < count; i++) {
            const size_t channel = i % channels, x = i / channels % width, y = i / channels / width;
            const double want =
                pixels[(y + 1) * 6 + x + 1][channel] + tile.bias[channel] + tile.addend[i];
            check(kernels, "winograd", tile.out, i, bounded(want, -1, 2), 1e-5);
        }
    }
}

TEST(rows_a_stride_apart) {
    enum { ROWS = 19, GAP = 3 };
    FOR_EACH_KERNELS(kernels) for (size_t count = 1; count <= 35; count++) {
        const size_t stride = count + GAP;
        const float *rows = guarded(0, ROWS * stride - GAP, 1), *x = guarded(1, count, 1);
        float *dots = guarded(2, ROWS, 1), *mixed = guarded(3, count, 1);
        float *turned = guarded(4, count * ROWS, 1);
        kernels->dot_rows(ROWS, rows, stride, count, x, 0.5F, dots);
        kernels->mix_rows(ROWS, rows, stride, count, dots, mixed);
        kernels->transpose(count, ROWS, rows, stride, turned, ROWS);
        const size_t width = kernels->fp32.panel_width, columns = JF_MIN(count, width);
        require(width > 0, "a panel has no columns");
        float *panel = guarded(5, (ROWS - 1) * width + columns, 0);
        kernels->fill_panel(ROWS, columns, rows, stride, panel);
        for (size_t i = 0; i < (ROWS - 1) * width + columns; i++)
            check(kernels, "fill panel", panel, i,
                  i % width < columns ? rows[i / width * stride + i % width] : 0, 0);
        double want_dots[ROWS] = {0};
        for (size_t i = 0; i < count; i++) {
            double want = 0;
            for (size_t r = 0; r < ROWS; r++) {
                want += (double)rows[r * stride + i] * dots[r];
                want_dots[r] += 0.5 * rows[r * stride + i] * x[i];
                check(kernels, "transpose", turned, i * ROWS + r, rows[r * stride + i], 0);
            }
            check(kernels, "mix rows", mixed, i, want, 5e-6);
        }
        for (size_t r = 0; r < ROWS; r++)
            check(kernels, "dot rows", dots, r, want_dots[r], 2e-6);
    }
}

TEST(scores) {
    enum { DEPTH = 5, ROOM = 2 * JF_MOST_PANEL_WIDTH };
    FOR_EACH_KERNELS(kernels) for (size_t keys = 1; keys <= ROOM; keys++) {
        const size_t rows = 1 + keys % 11, width = kernels->fp32.panel_width;
        const jf_scoring s = {.rows = rows,
                              .keys = keys,
                              .depth = DEPTH,
                              .queries = guarded(0, rows * DEPTH, 1),
                              .packed_keys = guarded(1, jf_round_up(keys, width) * DEPTH, 1),
                              .mask = keys % 3 ? guarded(2, rows * keys, 1) : NULL,
                              .query_stride = DEPTH,
                              .mask_stride = keys,
                              .scale = 0.5F,
                              .scores = guarded(3, jf_round_up(rows, JF_TILE_ROWS) * ROOM, 1),
                              .scores_stride = ROOM};
        kernels->score(&s);
        for (size_t i = 0; i < rows * keys; i++) {
            const size_t row = i / keys, key = i % keys;
            double want = s.mask ? s.mask[i] : 0;
            for (size_t k = 0; k < DEPTH; k++)
                want += 0.5 * s.queries[row * DEPTH + k] *
                        s.packed_keys[(key / width * DEPTH + k) * width + key % width];
            check(kernels, "score", s.scores, row * ROOM + key, want, 1e-6);
        }
    }
}

TEST(bytes) {
    FOR_EACH_KERNELS(kernels) FOR_EACH_SIZE(count) {
        const jf_byte_coding coding = {0.5F, 100, count % 2 ? 128 : 0};
        float *x = guarded(0, count, 90), *back = guarded(1, count, 1), bounds[2] = {0, 1};
        uint8_t *codes = (uint8_t *)(guarded(2, count, 1) + count) - count;
        float low = 0, high = 1;
        for (size_t i = 0; i < count; i++) {
            x[i] = roundf(4 * x[i]) / 4; /* Half of them are ties. */
            low = fminf(low, x[i]);
            high = fmaxf(high, x[i]);
        }
        kernels->widen_bounds(count, x, bounds);
        assert_true(bounds[0] == low && bounds[1] == high);
        add_special_values(x, count, 2);
        kernels->widen_bounds(count, x, bounds);
        assert_true(count == 0 || isnan(bounds[0]) || isnan(bounds[1]));
        kernels->quantize(count, x, coding, codes);
        kernels->dequantize(count, codes, coding, back);
        for (size_t i = 0; i < count; i++) {
            const double code = isnan(x[i]) ? 0 : bounded(nearbyint(2.0 * x[i]) + 100, 0, 255);
            assert_int_equal(codes[i] ^ coding.flip, (int)code);
            check(kernels, "dequantize", back, i, (code - 100) / 2, 0);
        }
    }
}

TEST(the_cap_limits_the_level) {
    jf_level level;
    jf_error err;
    assert_ok(jf_level_select("portable", &level, &err), err);
    assert_true(level.kernels == &jf_kernels_portable && level.int8 == &jf_int8_portable);
    assert_ok(jf_level_select("avx2", &level, &err), err);
    assert_true(!strstr(level.kernels->name, "avx512") && !strstr(level.int8->name, "avx512"));
#ifdef __aarch64__
    assert_true(strcmp(level.kernels->name, "neon") == 0);
#endif
    /* A plan stores the name, and must get the same kernels from it. */
    jf_level named;
    assert_ok(jf_level_select(NULL, &level, &err), err);
    assert_ok(jf_level_select(jf_level_name(&level), &named, &err), err);
    assert_true(memcmp(&level, &named, sizeof level) == 0);
    assert_int_equal(jf_level_select("sse9", &level, &err), JF_BAD_ARGUMENT);
    assert_contains(err.message, "portable, avx2, avx512 or amx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unary_functions),
        cmocka_unit_test(binary_functions),
        cmocka_unit_test(combining_rows),
        cmocka_unit_test(softmax),
        cmocka_unit_test(normalizing_values_far_from_zero),
        cmocka_unit_test(products_of_every_tile_size),
        cmocka_unit_test(winograd_transforms),
        cmocka_unit_test(rows_a_stride_apart),
        cmocka_unit_test(scores),
        cmocka_unit_test(bytes),
        cmocka_unit_test(the_cap_limits_the_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
