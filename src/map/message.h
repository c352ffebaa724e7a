/* The bytes that pass between ranks, and into a checkpoint. Each field starts at a multiple of 8.
 */
#ifndef JF_MAP_MESSAGE_H
#define JF_MAP_MESSAGE_H

#include "base/array.h"
#include "graph/tensor.h"
#include "mpi/plugin.h"

/* What a packet holds. The first three go from rank 0, and the rest to it. */
typedef enum {
    JF_TAG_START,   /* Nothing. */
    JF_TAG_CHUNK,   /* A range's first unit and count, then the work's request. */
    JF_TAG_STOP,    /* The job's status and message. */
    JF_TAG_READY,   /* The rank's threads and identity. */
    JF_TAG_RESULT,  /* The range, the request's size, its nanoseconds, then the work's result. */
    JF_TAG_FAILED,  /* A status and a message. */
    JF_TAG_STOPPED, /* The energy of the rank's node, if it reads it. Always its last packet. */
} jf_tag;

/* A zeroed one is empty, and free(items) releases it. A failure lasts, so check only at the end. */
typedef struct {
    char *items;
    size_t count, capacity;
    bool out_of_memory;
} jf_parcel;

/* Room that lasts until the next field, or NULL. */
void *jf_parcel_room(jf_parcel *parcel, size_t size);
void jf_parcel_number(jf_parcel *parcel, uint64_t number);
void jf_parcel_string(jf_parcel *parcel, jf_string string);
void jf_parcel_text(jf_parcel *parcel, const char *text);
void jf_parcel_form(jf_parcel *parcel, const jf_tensor *tensor);

/* Puts a form, and points its data at room for its elements. False with no memory. */
bool jf_parcel_tensor_room(jf_parcel *parcel, jf_tensor *form);

/* A packet of a status and a message. With no memory it is empty, which is read as saying so. */
jf_packet jf_outcome_packet(int peer, jf_tag tag, const jf_error *outcome);
jf_status jf_outcome_of(jf_packet packet, jf_error *err);

/* Reading past the end gives zeros, and is remembered. What is taken points into the bytes. */
typedef struct {
    char *next;
    size_t left;
    bool is_damaged;
} jf_cursor;

static inline jf_cursor jf_cursor_of(jf_packet packet) {
    return (jf_cursor){packet.bytes, packet.size, false};
}

uint64_t jf_take_number(jf_cursor *cursor);
jf_string jf_take_string(jf_cursor *cursor);
jf_tensor jf_take_form(jf_cursor *cursor);
jf_tensor jf_take_tensor(jf_cursor *cursor);
jf_status jf_cursor_check(const jf_cursor *cursor, jf_error *err);

#endif
