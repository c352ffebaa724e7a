#include "report/wrap.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/size.h"
#include "report/text_stream.h"

enum { HANGING_INDENT = 2 };

/* A tint takes no room. */
static const char *step(const char *text, int *cells) {
    if (*text == '\033') {
        text += strcspn(text, "m\n");
        return text + (*text == 'm');
    }
    utf8proc_int32_t character;
    const utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
    *cells += length > 0 ? utf8proc_charwidth(character) : 1;
    return text + JF_MAX(length, 1);
}

/* Not between a number and its unit. */
static bool may_break_at(const char *blank) {
    const size_t word_length = strcspn(blank + 1, " ,;:.)\n");
    return !('0' <= blank[-1] && blank[-1] <= '9' && 0 < word_length && word_length <= 2 &&
             strchr("JWsB", blank[word_length]));
}

/* Where the part that fits ends: at a blank if there is one, and after one character at least. */
static const char *end_of_part(const char *start, int room) {
    const char *blank = NULL, *here = start;
    for (int cells = 0; *here && *here != '\n';) {
        if (*here == ' ' && here > start && here[-1] != ' ' && may_break_at(here))
            blank = here;
        const char *next = step(here, &cells);
        if (cells > room && here > start)
            return blank ? blank : here;
        here = next;
    }
    return here;
}

static const char *wrap_line(const char *line, int width, FILE *out) {
    const int hanging = JF_MIN((int)strspn(line, " ") + HANGING_INDENT, width / 4);
    for (int indent = 0;; indent = hanging) {
        const char *end = end_of_part(line, width - indent);
        fprintf(out, "%*s%.*s\n", indent, "", (int)(end - line), line);
        line = end + strspn(end, " ");
        if (!*line || *line == '\n')
            return line + (*line == '\n');
    }
}

jf_status jf_wrap_text(char **text, int width, jf_error *err) {
    if (width <= 0)
        return JF_OK;
    char *whole = *text;
    *text = NULL;
    jf_text_stream stream;
    jf_status status = jf_text_stream_open(&stream, err);
    if (status == JF_OK) {
        for (const char *line = whole; *line;)
            line = wrap_line(line, width, stream.out);
        status = jf_text_stream_close(&stream, JF_OK, text, err);
    }
    free(whole);
    return status;
}
