#include "graph/message_writer.h"

#include <string.h>

#include <pb_encode.h>

/* Protobuf's readers take no more. */
enum { MOST_BYTES = INT32_MAX };

static void insert(jf_message_writer *out, size_t place, const void *bytes, size_t size) {
    out->too_large |= size > MOST_BYTES - out->bytes.count;
    if (out->too_large || out->out_of_memory || size == 0)
        return;
    out->out_of_memory = !jf_array_reserve(&out->bytes, out->bytes.count + size);
    if (out->out_of_memory)
        return;
    char *gap = out->bytes.items + place;
    memmove(gap + size, gap, out->bytes.count - place);
    memcpy(gap, bytes, size);
    out->bytes.count += size;
}

/* A field's tag, and then its number or its length. */
static void insert_head(jf_message_writer *out, size_t place, uint32_t number, pb_wire_type_t type,
                        uint64_t bits) {
    pb_byte_t head[16];
    pb_ostream_t stream = pb_ostream_from_buffer(head, sizeof head);
    pb_encode_tag(&stream, type, number);
    if (type == PB_WT_32BIT)
        pb_encode_fixed32(&stream, &(uint32_t){(uint32_t)bits});
    else
        pb_encode_varint(&stream, bits);
    insert(out, place, head, stream.bytes_written);
}

void jf_put_integer(jf_message_writer *out, uint32_t number, int64_t value) {
    insert_head(out, out->bytes.count, number, PB_WT_VARINT, (uint64_t)value);
}

void jf_put_real(jf_message_writer *out, uint32_t number, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    insert_head(out, out->bytes.count, number, PB_WT_32BIT, bits);
}

void jf_put_bytes(jf_message_writer *out, uint32_t number, const void *bytes, size_t size) {
    insert_head(out, out->bytes.count, number, PB_WT_STRING, size);
    insert(out, out->bytes.count, bytes, size);
}

void jf_put_text(jf_message_writer *out, uint32_t number, const char *text) {
    jf_put_bytes(out, number, text, strlen(text));
}

void jf_put_since(jf_message_writer *out, uint32_t number, size_t start) {
    insert_head(out, start, number, PB_WT_STRING, out->bytes.count - start);
}
