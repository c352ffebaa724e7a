#include "report/text_stream.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/error.h"

jf_status jf_text_stream_open(jf_text_stream *stream, jf_error *err) {
    stream->buffer = NULL;
    stream->out = open_memstream(&stream->buffer, &stream->length);
    return stream->out ? JF_OK : jf_fail_memory(err);
}

jf_status jf_text_stream_close(jf_text_stream *stream, jf_status status, char **text,
                               jf_error *err) {
    const bool failed = ferror(stream->out);
    if ((fclose(stream->out) != 0 || failed || !stream->buffer) && status == JF_OK)
        status = jf_fail_memory(err);
    if (status == JF_OK)
        *text = stream->buffer;
    else
        free(stream->buffer);
    return status;
}
