#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

char *jf_text_valid_utf8(jf_arena *arena, const char *text) {
    char *copy = jf_arena_text(arena, text, strlen(text));
    for (char *next = copy; next && *next;) {
        utf8proc_int32_t character;
        const utf8proc_ssize_t length = utf8proc_iterate((utf8proc_uint8_t *)next, -1, &character);
        if (length > 0)
            next += length;
        else
            *next++ = '?';
    }
    return copy;
}
