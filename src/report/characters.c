#include "report/characters.h"

#include <utf8proc.h>

enum { REPLACEMENT = 0xFFFD, NON_JOINER = 0x200C, JOINER = 0x200D };

jf_character jf_take_character(const char **text) {
    utf8proc_int32_t code;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &code);
    *text += length > 0 ? length : 1;
    if (length <= 0)
        return (jf_character){REPLACEMENT, false};
    const utf8proc_category_t category = utf8proc_category(code);
    const bool is_part_of_words = code == NON_JOINER || code == JOINER;
    return (jf_character){code, category == UTF8PROC_CATEGORY_CC ||
                                    category == UTF8PROC_CATEGORY_ZL ||
                                    category == UTF8PROC_CATEGORY_ZP ||
                                    (category == UTF8PROC_CATEGORY_CF && !is_part_of_words)};
}

void jf_put_character(jf_character character, FILE *out) {
    utf8proc_uint8_t bytes[4];
    if (character.is_control)
        fprintf(out, "<U+%04X>", (unsigned)character.code);
    else
        fwrite(bytes, 1, (size_t)utf8proc_encode_char(character.code, bytes), out);
}

const char *jf_last_characters(const char *text, size_t most) {
    size_t count = 0;
    for (const char *rest = text; *rest; count++)
        jf_take_character(&rest);
    for (; count > most; count--)
        jf_take_character(&text);
    return text;
}
