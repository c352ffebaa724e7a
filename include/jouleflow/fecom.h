/* Writing FECoM's experiment files. docs/moving.md describes them; import.h reads them. */
#ifndef JOULEFLOW_FECOM_H
#define JOULEFLOW_FECOM_H

#include <stddef.h>
#include <stdint.h>

#include "jouleflow/status.h"

/* The format "fecom" has a record for at most this many calls, divided among the runs. */
enum { JF_FECOM_MOST_CALLS = 20000 };

typedef struct {
    const char *name;
    int64_t start_ns, end_ns; /* On CLOCK_MONOTONIC. */
    int64_t thread_id;
    int64_t args_bytes, kwargs_bytes, object_bytes; /* Negative if unknown. */
} jf_fecom_call;

/* Gives a JSON list with a record for each call, from the samples of the recording's last run. The
 * Unix time is the calls' clock plus the offset. Release the text with jf_text_free. */
JF_API jf_status jf_fecom_format_calls(const char *path, const jf_fecom_call *calls, size_t count,
                                       int64_t unix_offset_ns, char **text, jf_error *err);

#endif
