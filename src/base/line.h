/* Putting together a part of a message. What does not fit is left off. */
#ifndef JF_BASE_LINE_H
#define JF_BASE_LINE_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

typedef char jf_line[JF_MESSAGE_BYTES];

JF_PRINTF(2, 3) static inline void jf_line_append(jf_line line, const char *format, ...) {
    const size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof(jf_line) - used, format, arguments);
    va_end(arguments);
}

/* Adds a name to a list such as "a, b", unless it is there. */
static inline void jf_line_list(jf_line line, const char *name) {
    jf_line list = "", entry = "";
    jf_line_append(list, ", %s,", line);
    jf_line_append(entry, ", %s,", name);
    if (!strstr(list, entry))
        jf_line_append(line, "%s%s", *line ? ", " : "", name);
}

#endif
