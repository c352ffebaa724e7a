/* The most that a kernel can do on this machine, found by running it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/pages.h"
#include "runtime/monitor/monitor.h"

/* The best of many short trials is one that nothing interrupted. They take 1 or 2 ms in all. */
enum { TRIALS = 48, CALLS_PER_TRIAL = 4, TILES = 4, MOST_ROWS = 16 * TILES };

/* A panel that stays in L1. AMX needs a deeper one, or storing its sums takes most of the time. */
enum { SHALLOW_PANEL_FLOATS = 4096, PANEL_FLOATS = 12 * SHALLOW_PANEL_FLOATS };

double jf_multiplier_peak(const jf_multiplier *multiplier) {
    struct {
        float a[SHALLOW_PANEL_FLOATS], b[PANEL_FLOATS], c[MOST_ROWS * JF_MOST_PANEL_WIDTH];
        float scales[JF_MOST_PANEL_WIDTH];
        int32_t sums[JF_MOST_PANEL_WIDTH];
        jf_row_coding codings[MOST_ROWS];
    } *zeros = jf_pages_alloc(sizeof *zeros);
    if (!zeros)
        return NAN;
    memset(zeros, 0, sizeof *zeros);
    const float *rows[MOST_ROWS];
    for (size_t r = 0; r < MOST_ROWS; r++)
        rows[r] = zeros->a;
    const jf_integer_terms terms = {zeros->codings, zeros->sums, .column_scales = zeros->scales};
    const size_t panel_floats =
        multiplier->tile_rows == JF_TILE_ROWS ? SHALLOW_PANEL_FLOATS : PANEL_FLOATS;
    const jf_panel_product product = {.rows = TILES * multiplier->tile_rows,
                                      .columns = multiplier->panel_width,
                                      .segments = 1,
                                      .depth = panel_floats / jf_panel_row_floats(multiplier),
                                      .a = rows,
                                      .b = zeros->b,
                                      .c = zeros->c,
                                      .c_stride = JF_MOST_PANEL_WIDTH,
                                      .scale = 1,
                                      .low = -INFINITY,
                                      .high = INFINITY,
                                      .integers = &terms};
    int64_t least_ns = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t start_ns = jf_now_ns();
        for (int call = 0; call < CALLS_PER_TRIAL; call++)
            multiplier->multiply_panel(&product);
        const int64_t took_ns = jf_now_ns() - start_ns;
        least_ns = JF_MIN(least_ns, took_ns);
    }
    free(zeros);
    const size_t sums = CALLS_PER_TRIAL * product.rows * product.columns;
    return 2.0 * (double)(sums * product.depth * multiplier->word_elements) /
           jf_seconds(JF_MAX(least_ns, 1));
}
