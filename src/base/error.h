/* Building the message of a jf_error. */
#ifndef JF_BASE_ERROR_H
#define JF_BASE_ERROR_H

#include "jouleflow/status.h"

#define JF_PRINTF(format_index, first_argument)                                                    \
    __attribute__((format(printf, format_index, first_argument)))

/* Returns from the calling function unless the status is JF_OK. */
#define JF_TRY(call)                                                                               \
    do {                                                                                           \
        const jf_status tried_ = (call);                                                           \
        if (tried_ != JF_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Control characters become '?', so a name from a file cannot break the line or drive a terminal.
 */
void jf_error_set(jf_error *err, jf_status status, const char *format, ...) JF_PRINTF(3, 4);

/* Puts "CONTEXT: " before the message that err already holds. */
void jf_error_prefix(jf_error *err, const char *format, ...) JF_PRINTF(2, 3);

/* Sets "MESSAGE: reason", with the reason from errno. */
void jf_error_set_errno(jf_error *err, const char *format, ...) JF_PRINTF(2, 3);

/* These are macros so that compilers and analysers can see which status comes back. */
#define jf_fail(err, status, ...) (jf_error_set((err), (status), __VA_ARGS__), (status))
#define jf_fail_errno(err, ...) (jf_error_set_errno((err), __VA_ARGS__), JF_SYSTEM)
#define jf_fail_memory(err) jf_fail((err), JF_NO_MEMORY, "out of memory")

#endif
