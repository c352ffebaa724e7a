/* AMX's tiles at their full size, in plain C, so that every machine tests those kernels. */
#ifndef JF_TESTS_EMULATED_AMX_H
#define JF_TESTS_EMULATED_AMX_H

#include <stdint.h>

#include "support/emulated_avx512.h"

static _Thread_local union {
    uint8_t bytes[16][64];
    int8_t signed_bytes[16][64];
    uint16_t halves[16][32];
    uint32_t integers[16][16];
    float floats[16][16];
} tiles[8];

static inline void load_tile(int tile, const void *from, size_t stride) {
    for (size_t r = 0; r < 16; r++)
        memcpy(tiles[tile].bytes[r], (const char *)from + (ptrdiff_t)(r * stride), 64);
}

static inline void store_tile(int tile, void *to, size_t stride) {
    for (size_t r = 0; r < 16; r++)
        memcpy((char *)to + r * stride, tiles[tile].bytes[r], 64);
}

static inline float widen_half(uint16_t half) {
    return (union {
               uint32_t bits;
               float x;
           }){(uint32_t)half << 16}
        .x;
}

static inline void multiply_halves(int c, int a, int b) {
    for (int r = 0; r < 16; r++)
        for (int k = 0; k < 32; k++)
            for (int n = 0; n < 16; n++)
                tiles[c].floats[r][n] += widen_half(tiles[a].halves[r][k]) *
                                         widen_half(tiles[b].halves[k / 2][2 * n + k % 2]);
}

static inline void multiply_bytes(int c, int a, int b) {
    for (int r = 0; r < 16; r++)
        for (int k = 0; k < 64; k++)
            for (int n = 0; n < 16; n++)
                tiles[c].integers[r][n] +=
                    (uint32_t)(tiles[a].bytes[r][k] * tiles[b].signed_bytes[k / 4][4 * n + k % 4]);
}

// NOLINTBEGIN(bugprone-reserved-identifier): Intel's names
#undef _tile_loadd
#undef _tile_stream_loadd
#undef _tile_stored
#undef _tile_zero
#undef _tile_dpbf16ps
#undef _tile_dpbusd
#define _tile_loadconfig(shapes) ((void)(shapes))
#define _tile_release() memset(tiles, 0xff, sizeof tiles)
#define _tile_loadd load_tile
#define _tile_stream_loadd load_tile
#define _tile_stored store_tile
#define _tile_zero(tile) memset(&tiles[tile], 0, sizeof *tiles)
#define _tile_dpbf16ps multiply_halves
#define _tile_dpbusd multiply_bytes
// NOLINTEND(bugprone-reserved-identifier)

#endif
