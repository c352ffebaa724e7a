/* Writing a text through a stream. */
#ifndef JF_REPORT_TEXT_STREAM_H
#define JF_REPORT_TEXT_STREAM_H

#include <stdbool.h>
#include <stdio.h>

#include "jouleflow/status.h"

/* A stream that becomes a text for jf_text_free. It must stay in place while it is open. */
typedef struct {
    FILE *out;
    char *buffer;
    size_t length;
} jf_text_stream;

jf_status jf_text_stream_open(jf_text_stream *stream, jf_error *err);

/* Takes the status of the writing, and gives the text only if all went well. */
jf_status jf_text_stream_close(jf_text_stream *stream, jf_status status, char **text,
                               jf_error *err);

/* What was written since the last call. It lasts until the next write. */
const char *jf_text_stream_take(jf_text_stream *stream);

/* Closes a stream whose text is not needed. Fails unless the caller had_memory, and so had it. */
jf_status jf_text_stream_discard(jf_text_stream *stream, bool had_memory, jf_error *err);

#endif
