#include "ops/wide_product.h"

#include <string.h>

#include "ops/numbers.h"

/* A tile's sums take 8 registers of 256 bits, and a panel takes 16 KiB of the L1. */
enum { TILE_ROWS = 4, TILE_COLUMNS = 8, PANEL_DEPTH = 256 };
enum { TASK_ROWS = 128, LEAST_TASK_MULTIPLIES = 64 * 1024 };

/* A part of B, copied so that it is dense, and the rows that it is multiplied with. */
typedef struct {
    const jf_wide_product *whole;
    const jf_number *a;
    jf_number *c;
    size_t rows, depth, columns;
    jf_number b[PANEL_DEPTH][TILE_COLUMNS];
} panel;

typedef void panel_kernel(const panel *p);

/* Defines a kernel whose vectors have this many lanes. A last tile that is short repeats a row. */
#define PANEL_KERNEL(name, number, member, lanes)                                                  \
    static void name(const panel *p) {                                                             \
        typedef number vector __attribute__((vector_size((lanes)*8)));                             \
        const size_t step = p->whole->a_depth_stride;                                              \
        for (size_t row = 0; row < p->rows; row += TILE_ROWS) {                                    \
            const jf_number *a[TILE_ROWS];                                                         \
            for (size_t r = 0; r < TILE_ROWS; r++)                                                 \
                a[r] = p->a + JF_MIN(row + r, p->rows - 1) * p->whole->a_row_stride;               \
            for (size_t first = 0; first < p->columns; first += (size_t)2 * (lanes)) {             \
                vector sums[TILE_ROWS][2] = {0}, left, right;                                      \
                for (size_t k = 0; k < p->depth; k++) {                                            \
                    memcpy(&left, &p->b[k][first], sizeof left);                                   \
                    memcpy(&right, &p->b[k][first + (lanes)], sizeof right);                       \
                    _Pragma("GCC unroll 4") for (size_t r = 0; r < TILE_ROWS; r++) {               \
                        sums[r][0] += a[r][k * step].member * left;                                \
                        sums[r][1] += a[r][k * step].member * right;                               \
                    }                                                                              \
                }                                                                                  \
                number tile[TILE_ROWS][2 * (lanes)];                                               \
                memcpy(tile, sums, sizeof tile);                                                   \
                for (size_t r = 0; r < JF_MIN(TILE_ROWS, p->rows - row); r++)                      \
                    for (size_t i = 0; i < JF_MIN((size_t)2 * (lanes), p->columns - first); i++)   \
                        p->c[(row + r) * p->whole->c_stride + first + i].member += tile[r][i];     \
            }                                                                                      \
        }                                                                                          \
    }

PANEL_KERNEL(multiply_integers, uint64_t, natural, 2)
PANEL_KERNEL(multiply_reals, double, real, 2)
#ifdef __x86_64__
__attribute__((target("avx2"))) PANEL_KERNEL(multiply_reals_avx2, double, real, 4)
#endif

    typedef struct {
    const jf_wide_product *product;
    panel_kernel *kernel;
} wide_job;

static void copy_panel(panel *p, const jf_number *b) {
    const size_t down = p->whole->b_depth_stride, across = p->whole->b_column_stride;
    if (p->columns < TILE_COLUMNS)
        memset(p->b, 0, p->depth * sizeof p->b[0]);
    for (size_t k = 0; k < p->depth; k++) {
        if (across == 1 && p->columns == TILE_COLUMNS)
            memcpy(p->b[k], b + k * down, sizeof p->b[k]);
        else
            for (size_t i = 0; i < p->columns; i++)
                p->b[k][i] = b[k * down + i * across];
    }
}

static void run_tasks(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const wide_job *job = context;
    const jf_wide_product *w = job->product;
    const size_t across = jf_divide_up(w->columns, TILE_COLUMNS);
    panel p;
    p.whole = w;
    for (size_t k = 0; k < w->depth; k += PANEL_DEPTH) {
        for (size_t task = begin; task < end; task++) {
            const size_t row = task / across * TASK_ROWS, column = task % across * TILE_COLUMNS;
            p.rows = JF_MIN(TASK_ROWS, w->rows - row);
            p.columns = JF_MIN(TILE_COLUMNS, w->columns - column);
            p.depth = JF_MIN(PANEL_DEPTH, w->depth - k);
            p.a = (const jf_number *)w->a + row * w->a_row_stride + k * w->a_depth_stride;
            p.c = (jf_number *)w->c + row * w->c_stride + column;
            copy_panel(&p, (const jf_number *)w->b + k * w->b_depth_stride +
                               column * w->b_column_stride);
            job->kernel(&p);
        }
    }
}

void jf_multiply_wide(const jf_kernels *kernels, jf_pool *pool, const jf_wide_product *product) {
    wide_job job = {product, product->of_integers ? multiply_integers : multiply_reals};
#ifdef __x86_64__
    if (!product->of_integers && kernels != &jf_kernels_portable)
        job.kernel = multiply_reals_avx2;
#else
    (void)kernels;
#endif
    const size_t multiplies = JF_MIN(product->rows, TASK_ROWS) * TILE_COLUMNS * product->depth;
    if (multiplies && product->columns)
        jf_parallel_for(pool,
                        jf_divide_up(product->rows, TASK_ROWS) *
                            jf_divide_up(product->columns, TILE_COLUMNS),
                        JF_MAX(LEAST_TASK_MULTIPLIES / multiplies, 4), run_tasks, &job);
}
