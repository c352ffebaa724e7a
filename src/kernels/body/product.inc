/* The register tiles of a matrix product, in any precision. The includer defines:
 *
 *   PANEL_ROW_FLOATS              the room that one row of a panel takes
 *   load_weights(row, v)          vector v of such a row
 *   multiply_into(sums, a, b)     adds to a variable, with one word of A in every lane
 *   multiply_two_into             if it is faster: the same for two sums and two weights
 *   WITH_INTEGER_SUMS             if the sums are integers
 *   centre(p, block)              then takes the zero points out of them */

enum { PANEL_WIDTH = LANES * TILE_VECTORS };

/* The inner loop takes this many steps of depth at a time, and asks for the next panel once for
 * each vector of the tile's width. */
enum { STEPS_PER_ROUND = 4, FETCHES_PER_ROUND = TILE_VECTORS };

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

SPECIALIZED void accumulate(vec sums[JF_TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const float *const a[JF_TILE_ROWS], size_t k, const float *b) {
    vec weights[TILE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
        weights[v] = load_weights(b, v);
    }
    UNROLLED for (int r = 0; r < rows; r++) {
        const vec factor = vec_splat(a[r][k]);
#ifdef multiply_two_into
        if (vectors == 2) {
            multiply_two_into(sums[r], factor, weights);
            continue;
        }
#endif
        UNROLLED for (int v = 0; v < vectors; v++) {
            multiply_into(sums[r][v], factor, weights[v]);
        }
    }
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

SPECIALIZED void multiply_tile(const jf_panel_product *p, size_t first_row, int rows, int vectors,
                               fetcher *shared_next) {
    vec sums[JF_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = vec_splat(0);
            if (v * LANES % 16 != 0)
                continue; /* The same cache line as the vector before. */
            __builtin_prefetch(p->c + (first_row + r) * p->c_stride + v * LANES, 1);
            if (p->addend)
                __builtin_prefetch(p->addend + (first_row + r) * p->addend_stride + v * LANES);
        }
    }

    fetcher next = *shared_next;
    const float *b = p->b;
    for (size_t segment = 0; segment < p->segments; segment++) {
        const float *a[JF_TILE_ROWS];
        UNROLLED for (int r = 0; r < rows; r++) {
            a[r] = p->a[segment * p->rows + first_row + r];
        }
        size_t k = p->a_offset;
        const size_t end = k + p->depth, rounds_end = end - p->depth % STEPS_PER_ROUND;
        for (; k < rounds_end; k += STEPS_PER_ROUND, b += STEPS_PER_ROUND * PANEL_ROW_FLOATS) {
            UNROLLED for (int step = 0; step < STEPS_PER_ROUND; step++) {
                if (step % (STEPS_PER_ROUND / FETCHES_PER_ROUND) == 0)
                    fetch_ahead(&next);
                accumulate(sums, rows, vectors, a, k + step, b + step * PANEL_ROW_FLOATS);
            }
        }
        for (; k < end; k++, b += PANEL_ROW_FLOATS)
            accumulate(sums, rows, vectors, a, k, b);
    }
    shared_next->address = next.address;

    if (p->columns == (size_t)vectors * LANES) {
        finish(p, (sum_block){sums, first_row, 0, rows, vectors, LANES});
        return;
    }
    float spilled[JF_TILE_ROWS * PANEL_WIDTH];
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            store(spilled + r * PANEL_WIDTH + v * LANES, LANES, sums[r][v]);
        }
    }
    finish_ragged(p, first_row, rows, spilled);
}

typedef void tile_function(const jf_panel_product *p, size_t first_row, fetcher *next);

/* Each size of tile is a function of its own, so that it has all the registers to itself. */
#define DEFINE_TILE(rows, vectors)                                                                 \
    static void tile_##rows##x##vectors(const jf_panel_product *p, size_t row, fetcher *next) {    \
        if ((vectors) <= TILE_VECTORS)                                                             \
            multiply_tile(p, row, rows, vectors, next);                                            \
    }
#define LIST_TILE(rows, vectors) tile_##rows##x##vectors,
#define FOR_EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v)
#define FOR_EACH_TILE(X)                                                                           \
    FOR_EACH_HEIGHT(X, 1) FOR_EACH_HEIGHT(X, 2) FOR_EACH_HEIGHT(X, 3) FOR_EACH_HEIGHT(X, 4)

FOR_EACH_TILE(DEFINE_TILE)

static void multiply_panel(const jf_panel_product *p) {
    static tile_function *const tiles[] = {FOR_EACH_TILE(LIST_TILE)};
    tile_function *const *by_height = &tiles[(p->columns - 1) / LANES * JF_TILE_ROWS];

    const size_t round_bytes =
        sizeof(float) * STEPS_PER_ROUND * PANEL_ROW_FLOATS / FETCHES_PER_ROUND;
    const size_t step_bytes = jf_divide_up(round_bytes, p->rows / JF_TILE_ROWS + 1) + 1;
    fetcher next = {(uintptr_t)p->b, 0};
    if (p->next_b)
        next = (fetcher){(uintptr_t)p->next_b, JF_MIN(step_bytes, 64)};

    for (size_t row = 0, height; row < p->rows; row += height) {
        /* The last two tiles share their rows evenly: a low tile has too few sums to be fast. */
        const size_t left = p->rows - row;
        height = left <= JF_TILE_ROWS ? left : JF_MIN(JF_TILE_ROWS, (left + 1) / 2);
        by_height[height - 1](p, row, &next);
    }
}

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
