/* Numbers distinct byte strings 0, 1, 2... in order of arrival. */
#ifndef JF_BASE_TEXT_SET_H
#define JF_BASE_TEXT_SET_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

typedef struct {
    const char *bytes; /* Terminated, and in place until the set is freed. */
    size_t length;
} jf_text;

/* A zeroed set is empty and ready. It is not thread-safe. */
typedef struct {
    JF_ARRAY(jf_text) texts;
    uint32_t *slots; /* A text's number plus one, or 0. */
    size_t slot_count;
    jf_arena arena;
} jf_text_set;

/* Gives the number of the text, which is added if it is new. False with no memory. */
bool jf_text_set_add(jf_text_set *set, const void *bytes, size_t length, uint32_t *number);

/* False if it is absent. Threads may do this at once. */
bool jf_text_set_find(const jf_text_set *set, const void *bytes, size_t length, uint32_t *number);

void jf_text_set_free(jf_text_set *set);

#endif
