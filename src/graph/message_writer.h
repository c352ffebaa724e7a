/* Writing a protobuf message into memory. */
#ifndef JF_GRAPH_MESSAGE_WRITER_H
#define JF_GRAPH_MESSAGE_WRITER_H

#include <stdint.h>

#include "base/array.h"

/* A zeroed one is empty. After a failure it takes no more, so a writer checks only at the end. */
typedef struct {
    JF_ARRAY(char) bytes;
    bool too_large, out_of_memory;
} jf_message_writer;

void jf_put_integer(jf_message_writer *out, uint32_t number, int64_t value);
void jf_put_real(jf_message_writer *out, uint32_t number, float value);
void jf_put_bytes(jf_message_writer *out, uint32_t number, const void *bytes, size_t size);
void jf_put_text(jf_message_writer *out, uint32_t number, const char *text);

/* Makes all that was put since the writer had this size into one field, a message. */
void jf_put_since(jf_message_writer *out, uint32_t number, size_t start);

#endif
