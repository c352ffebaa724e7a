#include "report/terminal.h"

#include <utf8proc.h>

#include "base/size.h"

const char *jf_tint_on(bool colour, jf_tint tint) {
    static const char *const escapes[] = {"", "\033[1m", "\033[31m", "\033[32m", "\033[33m"};
    return colour ? escapes[tint] : "";
}

const char *jf_tint_off(bool colour, jf_tint tint) {
    return colour && tint != JF_PLAIN ? "\033[0m" : "";
}

/* The next character, with '?' for one that could drive the terminal. */
static const char *next_character(const char *text, utf8proc_int32_t *character) {
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, character);
    const utf8proc_category_t category = utf8proc_category(*character);
    if (length <= 0 || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
        category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP)
        *character = '?';
    return text + JF_MAX(length, 1);
}

int jf_text_width(const char *text) {
    int width = 0;
    for (utf8proc_int32_t character; *text; width += utf8proc_charwidth(character))
        text = next_character(text, &character);
    return width;
}

void jf_write_text(FILE *out, const char *text) {
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_uint8_t bytes[4];
        text = next_character(text, &character);
        fwrite(bytes, 1, (size_t)utf8proc_encode_char(character, bytes), out);
    }
}

void jf_make_printable(char *text) {
    for (const char *rest = text; *rest;) {
        utf8proc_int32_t character;
        rest = next_character(rest, &character);
        text += utf8proc_encode_char(character, (utf8proc_uint8_t *)text);
    }
    *text = '\0';
}

void jf_write_column(FILE *out, const char *text, int width) {
    int needed = jf_text_width(text);
    if (needed > width && width > 3) {
        fputs("...", out);
        width -= 3;
    }
    for (utf8proc_int32_t character; needed > width; needed -= utf8proc_charwidth(character))
        text = next_character(text, &character);
    jf_write_text(out, text);
    fprintf(out, "%*s", width - needed, "");
}

int jf_widened(int width, const char *text, int most) {
    const int needed = jf_text_width(text);
    return JF_MAX(width, JF_MIN(needed, most));
}

void jf_write_warnings(FILE *out, const char *const *warnings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fputs("Warning: ", out);
        jf_write_text(out, warnings[i]);
        fputc('\n', out);
    }
}
