#include "graph/message_writer.h"

#include <string.h>

#include <pb_encode.h>

/* Protobuf's readers take no more. */
enum { MOST_BYTES = INT32_MAX };

static void insert(jf_draft *draft, size_t place, const void *bytes, size_t size) {
    draft->too_large |= size > MOST_BYTES - draft->bytes.count;
    if (draft->too_large || draft->out_of_memory || size == 0)
        return;
    draft->out_of_memory = !jf_array_reserve(&draft->bytes, draft->bytes.count + size);
    if (draft->out_of_memory)
        return;
    char *gap = draft->bytes.items + place;
    memmove(gap + size, gap, draft->bytes.count - place);
    memcpy(gap, bytes, size);
    draft->bytes.count += size;
}

/* A field's tag, and then its number or its length. */
static void insert_head(jf_draft *draft, size_t place, uint32_t number, pb_wire_type_t type,
                        uint64_t bits) {
    pb_byte_t head[16];
    pb_ostream_t stream = pb_ostream_from_buffer(head, sizeof head);
    pb_encode_tag(&stream, type, number);
    if (type == PB_WT_32BIT)
        pb_encode_fixed32(&stream, &(uint32_t){(uint32_t)bits});
    else
        pb_encode_varint(&stream, bits);
    insert(draft, place, head, stream.bytes_written);
}

void jf_put_integer(jf_draft *draft, uint32_t number, int64_t value) {
    insert_head(draft, draft->bytes.count, number, PB_WT_VARINT, (uint64_t)value);
}

void jf_put_real(jf_draft *draft, uint32_t number, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    insert_head(draft, draft->bytes.count, number, PB_WT_32BIT, bits);
}

void jf_put_bytes(jf_draft *draft, uint32_t number, const void *bytes, size_t size) {
    insert_head(draft, draft->bytes.count, number, PB_WT_STRING, size);
    insert(draft, draft->bytes.count, bytes, size);
}

void jf_put_text(jf_draft *draft, uint32_t number, const char *text) {
    jf_put_bytes(draft, number, text, strlen(text));
}

void jf_put_since(jf_draft *draft, uint32_t number, size_t start) {
    insert_head(draft, start, number, PB_WT_STRING, draft->bytes.count - start);
}
