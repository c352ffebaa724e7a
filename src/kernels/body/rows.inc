/* Kernels that combine the elements of a row, or several rows. */

/* The sum of x - center, or of its squares. Four running sums hide the latency of addition. */
SPECIALIZED float sum_about(size_t count, const float *x, float center, bool squared) {
    vec sums[4] = {vec_splat(0), vec_splat(0), vec_splat(0), vec_splat(0)};
    for (; count >= 4 * LANES; count -= 4 * LANES, x += 4 * LANES) {
        UNROLLED for (int j = 0; j < 4; j++) {
            const vec v = load(x + j * LANES, LANES) - center;
            sums[j] = squared ? vec_fma(v, v, sums[j]) : v + sums[j];
        }
    }
    FOR_EACH_VECTOR(count, {
        const vec v = pad(load(x + i, n) - center, n, 0);
        sums[0] = squared ? vec_fma(v, v, sums[0]) : v + sums[0];
    });
    return fold_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]), false);
}

/* Blocks are added in double precision, so the error does not grow with the count. */
static float sum(size_t count, const float *x) {
    enum { BLOCK = 2048 };
    double total = 0;
    for (size_t i = 0; i < count; i += BLOCK)
        total += sum_about(JF_MIN(BLOCK, count - i), x + i, 0, false);
    return (float)total;
}

static void max_of_rows(size_t row_count, const float *const *rows, size_t count, float *out) {
    FOR_EACH_VECTOR(count, {
        vec largest = load(rows[0] + i, n);
        for (size_t r = 1; r < row_count; r++)
            largest = max_or_nan(largest, load(rows[r] + i, n));
        store(out + i, n, largest);
    });
}

static void sum_of_rows(size_t row_count, const float *const *rows, size_t count, float scale,
                        float *out) {
    FOR_EACH_VECTOR(count, {
        vec total = load(rows[0] + i, n);
        for (size_t r = 1; r < row_count; r++)
            total += load(rows[r] + i, n);
        store(out + i, n, total * scale);
    });
}

SPECIALIZED void weigh_vectors(size_t row_count, const float *const *rows, size_t count,
                               const float *weights, const float *bias, float *out, size_t first,
                               int vectors, size_t n) {
    vec totals[4];
    UNROLLED for (int v = 0; v < vectors; v++) {
        totals[v] = bias ? load(bias + first + v * LANES, n) : vec_splat(0);
    }
    for (size_t r = 0; r < row_count; r++) {
        const float *row = rows[r] + first, *factors = weights + r * count + first;
        UNROLLED for (int v = 0; v < vectors; v++) {
            totals[v] = vec_fma(load(row + v * LANES, n), load(factors + v * LANES, n), totals[v]);
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++) {
        store(out + first + v * LANES, n, totals[v]);
    }
}

static void weigh_rows(size_t row_count, const float *const *rows, size_t count,
                       const float *weights, const float *bias, float *out) {
    size_t done = 0;
    for (; done + 4 * LANES <= count; done += 4 * LANES)
        weigh_vectors(row_count, rows, count, weights, bias, out, done, 4, LANES);
    const size_t rest = count - done;
    FOR_EACH_VECTOR(rest,
                    weigh_vectors(row_count, rows, count, weights, bias, out, done + i, 1, n));
}

static void dot_rows(size_t row_count, const float *rows, size_t stride, size_t count,
                     const float *x, float scale, float *out) {
    for (size_t r = 0; r < row_count; r++) {
        vec total = vec_splat(0);
        FOR_EACH_VECTOR(count,
                        total = vec_fma(load(rows + r * stride + i, n), load(x + i, n), total));
        out[r] = scale * fold_lanes(total, false);
    }
}

static void mix_rows(size_t row_count, const float *rows, size_t stride, size_t count,
                     const float *weights, float *out) {
    memset(out, 0, count * sizeof *out);
    for (size_t r = 0; r < row_count; r++) {
        const vec weight = vec_splat(weights[r]);
        FOR_EACH_VECTOR(
            count,
            store(out + i, n, vec_fma(load(rows + r * stride + i, n), weight, load(out + i, n))));
    }
}

static void fill_panel(size_t rows, size_t columns, const float *x, size_t x_stride, float *panel) {
    for (size_t r = 0; r < rows; r++, x += x_stride, panel += PANEL_WIDTH) {
        __builtin_prefetch(x + PANEL_WIDTH, 0, 2);
        UNROLLED for (size_t i = 0; i < PANEL_WIDTH; i += LANES) {
            if (i < columns)
                store(panel + i, columns - i, load(x + i, columns - i));
        }
    }
}

SPECIALIZED void transpose_block(size_t rows, size_t columns, const float *x, size_t x_stride,
                                 float *out, size_t out_stride) {
    vec block[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        block[i] = i < columns ? load(x + i * x_stride, rows) : vec_splat(0);
    }
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        vec zipped[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = vec_zip_low(block[i], block[i + LANES / 2]);
            zipped[2 * i + 1] = vec_zip_high(block[i], block[i + LANES / 2]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) {
            block[i] = zipped[i];
        }
    }
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        if (i < rows)
            store(out + i * out_stride, columns, block[i]);
    }
}

static void transpose(size_t rows, size_t columns, const float *x, size_t x_stride, float *out,
                      size_t out_stride) {
    for (size_t r = 0; r < rows; r += LANES) {
        for (size_t c = 0; c < columns; c += LANES) {
            const float *from = x + c * x_stride + r;
            float *to = out + r * out_stride + c;
            if (r + LANES <= rows && c + LANES <= columns)
                transpose_block(LANES, LANES, from, x_stride, to, out_stride);
            else
                transpose_block(JF_MIN(LANES, rows - r), JF_MIN(LANES, columns - c), from, x_stride,
                                to, out_stride);
        }
    }
}

/* A NaN may be missed here; it reaches the result through the sum of exponentials. */
SPECIALIZED float largest_of(size_t count, const float *x) {
    vec largest[4];
    UNROLLED for (int j = 0; j < 4; j++) {
        largest[j] = vec_splat(-INFINITY);
    }
    for (; count >= 4 * LANES; count -= 4 * LANES, x += 4 * LANES) {
        UNROLLED for (int j = 0; j < 4; j++) {
            largest[j] = vec_max(load(x + j * LANES, LANES), largest[j]);
        }
    }
    FOR_EACH_VECTOR(count, largest[0] = vec_max(pad(load(x + i, n), n, -INFINITY), largest[0]));
    return fold_lanes(vec_max(vec_max(largest[0], largest[1]), vec_max(largest[2], largest[3])),
                      true);
}

/* Each exponential is a long chain of operations, so four are worked on together. */
static float exponentiate(size_t count, const float *x, float *out) {
    const float largest = largest_of(count, x);
    vec total = vec_splat(0);
    for (; count >= 4 * LANES; count -= 4 * LANES, x += 4 * LANES, out += 4 * LANES) {
        vec e[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            e[j] = exp_of_negative(load(x + j * LANES, LANES) - largest);
        }
        UNROLLED for (int j = 0; j < 4; j++) {
            store(out + j * LANES, LANES, e[j]);
        }
        total += (e[0] + e[1]) + (e[2] + e[3]);
    }
    FOR_EACH_VECTOR(count, {
        const vec e = pad(exp_of_negative(load(x + i, n) - largest), n, 0);
        store(out + i, n, e);
        total += e;
    });
    return 1 / fold_lanes(total, false);
}

static void softmax(size_t count, const float *x, float *out) {
    const float inverse = exponentiate(count, x, out);
    FOR_EACH_VECTOR(count, store(out + i, n, load(out + i, n) * inverse));
}

static void log_softmax(size_t count, const float *x, float *out) {
    const float largest = largest_of(count, x);
    vec total = vec_splat(0);
    FOR_EACH_VECTOR(count, total += pad(exp_of_negative(load(x + i, n) - largest), n, 0));
    const float log_total = logf(fold_lanes(total, false));
    FOR_EACH_VECTOR(count, store(out + i, n, load(x + i, n) - largest - log_total));
}

static void normalize(size_t count, const float *x, const float *scale, const float *shift,
                      float epsilon, float *out, float moments[2]) {
    /* Two passes, because the mean of squares less the squared mean can cancel entirely. */
    const float mean = sum(count, x) / (float)count;
    const float inverse = 1 / sqrtf(sum_about(count, x, mean, true) / (float)count + epsilon);
    FOR_EACH_VECTOR(count, {
        const vec factor = scale ? load(scale + i, n) * inverse : vec_splat(inverse);
        const vec offset = shift ? load(shift + i, n) : vec_splat(0);
        store(out + i, n, vec_fma(load(x + i, n) - mean, factor, offset));
    });
    moments[0] = mean;
    moments[1] = inverse;
}
