/* The product of one panel in AMX's eight tiles of 16 x 16 words: four of sums, two of A and two of
 * B. A panel's rows are already as a tile wants them. product.inc includes this. */

enum { TILE_ROWS = 16, TILE_WORDS = 16, BLOCK_ROWS = 2 * TILE_ROWS };

/* This much of the depth of a block's rows stays in L1 while both halves of the panel pass. */
enum { STRETCH_WORDS = 192 };

enum { PANEL_ROW_BYTES = PANEL_WIDTH * sizeof(float) };

static const struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} TILE_SHAPES = {.palette = 1,
                 .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                 .rows = {16, 16, 16, 16, 16, 16, 16, 16}};

/* GCC 12 does not know that loading a tile reads memory. */
#define complete_stores() __asm__ volatile("" ::: "memory")

typedef struct {
    const float *start;
    size_t stride_bytes;
} strided_rows;

/* The extra line keeps the rows of a tile in different sets of the cache. */
typedef float staged_rows[TILE_ROWS][STRETCH_WORDS + TILE_WORDS];

static bool are_evenly_spaced(const float *const *starts) {
    const uintptr_t stride = (uintptr_t)starts[1] - (uintptr_t)starts[0];
    uintptr_t differences = 0;
    for (int r = 2; r < TILE_ROWS; r++)
        differences |= ((uintptr_t)starts[r] - (uintptr_t)starts[r - 1]) ^ stride;
    return differences == 0;
}

/* Where a tile can load some words of 16 rows, counted through all the segments. If they do not lie
 * evenly in memory, or fill no whole tiles, they are copied and padded with zeros. */
static strided_rows locate_rows(const jf_panel_product *p, size_t row, size_t first, size_t words,
                                staged_rows staged) {
    const size_t rows = JF_MIN(TILE_ROWS, p->rows - row);
    const float *const *starts = p->a + first / p->depth * p->rows + row;
    size_t offset = first % p->depth;
    if (rows == TILE_ROWS && words % TILE_WORDS == 0 && offset + words <= p->depth &&
        are_evenly_spaced(starts))
        return (strided_rows){starts[0] + p->a_offset + offset,
                              (uintptr_t)starts[1] - (uintptr_t)starts[0]};
    for (size_t done = 0; done < words; starts += p->rows, offset = 0) {
        const size_t count = JF_MIN(words - done, p->depth - offset);
        for (size_t r = 0; r < rows; r++) {
            const float *from = starts[r] + p->a_offset + offset;
            FOR_EACH_VECTOR(count, store(staged[r] + done + i, LANES, load(from + i, n)));
        }
        done += count;
    }
    for (size_t r = 0; words % TILE_WORDS && r < rows; r++)
        store(staged[r] + words, LANES, vec_splat(0));
    /* Rows past the end hold anything, since their sums are dropped. */
    return (strided_rows){staged[0], sizeof staged[0]};
}

/* Some of the depth of a block of rows. */
typedef struct {
    strided_rows upper, lower;
    size_t words;
    const float *b, *last_b; /* The last tile's rows of the panel, padded if it is not whole. */
    bool is_first;
} stretch;

/* Adds to the sums of 32 columns. */
SPECIALIZED void multiply_half(const stretch *s, size_t column, bool has_lower, size_t fetches,
                               fetcher *next, float sums[BLOCK_ROWS][PANEL_WIDTH]) {
    float *upper = sums[0] + column, *lower = sums[TILE_ROWS] + column;
    if (s->is_first) {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    } else {
        _tile_loadd(0, upper, PANEL_ROW_BYTES);
        _tile_loadd(1, upper + TILE_WORDS, PANEL_ROW_BYTES);
        _tile_loadd(2, lower, PANEL_ROW_BYTES);
        _tile_loadd(3, lower + TILE_WORDS, PANEL_ROW_BYTES);
    }
    for (size_t k = 0; k < s->words; k += TILE_WORDS) {
        const float *b = (k + TILE_WORDS < s->words ? s->b + k * PANEL_WIDTH : s->last_b) + column;
        _tile_loadd(4, s->upper.start + k, s->upper.stride_bytes);
        _tile_stream_loadd(6, b, PANEL_ROW_BYTES);
        multiply_tiles(0, 4, 6);
        _tile_stream_loadd(7, b + TILE_WORDS, PANEL_ROW_BYTES);
        multiply_tiles(1, 4, 7);
        if (has_lower) {
            _tile_loadd(5, s->lower.start + k, s->lower.stride_bytes);
            multiply_tiles(2, 5, 6);
            multiply_tiles(3, 5, 7);
        }
        for (size_t i = 0; i < fetches; i++)
            fetch_ahead(next);
    }
    _tile_stored(0, upper, PANEL_ROW_BYTES);
    _tile_stored(1, upper + TILE_WORDS, PANEL_ROW_BYTES);
    _tile_stored(2, lower, PANEL_ROW_BYTES);
    _tile_stored(3, lower + TILE_WORDS, PANEL_ROW_BYTES);
}

static void finish_block(const jf_panel_product *p, size_t row, size_t rows,
                         float sums[BLOCK_ROWS][PANEL_WIDTH]) {
    enum { AT_ONCE = 4 };
    size_t done = 0;
    for (; p->columns == PANEL_WIDTH && done + AT_ONCE <= rows; done += AT_ONCE) {
        vec some[AT_ONCE][TILE_VECTORS];
        const sum_block block = {some, row + done, 0, AT_ONCE, TILE_VECTORS, LANES};
        UNROLLED for (int i = 0; i < AT_ONCE * TILE_VECTORS; i++) {
            some[i / TILE_VECTORS][i % TILE_VECTORS] =
                load(sums[done + i / TILE_VECTORS] + i % TILE_VECTORS * LANES, LANES);
        }
        finish(p, block);
    }
    if (done < rows)
        finish_ragged(p, row + done, (int)(rows - done), sums[done]);
}

static void multiply_panel(const jf_panel_product *p) {
    _Alignas(64) staged_rows staged[2];
    _Alignas(64) float sums[BLOCK_ROWS][PANEL_WIDTH], padded_b[TILE_WORDS][PANEL_WIDTH];
    const size_t depth = p->segments * p->depth, left_over = depth % TILE_WORDS;
    if (left_over) {
        memset(padded_b, 0, sizeof padded_b);
        memcpy(padded_b, p->b + (depth - left_over) * PANEL_WIDTH, left_over * PANEL_ROW_BYTES);
    }
    if (depth == 0)
        memset(sums, 0, sizeof sums);

    /* Each block of rows fetches its share of the next panel. */
    const size_t lines_per_step = TILE_WORDS * PANEL_ROW_BYTES / 2 / 64;
    const size_t fetches =
        p->next_b ? jf_divide_up(lines_per_step, jf_divide_up(p->rows, BLOCK_ROWS)) : 0;
    fetcher next = {(uintptr_t)p->next_b, 64};

    _tile_loadconfig(&TILE_SHAPES);
    for (size_t row = 0; row < p->rows; row += BLOCK_ROWS) {
        const size_t rows = JF_MIN(BLOCK_ROWS, p->rows - row);
        for (size_t r = row; p->addend && r < row + rows; r++)
            for (size_t column = 0; column < p->columns; column += LANES)
                __builtin_prefetch(p->addend + r * p->addend_stride + column, 0, 2);
        for (size_t first = 0; first < depth; first += STRETCH_WORDS) {
            stretch s = {.words = JF_MIN(STRETCH_WORDS, depth - first),
                         .b = p->b + first * PANEL_WIDTH,
                         .is_first = first == 0};
            s.last_b =
                s.words % TILE_WORDS ? padded_b[0] : s.b + (s.words - TILE_WORDS) * PANEL_WIDTH;
            s.upper = locate_rows(p, row, first, s.words, staged[0]);
            if (rows > TILE_ROWS)
                s.lower = locate_rows(p, row + TILE_ROWS, first, s.words, staged[1]);
            complete_stores();
            for (size_t column = 0; column < p->columns; column += 2 * TILE_WORDS)
                multiply_half(&s, column, rows > TILE_ROWS, fetches, &next, sums);
        }
        finish_block(p, row, rows, sums);
    }
    /* A core whose tiles hold anything cannot reach its deepest sleep. */
    _tile_release();
}
