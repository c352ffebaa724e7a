/* The transforms of Winograd's F(4 x 4, 3 x 3), at the points 0, 1, -1, 2, -2 and infinity. Each is
 * a transform of six values, applied down the columns of a tile and then along its rows. */

SPECIALIZED void transform_input_line(const vec d[6], vec *out, int stride) {
    const vec even_1 = vec_fma(d[2], vec_splat(-4), d[4]),
              odd_1 = vec_fma(d[1], vec_splat(-4), d[3]);
    const vec even_2 = d[4] - d[2], odd_2 = d[3] - d[1];
    out[0] = vec_fma(d[0] - d[2], vec_splat(4), even_2);
    out[stride] = even_1 + odd_1;
    out[2 * stride] = even_1 - odd_1;
    out[3 * stride] = vec_fma(odd_2, vec_splat(2), even_2);
    out[4 * stride] = vec_fma(odd_2, vec_splat(-2), even_2);
    out[5 * stride] = vec_fma(odd_2, vec_splat(-4), d[5] - d[3]);
}

SPECIALIZED void transform_output_line(const vec m[6], vec *out, int stride) {
    const vec even_1 = m[1] + m[2], odd_1 = m[1] - m[2], even_2 = m[3] + m[4], odd_2 = m[3] - m[4];
    out[0] = m[0] + even_1 + even_2;
    out[stride] = vec_fma(odd_2, vec_splat(2), odd_1);
    out[2 * stride] = vec_fma(even_2, vec_splat(4), even_1);
    out[3 * stride] = vec_fma(odd_2, vec_splat(8), odd_1) + m[5];
}

SPECIALIZED void input_channels(const float *const *pixels, size_t channel, size_t n, float *points,
                                size_t point_stride) {
    vec half_done[6 * 6], line[6];
    for (int x = 0; x < 6; x++) {
        UNROLLED for (int y = 0; y < 6; y++) {
            line[y] = load(pixels[y * 6 + x] + channel, n);
        }
        transform_input_line(line, half_done + x, 6);
    }
    for (int y = 0; y < 6; y++) {
        transform_input_line(half_done + y * 6, line, 1);
        UNROLLED for (int x = 0; x < 6; x++) {
            store(points + (y * 6 + x) * point_stride + channel, n, line[x]);
        }
    }
}

static void winograd_input(const float *const *pixels, size_t channels, float *points,
                           size_t point_stride) {
    FOR_EACH_VECTOR(channels, input_channels(pixels, i, n, points, point_stride));
}

SPECIALIZED void output_channels(const jf_winograd_tile *tile, size_t channel, size_t n) {
    vec half_done[4 * 6], line[6];
    for (int x = 0; x < 6; x++) {
        UNROLLED for (int y = 0; y < 6; y++) {
            line[y] = load(tile->points + (y * 6 + x) * tile->point_stride + channel, n);
        }
        transform_output_line(line, half_done + x, 6);
    }
    const vec bias = tile->bias ? load(tile->bias + channel, n) : vec_splat(0);
    for (size_t y = 0; y < 4 && y < tile->height; y++) {
        transform_output_line(half_done + y * 6, line, 1);
        UNROLLED for (size_t x = 0; x < 4; x++) {
            if (x >= tile->width)
                break;
            const size_t offset = y * tile->row_stride + x * tile->channels + channel;
            vec total = line[x] + bias;
            if (tile->addend)
                total += load(tile->addend + offset, n);
            store(tile->out + offset, n, clamp(total, tile->low, tile->high));
        }
    }
}

static void winograd_output(const jf_winograd_tile *tile) {
    const jf_winograd_tile fields = *tile; /* No store to the output can change a copy. */
    FOR_EACH_VECTOR(fields.channels, output_channels(&fields, i, n));
}
