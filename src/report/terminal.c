#include "report/terminal.h"

#include <math.h>
#include <utf8proc.h>

#include "base/size.h"

jf_short_text jf_with_unit(double value, const char *unit) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T"};
    enum { NO_PREFIX = 3 };
    jf_short_text result = {"-"};
    if (isnan(value))
        return result;
    const int largest = *unit == 's' ? NO_PREFIX : (int)JF_COUNT_OF(prefixes) - 1;
    int prefix = NO_PREFIX;
    if (fabs(value) < 1e-10)
        value = 0;
    for (; value != 0 && fabs(value) < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    for (; fabs(value) >= 999.5 && prefix < largest; prefix++)
        value /= 1000;
    const int decimals = value == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s%s", decimals, value, prefixes[prefix], unit);
    return result;
}

/* The next character, with '?' for one that could drive the terminal. */
static const char *next_character(const char *text, utf8proc_int32_t *character) {
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, character);
    const utf8proc_category_t category = utf8proc_category(*character);
    if (length <= 0 || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF)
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

void jf_write_column(FILE *out, const char *text, int width) {
    int needed = jf_text_width(text);
    if (needed > width) {
        fputs("...", out);
        width -= 3;
    }
    for (utf8proc_int32_t character; needed > width; needed -= utf8proc_charwidth(character))
        text = next_character(text, &character);
    jf_write_text(out, text);
    fprintf(out, "%*s", width - needed, "");
}

jf_short_text jf_formatted(const char *format, double value) {
    jf_short_text cell = {"-"};
    if (!isnan(value))
        snprintf(cell.text, sizeof cell.text, format, value);
    return cell;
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
