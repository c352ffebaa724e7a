#include "ops/text/unicode.h"

#include <utf8proc.h>

int32_t jf_next_character(const char **at, const char *end) {
    int32_t character;
    const utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)*at, end - *at, &character);
    *at += JF_MAX(length, 1);
    return length > 0 ? character : -1;
}

bool jf_append_character(jf_text_buffer *buffer, int32_t character) {
    utf8proc_uint8_t bytes[4];
    return jf_buffer_append(buffer, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

bool jf_append_lower_character(jf_text_buffer *buffer, int32_t character) {
    /* The one character whose lower case is two. */
    enum { I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 };
    return jf_append_character(buffer, utf8proc_tolower(character)) &&
           (character != I_WITH_DOT || jf_append_character(buffer, DOT_ABOVE));
}

bool jf_append_in_case(jf_text_buffer *buffer, jf_string text, bool upper) {
    bool ok = jf_buffer_append(buffer, "", 0);
    for (const char *at = text.bytes, *end = at + text.length; ok && at < end;) {
        const int32_t character = jf_next_character(&at, end);
        ok = character < 0 ? jf_buffer_append(buffer, at - 1, 1)
             : upper       ? jf_append_character(buffer, utf8proc_toupper(character))
                           : jf_append_lower_character(buffer, character);
    }
    return ok;
}
