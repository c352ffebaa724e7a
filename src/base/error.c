#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void jf_error_set(jf_error *err, jf_status status, const char *format, ...) {
    if (!err)
        return;
    /* A copy, because an argument may be the earlier message. */
    jf_error fresh = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    for (char *c = fresh.message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    *err = fresh;
}

void jf_error_prefix(jf_error *err, const char *format, ...) {
    if (!err)
        return;
    char context[JF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    jf_error_set(err, err->status, "%s: %s", context, err->message);
}

void jf_error_set_errno(jf_error *err, const char *format, ...) {
    char buffer[128];
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    char attempt[JF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(attempt, sizeof attempt, format, arguments);
    va_end(arguments);
    jf_error_set(err, JF_SYSTEM, "%s: %s", attempt, reason);
}
