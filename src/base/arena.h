/* Memory for things that die together. */
#ifndef JF_BASE_ARENA_H
#define JF_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

/* A zeroed arena is empty and ready. It is not thread-safe. */
typedef struct {
    struct jf_arena_block *newest;
} jf_arena;

/* Zeroed room for count items, aligned for any type. NULL on overflow or with no memory, but not
 * for a count of 0. */
void *jf_arena_alloc(jf_arena *arena, size_t count, size_t item_bytes);

/* Points a typed pointer at such room, and gives false with no memory. */
#define JF_ARENA_FILL(arena, pointer, count)                                                       \
    (((pointer) = jf_arena_alloc((arena), (count), sizeof(__typeof__(*(pointer))))) != NULL)

/* A terminated copy of length bytes of text. */
char *jf_arena_text(jf_arena *arena, const char *text, size_t length);

char *jf_arena_printf(jf_arena *arena, const char *format, ...) JF_PRINTF(2, 3);
char *jf_arena_vprintf(jf_arena *arena, const char *format, va_list arguments) JF_PRINTF(2, 0);

/* Takes over what the other holds, and leaves it empty. */
void jf_arena_adopt(jf_arena *arena, jf_arena *other);

/* Frees everything and leaves the arena empty. */
void jf_arena_free(jf_arena *arena);

#endif
