#include "map/message.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

enum { FIELD_ALIGNMENT = 8 };

void *jf_parcel_room(jf_parcel *parcel, size_t size) {
    const size_t start = parcel->count, end = start + jf_round_up(size, FIELD_ALIGNMENT);
    if (parcel->out_of_memory || !jf_array_reserve(parcel, end + 1)) {
        parcel->out_of_memory = true;
        return NULL;
    }
    parcel->count = end;
    return parcel->items + start;
}

static void put_bytes(jf_parcel *parcel, const void *bytes, size_t size) {
    void *room = jf_parcel_room(parcel, size);
    if (room)
        memcpy(room, bytes, size);
}

void jf_parcel_number(jf_parcel *parcel, uint64_t number) {
    put_bytes(parcel, &number, sizeof number);
}

void jf_parcel_string(jf_parcel *parcel, jf_string string) {
    jf_parcel_number(parcel, string.length);
    put_bytes(parcel, string.bytes, string.length);
}

void jf_parcel_text(jf_parcel *parcel, const char *text) {
    jf_parcel_string(parcel, (jf_string){text, strlen(text)});
}

void jf_parcel_form(jf_parcel *parcel, const jf_tensor *tensor) {
    jf_parcel_number(parcel, tensor->type);
    jf_parcel_number(parcel, (uint64_t)tensor->shape.rank);
    put_bytes(parcel, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
}

bool jf_parcel_tensor_room(jf_parcel *parcel, jf_tensor *form) {
    jf_parcel_form(parcel, form);
    form->data = jf_parcel_room(parcel, jf_tensor_bytes(form));
    return form->data;
}

jf_packet jf_outcome_packet(int peer, jf_tag tag, const jf_error *outcome) {
    jf_parcel parcel = {0};
    jf_parcel_number(&parcel, outcome->status);
    jf_parcel_text(&parcel, outcome->message);
    return (jf_packet){peer, (int)tag, parcel.items, parcel.out_of_memory ? 0 : parcel.count};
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
