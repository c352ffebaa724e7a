#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum { BLOCK_BYTES = 32 * 1024 };

struct jf_arena_block {
    struct jf_arena_block *older;
    size_t used_bytes, capacity_bytes;
    alignas(max_align_t) unsigned char data[];
};

static struct jf_arena_block *add_block(jf_arena *arena, size_t bytes) {
    const bool oversized = bytes > BLOCK_BYTES / 4;
    const size_t capacity_bytes = oversized ? bytes : BLOCK_BYTES;
    struct jf_arena_block *block = calloc(1, sizeof *block + capacity_bytes);
    if (!block)
        return NULL;
    block->capacity_bytes = capacity_bytes;
    /* A block for one large item goes second, so the room left in the newest one is still used. */
    struct jf_arena_block **link =
        oversized && arena->newest ? &arena->newest->older : &arena->newest;
    block->older = *link;
    *link = block;
    return block;
}

void *jf_arena_alloc(jf_arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (!jf_size_mul(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    bytes = jf_round_up(bytes, alignof(max_align_t));
    struct jf_arena_block *block = arena->newest;
    if (!block || block->capacity_bytes - block->used_bytes < bytes)
        block = add_block(arena, bytes);
    if (!block)
        return NULL;
    block->used_bytes += bytes;
    return block->data + block->used_bytes - bytes;
}

char *jf_arena_text(jf_arena *arena, const char *text, size_t length) {
    char *copy = jf_arena_alloc(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *jf_arena_vprintf(jf_arena *arena, const char *format, va_list arguments) {
    char *text;
    const int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return NULL;
    char *copy = jf_arena_text(arena, text, (size_t)length);
    free(text);
    return copy;
}

char *jf_arena_printf(jf_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = jf_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void jf_arena_adopt(jf_arena *arena, jf_arena *other) {
    struct jf_arena_block **end = &other->newest;
    while (*end)
        end = &(*end)->older;
    *end = arena->newest;
    arena->newest = other->newest;
    other->newest = NULL;
}

void jf_arena_free(jf_arena *arena) {
    while (arena->newest) {
        struct jf_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
