#include "map/message.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

enum { FIELD_ALIGNMENT = 8 };

void *jf_put_room(jf_message *message, size_t size) {
    const size_t start = message->count, end = start + jf_round_up(size, FIELD_ALIGNMENT);
    if (message->out_of_memory || !jf_array_reserve(message, end + 1)) {
        message->out_of_memory = true;
        return NULL;
    }
    message->count = end;
    return message->items + start;
}

static void put_bytes(jf_message *message, const void *bytes, size_t size) {
    void *room = jf_put_room(message, size);
    if (room)
        memcpy(room, bytes, size);
}

void jf_put_number(jf_message *message, uint64_t number) {
    put_bytes(message, &number, sizeof number);
}

void jf_put_string(jf_message *message, jf_string string) {
    jf_put_number(message, string.length);
    put_bytes(message, string.bytes, string.length);
}

void jf_put_text(jf_message *message, const char *text) {
    jf_put_string(message, (jf_string){text, strlen(text)});
}

void jf_put_form(jf_message *message, const jf_tensor *tensor) {
    jf_put_number(message, tensor->type);
    jf_put_number(message, (uint64_t)tensor->shape.rank);
    put_bytes(message, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
}

bool jf_put_tensor_room(jf_message *message, jf_tensor *form) {
    jf_put_form(message, form);
    form->data = jf_put_room(message, jf_tensor_bytes(form));
    return form->data;
}

jf_packet jf_outcome_packet(int peer, jf_tag tag, const jf_error *outcome) {
    jf_message message = {0};
    jf_put_number(&message, outcome->status);
    jf_put_text(&message, outcome->message);
    return (jf_packet){peer, (int)tag, message.items, message.out_of_memory ? 0 : message.count};
}

jf_status jf_outcome_of(jf_packet packet, jf_error *err) {
    jf_cursor cursor = jf_cursor_of(packet);
    const jf_status status = (jf_status)jf_take_number(&cursor);
    const jf_string message = jf_take_string(&cursor);
    return cursor.is_damaged ? jf_fail_memory(err)
                             : jf_fail(err, status, "%.*s", (int)message.length, message.bytes);
}

static void *take_bytes(jf_cursor *cursor, size_t size) {
    cursor->is_damaged |= size > cursor->left || jf_round_up(size, FIELD_ALIGNMENT) > cursor->left;
    if (cursor->is_damaged)
        return NULL;
    char *start = cursor->next;
    cursor->next += jf_round_up(size, FIELD_ALIGNMENT);
    cursor->left -= jf_round_up(size, FIELD_ALIGNMENT);
    return start;
}

uint64_t jf_take_number(jf_cursor *cursor) {
    const uint64_t *number = take_bytes(cursor, sizeof *number);
    return number ? *number : 0;
}

jf_string jf_take_string(jf_cursor *cursor) {
    const size_t length = jf_take_number(cursor);
    const char *bytes = take_bytes(cursor, length);
    return bytes ? (jf_string){bytes, length} : (jf_string){"", 0};
}

jf_tensor jf_take_form(jf_cursor *cursor) {
    jf_tensor form = {.type = (jf_type)jf_take_number(cursor)};
    const uint64_t rank = jf_take_number(cursor);
    cursor->is_damaged |= rank > JF_MAX_RANK || !jf_type_bytes(form.type) || form.type == JF_STRING;
    const int64_t *dims = take_bytes(cursor, rank * sizeof *dims);
    cursor->is_damaged |= !dims || jf_shape_set(&form.shape, (int64_t)rank, dims, NULL) != JF_OK;
    return cursor->is_damaged ? (jf_tensor){0} : form;
}

jf_tensor jf_take_tensor(jf_cursor *cursor) {
    jf_tensor tensor = jf_take_form(cursor);
    tensor.data = take_bytes(cursor, jf_tensor_bytes(&tensor));
    return tensor;
}

jf_status jf_cursor_check(const jf_cursor *cursor, jf_error *err) {
    return cursor->is_damaged ? jf_fail(err, JF_BAD_FILE, "a chunk is damaged") : JF_OK;
}
