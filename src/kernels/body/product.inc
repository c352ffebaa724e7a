/* A matrix product, in any precision. The includer defines:
 *
 *   PANEL_ROW_FLOATS              the room that one row of a panel takes
 *   load_weights(row, v)          vector v of such a row
 *   multiply_into(sums, a, b)     adds to a variable, with one word of A in every lane
 *   multiply_two_into             if it is faster: the same for two sums and two weights
 *   WITH_INTEGER_SUMS             if the sums are integers
 *   centre(p, block)              then takes the zero points out of them
 *   PANEL_KERNEL                  if not register tiles: a file with multiply_panel and TILE_ROWS
 */

enum { PANEL_WIDTH = LANES * TILE_VECTORS };

/* Fetching the next panel is spread over all the tiles of this one, so that it never queues up. */
typedef struct {
    uintptr_t address;
    size_t step_bytes;
} fetcher;

SPECIALIZED void fetch_ahead(fetcher *next) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may pass the end, which a pointer may not.
    __builtin_prefetch((const void *)next->address, 0, 2);
    next->address += next->step_bytes;
}

#ifdef WITH_INTEGER_SUMS
typedef int32_t vec_integers __attribute__((vector_size(sizeof(vec))));

/* Returns whether the sums have become floats. The two scales' own product might underflow. */
SPECIALIZED bool centre_and_scale(const jf_panel_product *p, sum_block block) {
    centre(p, block);
    if (!p->integers->column_scales)
        return false;
    const float *scales = p->integers->column_scales + p->first_column + block.column;
    const jf_row_coding *rows = p->integers->rows + block.row;
    FOR_EACH_SUM(block, __builtin_convertvector((vec_integers)sum, vec) *
                            load(scales + v * LANES, block.lanes) * rows[r].scale);
    return true;
}
#endif

/* Stores the sums. Each choice is made once for the whole block. */
SPECIALIZED void finish(const jf_panel_product *p, sum_block block) {
    const size_t n = block.lanes, c_stride = p->c_stride, addend_stride = p->addend_stride;
    float *c = p->c + block.row * c_stride + block.column;
#ifdef WITH_INTEGER_SUMS
    const bool are_floats = centre_and_scale(p, block);
#else
    const bool are_floats = true;
#endif
    if (are_floats) {
        const vec scale = vec_splat(p->scale);
        if (p->bias)
            FOR_EACH_SUM(block, vec_fma(sum, scale, load(p->bias + block.column + v * LANES, n)));
        else
            FOR_EACH_SUM(block, sum * scale);
        if (p->addend) {
            const float *addend = p->addend + block.row * addend_stride + block.column;
            FOR_EACH_SUM(block, sum + load(addend + r * addend_stride + v * LANES, n));
        }
        if (p->low != -INFINITY || p->high != INFINITY)
            FOR_EACH_SUM(block, clamp(sum, p->low, p->high));
    }
    UNROLLED for (int r = 0; r < block.rows; r++) {
        UNROLLED for (int v = 0; v < block.vectors; v++) {
            store(c + r * c_stride + v * LANES, n, block.sums[r][v]);
        }
    }
}

/* Tiles that end inside a vector are rare, so they share this one copy of the code. */
static __attribute__((noinline)) void finish_ragged(const jf_panel_product *p, size_t first_row,
                                                    int rows, const float *sums) {
    for (int r = 0; r < rows; r++)
        FOR_EACH_VECTOR(p->columns, {
            vec one[1][TILE_VECTORS] = {{load(sums + r * PANEL_WIDTH + i, LANES)}};
            finish(p, (sum_block){one, first_row + r, i, 1, 1, n});
        });
}

#ifndef PANEL_KERNEL
#define PANEL_KERNEL "kernels/body/register_tiles.inc"
#endif
#include PANEL_KERNEL

static void multiply_row(const jf_panel_product *p, size_t panel_floats) {
    const float *a = p->a[0] + p->a_offset, *panels[JF_PANELS_PER_ROW];
    vec sums[JF_PANELS_PER_ROW][TILE_VECTORS] = {0};
    /* With fewer panels, the last is read again. */
    for (size_t i = 0; i < JF_PANELS_PER_ROW; i++)
        panels[i] = p->b + JF_MIN(i, (p->columns - 1) / PANEL_WIDTH) * panel_floats;
    for (size_t k = 0; k < p->depth; k++) {
        const vec factor = vec_splat(a[k]);
        UNROLLED for (int i = 0; i < JF_PANELS_PER_ROW; i++) {
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                multiply_into(sums[i][v], factor,
                              load_weights(panels[i] + k * PANEL_ROW_FLOATS, v));
            }
        }
    }
    float spilled[JF_PANELS_PER_ROW * PANEL_WIDTH];
    UNROLLED for (int i = 0; i < JF_PANELS_PER_ROW; i++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            store(spilled + i * PANEL_WIDTH + v * LANES, LANES, sums[i][v]);
        }
    }
    finish_ragged(p, 0, 1, spilled);
}
