/* The product of one panel, with its sums in vector registers. product.inc includes this. */

enum { TILE_ROWS = JF_TILE_ROWS };

/* The inner loop takes this many steps of depth at a time, and asks for the next panel once for
 * each vector of the tile's width. */
enum { STEPS_PER_ROUND = 4, FETCHES_PER_ROUND = TILE_VECTORS };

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
