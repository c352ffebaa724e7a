#include "report/text_stream.h"

#include <stdlib.h>

#include "base/error.h"
#include "jouleflow/report.h"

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

const char *jf_text_stream_take(jf_text_stream *stream) {
    const bool ok = fputc('\0', stream->out) != EOF && fflush(stream->out) == 0;
    const char *text = ok ? stream->buffer : "";
    fseek(stream->out, 0, SEEK_SET);
    return text;
}

jf_status jf_text_stream_discard(jf_text_stream *stream, bool had_memory, jf_error *err) {
    char *text;
    JF_TRY(jf_text_stream_close(stream, had_memory ? JF_OK : jf_fail_memory(err), &text, err));
    free(text);
    return JF_OK;
}

void jf_text_free(char *text) {
    free(text);
}
