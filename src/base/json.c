#include "base/json.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

enum { MOST_MILLION_VALUES = 4 };

/* One of these comes before each value. Those within strings count too. */
static size_t count_values(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return count;
}

jf_status jf_json_parse(const char *what, const char *text, size_t size, size_t flags,
                        json_t **root, jf_error *err) {
    *root = NULL;
    if (count_values(text, size) > (size_t)MOST_MILLION_VALUES * 1000000)
        return jf_fail(err, JF_UNSUPPORTED,
                       "%s has more than %d million values, which is not supported", what,
                       MOST_MILLION_VALUES);
    const size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t flaw;
    errno = 0;
    *root = json_loadb(size ? text + mark : "", size - mark, flags, &flaw);
    if (*root)
        return JF_OK;
    /* Jansson reports a lack of memory as a mistake in the text, or not at all. */
    if (errno == ENOMEM)
        return jf_fail_memory(err);
    if (json_error_code(&flaw) == json_error_stack_overflow)
        return jf_fail(err, JF_UNSUPPORTED, "%s nests more than %d deep, which is not supported",
                       what, JSON_PARSER_MAX_DEPTH);
    return jf_fail(err, JF_BAD_FILE, "%s is not JSON in UTF-8: line %d, column %d: %s", what,
                   flaw.line, flaw.column, flaw.text);
}
