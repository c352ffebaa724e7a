/* The scores of attention. Their depth is a head's width, so short that the general tiles would
 * spend a third of their time in starting and finishing. */

SPECIALIZED void score_panel(const jf_scoring *s, const float *const queries[JF_TILE_ROWS],
                             const float *const masks[JF_TILE_ROWS], float *scores, size_t key,
                             size_t count) {
    vec sums[JF_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < JF_TILE_ROWS; r++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            sums[r][v] = vec_splat(0);
        }
    }
    const float *panel = s->packed_keys + key * s->depth;
    _Pragma("GCC unroll 4") for (size_t k = 0; k < s->depth; k++)
        accumulate(sums, JF_TILE_ROWS, TILE_VECTORS, queries, k, panel + k * PANEL_WIDTH);
    UNROLLED for (int r = 0; r < JF_TILE_ROWS; r++) {
        UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++) {
            const size_t column = key + v * LANES;
            const vec mask = masks[0] && v * LANES < count
                                 ? load(masks[r] + column, count - v * LANES)
                                 : vec_splat(0);
            store(scores + r * s->scores_stride + column, LANES,
                  vec_fma(sums[r][v], vec_splat(s->scale), mask));
        }
    }
}

static void score(const jf_scoring *scoring) {
    const jf_scoring s = *scoring; /* No store to the scores can change a copy. */
    for (size_t first = 0; first < s.rows; first += JF_TILE_ROWS) {
        const float *queries[JF_TILE_ROWS], *masks[JF_TILE_ROWS];
        for (size_t r = 0; r < JF_TILE_ROWS; r++) {
            const size_t row = JF_MIN(first + r, s.rows - 1);
            queries[r] = s.queries + row * s.query_stride;
            masks[r] = s.mask ? s.mask + row * s.mask_stride : NULL;
        }
        float *scores = s.scores + first * s.scores_stride;
        size_t key = 0;
        for (; key + PANEL_WIDTH <= s.keys; key += PANEL_WIDTH)
            score_panel(&s, queries, masks, scores, key, PANEL_WIDTH);
        if (key < s.keys)
            score_panel(&s, queries, masks, scores, key, s.keys - key);
    }
}
