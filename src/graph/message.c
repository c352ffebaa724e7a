#include "graph/message.h"

#include <string.h>

#include <pb_decode.h>

static pb_istream_t open_stream(const jf_message *message) {
    return pb_istream_from_buffer(message->rest.data, message->rest.size);
}

/* Moves past what the stream has read. */
static bool advance(jf_message *message, const pb_istream_t *stream, bool valid) {
    message->reading->damaged |= !valid;
    message->rest.data += message->rest.size - stream->bytes_left;
    message->rest.size = stream->bytes_left;
    return valid;
}

static bool read_number(pb_istream_t *stream, jf_wire_encoding encoding, uint64_t *bits) {
    if (encoding == JF_WIRE_VARINT)
        return pb_decode_varint(stream, bits);
    if (encoding == JF_WIRE_FIXED64)
        return pb_decode_fixed64(stream, bits);
    uint32_t narrow = 0;
    const bool valid = pb_decode_fixed32(stream, &narrow);
    *bits = narrow;
    return valid;
}

static bool read_payload(jf_message *message, pb_istream_t *stream, pb_wire_type_t type,
                         jf_field *field) {
    uint64_t size;
    switch (type) {
    case PB_WT_VARINT:
        return read_number(stream, JF_WIRE_VARINT, &field->bits);
    case PB_WT_32BIT:
        return read_number(stream, JF_WIRE_FIXED32, &field->bits);
    case PB_WT_64BIT:
        return read_number(stream, JF_WIRE_FIXED64, &field->bits);
    case PB_WT_STRING:
        if (!pb_decode_varint(stream, &size) || size > stream->bytes_left)
            return false;
        field->has_content = true;
        field->content.rest.data += message->rest.size - stream->bytes_left;
        field->content.rest.size = size;
        return pb_read(stream, NULL, size);
    default:
        return false;
    }
}

static jf_field empty_field(const jf_message *message) {
    return (jf_field){.content = {{message->rest.data, 0}, message->reading}};
}

bool jf_message_next(jf_message *message, jf_field *field) {
    *field = empty_field(message);
    if (message->rest.size == 0 || message->reading->damaged || !message->reading->fields_left)
        return false;
    message->reading->fields_left--;
    pb_istream_t stream = open_stream(message);
    pb_wire_type_t type;
    bool at_end;
    const bool valid = pb_decode_tag(&stream, &type, &field->number, &at_end) && field->number &&
                       read_payload(message, &stream, type, field);
    return advance(message, &stream, valid);
}

bool jf_message_next_of(jf_message *message, uint32_t number, jf_field *field) {
    while (jf_message_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

jf_field jf_message_get(jf_message message, uint32_t number) {
    jf_field last = empty_field(&message);
    for (jf_field field; jf_message_next_of(&message, number, &field);)
        last = field;
    return last;
}

size_t jf_message_count(jf_message message, uint32_t number) {
    size_t count = 0;
    for (jf_field field; jf_message_next_of(&message, number, &field);)
        count++;
    return count;
}

static bool next_packed(jf_message *list, jf_wire_encoding encoding, uint64_t *bits) {
    pb_istream_t stream = open_stream(list);
    return list->rest.size && advance(list, &stream, read_number(&stream, encoding, bits));
}

size_t jf_message_numbers(jf_message message, uint32_t number, jf_wire_encoding encoding,
                          void *items, size_t item_bytes) {
    size_t count = 0;
    for (jf_field field; jf_message_next_of(&message, number, &field);) {
        bool single = !field.has_content;
        for (; single || next_packed(&field.content, encoding, &field.bits); single = false) {
            if (items)
                memcpy((char *)items + count * item_bytes, &field.bits, item_bytes);
            count++;
        }
    }
    return count;
}

bool jf_field_is_text(jf_field field, const char *text) {
    const jf_bytes bytes = field.content.rest;
    return bytes.size == strnlen(text, bytes.size + 1) && memcmp(bytes.data, text, bytes.size) == 0;
}

void jf_message_strings(jf_message message, uint32_t number, jf_string *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        jf_field field;
        const bool has_text =
            jf_message_next_of(&message, number, &field) && field.content.rest.size > 0;
        strings[i] =
            has_text ? (jf_string){(const char *)field.content.rest.data, field.content.rest.size}
                     : (jf_string){"", 0};
    }
}
