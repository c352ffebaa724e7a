/* Tiles of 6 x 6 input pixels are transformed to 36 points. Each point is a matrix product of its
 * own, of tiles by channels with channels by filters. The results are transformed back to 4 x 4. */
#include "ops/winograd.h"

#include <stdlib.h>
#include <string.h>

#include "ops/narrow.h"
#include "ops/narrow_rows.h"
#include "ops/narrow_weights.h"

enum { TAPS = 3, OUTPUT_SIDE = 4, INPUT_SIDE = 6, POINTS = INPUT_SIDE * INPUT_SIDE };

/* With fewer channels the transforms cost more than they save. With fewer tiles, the time goes on
 * reading the weights, which are four times as large. */
enum { FEWEST_CHANNELS = 32, FEWEST_TILES = 16 };

/* Large inputs go in rounds, so that their points stay in the last-level cache. */
enum { POINT_BYTES_PER_ROUND = 4 << 20, FEWEST_TILES_PER_ROUND = 48 };

/* Keeps the 36 matrices from falling on the same cache sets. */
enum { POINT_PADDING_FLOATS = 16 };

/* An arrangement that is free, since float32 is never narrow. */
enum { PACKED_INT16_POINTS = JF_PACKED_NARROW + JF_PRECISION_FP32 };

typedef struct {
    jf_window tiles; /* Its pixels are the tiles, and its taps their input pixels. */
    size_t height, width, filters;
    jf_product product; /* Of a full round. */
    size_t input_point_floats, output_point_floats;
    jf_narrow_weights weights; /* In float32 they have no terms. */
    const float *folded_bias, *zeros;
} winograd_params;

static jf_window tiles_of(const jf_window *window) {
    jf_window tiles = *window;
    tiles.taps = POINTS;
    for (int i = JF_WINDOW_ROWS; i <= JF_WINDOW_COLUMNS; i++) {
        jf_window_axis *axis = &tiles.axes[i];
        tiles.pixels /= (size_t)axis->output;
        axis->output = (axis->output + OUTPUT_SIDE - 1) / OUTPUT_SIDE;
        axis->kernel = INPUT_SIDE;
        axis->stride = OUTPUT_SIDE;
        tiles.pixels *= (size_t)axis->output;
    }
    return tiles;
}

bool jf_winograd_fits(const jf_window *window) {
    for (int i = JF_WINDOW_ROWS; i <= JF_WINDOW_COLUMNS; i++) {
        const jf_window_axis *axis = &window->axes[i];
        if (axis->kernel != TAPS || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return window->taps == TAPS * TAPS;
}

bool jf_winograd_pays(const jf_window *window, size_t filters) {
    if (!jf_winograd_fits(window))
        return false;
    const size_t tiles = tiles_of(window).pixels;
    return window->axes[0].output == 1 && JF_MIN(window->channels, filters) >= FEWEST_CHANNELS &&
           tiles >= FEWEST_TILES && 2 * tiles * POINTS <= window->pixels * window->taps;
}

typedef struct {
    const jf_matrices *weights;
    size_t panel_width;
    float *packed;
} weights_job;

static void transform_taps(double a, double b, double c, double *out, int stride) {
    out[0] = a * (1.0 / 4);
    out[stride] = (a + b + c) * (-1.0 / 6);
    out[2 * stride] = (a - b + c) * (-1.0 / 6);
    out[3 * stride] = (a + 2 * b + 4 * c) * (1.0 / 24);
    out[4 * stride] = (a - 2 * b + 4 * c) * (1.0 / 24);
    out[5 * stride] = c;
}

static void transform_filter(const float *taps, double points[POINTS]) {
    double half_done[INPUT_SIDE * TAPS];
    for (int x = 0; x < TAPS; x++)
        transform_taps(taps[x], taps[TAPS + x], taps[2 * TAPS + x], half_done + x, TAPS);
    for (int y = 0; y < INPUT_SIDE; y++) {
        const double *row = half_done + y * TAPS;
        transform_taps(row[0], row[1], row[2], points + y * INPUT_SIDE, 1);
    }
}

/* An item is a strip of one row of a panel: a few filters, for one channel. */
enum { STRIP_FILTERS = 8 };

static void transform_weights(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const weights_job *job = context;
    const jf_matrices *w = job->weights;
    const size_t width = job->panel_width, point_floats = w->depth * jf_round_up(w->columns, width);
    for (size_t first = begin * STRIP_FILTERS; first < end * STRIP_FILTERS;
         first += STRIP_FILTERS) {
        const size_t channel = first / width % w->depth;
        const size_t first_filter = first / width / w->depth * width + first % width;
        float strip[POINTS][STRIP_FILTERS] = {0};
        for (size_t i = 0, filter = first_filter; i < STRIP_FILTERS && filter < w->columns;
             i++, filter++) {
            double points[POINTS];
            transform_filter(w->data + filter * w->column_stride + channel * w->depth_stride,
                             points);
            const double scale = w->column_scales ? w->column_scales[filter] : 1;
            for (int point = 0; point < POINTS; point++)
                strip[point][i] = (float)(points[point] * scale);
        }
        for (int point = 0; point < POINTS; point++)
            memcpy(job->packed + point * point_floats + first, strip[point], sizeof strip[point]);
    }
}

static void transform_all(const jf_step *step, const jf_context *context, weights_job job) {
    const jf_matrices *w = job.weights;
    jf_pack_restore_source(step, context, w);
    jf_parallel_for(context->pool,
                    w->depth * jf_round_up(w->columns, job.panel_width) / STRIP_FILTERS, w->depth,
                    transform_weights, &job);
}

static bool pack_floats(const jf_step *step, const jf_context *context, const jf_matrices *weights,
                        jf_narrow_weights *packed) {
    const size_t width = context->kernels->fp32.panel_width;
    bool is_new;
    float *room =
        jf_pack_cache_find(context->packs, step, JF_PACKED_WINOGRAD,
                           POINTS * weights->depth * jf_round_up(weights->columns, width), &is_new);
    if (is_new) {
        transform_all(step, context, (weights_job){weights, width, room});
        jf_pack_cache_commit(context->packs);
    }
    *packed = (jf_narrow_weights){.packed = room};
    return room;
}

/* The points differ greatly in size, so each has its own scales. They pass through plain matrices,
 * which are single panels as wide as all the filters. */
static bool pack_int16(const jf_step *step, const jf_context *context, const jf_multiplier *int16,
                       const jf_matrices *weights, jf_narrow_weights *packed) {
    const size_t width = jf_round_up(weights->columns, STRIP_FILTERS);
    float *plain = malloc(POINTS * weights->depth * width * sizeof *plain);
    const jf_matrices points = {.data = plain,
                                .count = POINTS,
                                .segments = 1,
                                .depth = weights->depth,
                                .columns = weights->columns,
                                .matrix_stride = weights->depth * width,
                                .depth_stride = width,
                                .column_stride = 1};
    bool is_new = false;
    float *room = plain ? jf_pack_cache_find(context->packs, step, PACKED_INT16_POINTS,
                                             jf_narrow_room_floats(int16, &points), &is_new)
                        : NULL;
    if (is_new) {
        transform_all(step, context, (weights_job){weights, width, plain});
        jf_narrow_pack(context, int16, &points, room);
        jf_pack_cache_commit(context->packs);
    }
    if (room)
        *packed = jf_narrow_weights_in(int16, &points, room);
    free(plain);
    return room;
}

static float *input_points(const jf_job *job) {
    return (float *)job->context->scratch;
}

static float *output_points(const jf_job *job) {
    const winograd_params *w = job->step->params;
    return input_points(job) + POINTS * w->input_point_floats;
}

static void locate_tiles(const jf_job *job, jf_product_rows *block) {
    const winograd_params *w = job->step->params;
    const float *point = input_points(job) + block->batch * w->input_point_floats;
    for (size_t r = 0; r < block->rows; r++)
        block->table[r] = point + (block->first_row + r) * w->tiles.channels;
    block->matrix = block->batch;
    block->bias_offset = block->batch * w->filters;
    block->c_offset = block->batch * w->output_point_floats;
}

typedef struct {
    jf_job job;
    size_t first_tile;
} round_job;

static void transform_inputs(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const round_job *round = context;
    const jf_job *job = &round->job;
    const winograd_params *w = job->step->params;
    jf_pixel tile = jf_window_pixel(&w->tiles, round->first_tile + begin);
    for (size_t i = begin; i < end; i++, jf_window_advance(&w->tiles, &tile)) {
        const float *pixels[POINTS];
        jf_window_taps(&w->tiles, &tile, jf_input_floats(job->step, JF_PRODUCT_A), w->zeros, pixels,
                       1);
        job->context->kernels->winograd_input(pixels, w->tiles.channels,
                                              input_points(job) + i * w->tiles.channels,
                                              w->input_point_floats);
    }
}

static void transform_outputs(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const round_job *round = context;
    const jf_step *step = round->job.step;
    const jf_kernels *kernels = round->job.context->kernels;
    const winograd_params *w = step->params;
    const float *addend = jf_input_floats(step, JF_PRODUCT_ADDEND);
    const jf_epilogue epilogue = jf_epilogue_of(step->unary);
    jf_pixel at = jf_window_pixel(&w->tiles, round->first_tile + begin);
    for (size_t i = begin; i < end; i++, jf_window_advance(&w->tiles, &at)) {
        const size_t y = (size_t)at.at[JF_WINDOW_ROWS] * OUTPUT_SIDE;
        const size_t x = (size_t)at.at[JF_WINDOW_COLUMNS] * OUTPUT_SIDE;
        const size_t offset = (((size_t)at.image * w->height + y) * w->width + x) * w->filters;
        const jf_winograd_tile tile = {
            .points = output_points(&round->job) + i * w->filters,
            .point_stride = w->output_point_floats,
            .channels = w->filters,
            .height = JF_MIN(OUTPUT_SIDE, w->height - y),
            .width = JF_MIN(OUTPUT_SIDE, w->width - x),
            .out = (float *)step->outputs[0]->data + offset,
            .row_stride = w->width * w->filters,
            .bias = w->folded_bias ? w->folded_bias : jf_input_floats(step, JF_PRODUCT_BIAS),
            .addend = addend ? addend + offset : NULL,
            .low = epilogue.low,
            .high = epilogue.high,
        };
        kernels->winograd_output(&tile);
        jf_epilogue_finish(kernels, epilogue, tile.height, tile.width * w->filters, tile.out,
                           tile.row_stride);
    }
}

static jf_status winograd_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const winograd_params *w = step->params;
    round_job round = {{step, context}, 0};
    const jf_product_data data = {
        .packed = w->weights.packed, .integers = w->weights.terms, .c = output_points(&round.job)};
    for (; round.first_tile < w->tiles.pixels; round.first_tile += w->product.rows) {
        jf_product product = w->product;
        product.rows = JF_MIN(product.rows, w->tiles.pixels - round.first_tile);
        jf_parallel_for(context->pool, product.rows,
                        2 * JF_ELEMENTS_PER_PIECE / (POINTS * product.depth), transform_inputs,
                        &round);
        jf_product_run(&product, &round.job, &data);
        jf_parallel_for(context->pool, product.rows,
                        2 * JF_ELEMENTS_PER_PIECE / (POINTS * w->filters), transform_outputs,
                        &round);
    }
    return JF_OK;
}

jf_status jf_winograd_prepare(jf_step *step, const jf_context *context, const jf_window *window,
                              const jf_matrices *weights, const float *folded_bias, jf_error *err) {
    static const jf_op winograd = {"Conv", .run = winograd_run};
    const size_t channels = weights->depth, filters = weights->columns;
    const jf_multiplier *narrow = jf_narrow_choose(step, context, weights);
    const jf_multiplier *int16 = jf_winograd_takes(narrow) ? narrow : NULL;
    winograd_params *w = jf_arena_alloc(step->arena, 1, sizeof *w);
    const float *zeros = jf_arena_alloc(step->arena, channels, sizeof *zeros);
    jf_narrow_weights packed;
    if (!w || !zeros ||
        !(int16 ? pack_int16(step, context, int16, weights, &packed)
                : pack_floats(step, context, weights, &packed)))
        return jf_fail_memory(err);

    const jf_window tiles = tiles_of(window);
    const size_t fitting = POINT_BYTES_PER_ROUND / (POINTS * (channels + filters) * sizeof(float));
    const size_t rounds = jf_divide_up(tiles.pixels, JF_MAX(fitting, FEWEST_TILES_PER_ROUND));
    const size_t rows = jf_divide_up(tiles.pixels, rounds);
    *w = (winograd_params){
        .tiles = tiles,
        .height = (size_t)window->axes[JF_WINDOW_ROWS].output,
        .width = (size_t)window->axes[JF_WINDOW_COLUMNS].output,
        .filters = filters,
        .product = {.batches = POINTS,
                    .rows = rows,
                    .columns = filters,
                    .segments = 1,
                    .depth = channels,
                    .c_stride = filters,
                    .scale = 1,
                    .multiplier = int16,
                    .locate = locate_tiles,
                    .encode = int16 ? jf_narrow_block : NULL},
        .input_point_floats = rows * channels + POINT_PADDING_FLOATS,
        .output_point_floats = rows * filters + POINT_PADDING_FLOATS,
        .weights = packed,
        .folded_bias = folded_bias,
        .zeros = zeros,
    };
    jf_product_prepare(&w->product, step, context);
    step->precision = w->product.multiplier->precision;
    step->op = &winograd;
    step->params = w;
    step->scratch_bytes = POINTS * (w->input_point_floats + w->output_point_floats) * sizeof(float);
    step->overwritable = JF_INPUT(JF_PRODUCT_ADDEND);
    return JF_OK;
}
