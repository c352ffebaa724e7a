/* Protobuf messages as lists of numbered fields, read in place. */
#ifndef JF_GRAPH_MESSAGE_H
#define JF_GRAPH_MESSAGE_H

#include <stdbool.h>

#include "graph/file.h"
#include "jouleflow/tensor.h"

/* What the messages of one file share. Once a part is found damaged, or no fields are left, every
 * message reads as empty, so a reader checks for those only when it is done. */
typedef struct {
    bool damaged;
    size_t fields_left; /* A field counts each time that it is looked at. */
} jf_reading;

typedef struct {
    jf_bytes rest;
    jf_reading *reading;
} jf_message;

typedef struct {
    uint32_t number;
    uint64_t bits;      /* A number, or the bits of a float. Otherwise 0. */
    bool has_content;   /* Whether it is a text, a message or a packed list. */
    jf_message content; /* Otherwise empty. */
} jf_field;

/* Takes the next field. False at the end. */
bool jf_message_next(jf_message *message, jf_field *field);

/* Takes the next field that has this number. */
bool jf_message_next_of(jf_message *message, uint32_t number, jf_field *field);

/* The last field with this number. If there is none, an empty field whose number is 0. */
jf_field jf_message_get(jf_message message, uint32_t number);

size_t jf_message_count(jf_message message, uint32_t number);

typedef enum { JF_WIRE_VARINT, JF_WIRE_FIXED32, JF_WIRE_FIXED64 } jf_wire_encoding;

/* Counts the numbers of a repeated field, packed or not. Unless items is NULL, also stores the
 * lowest item_bytes of each there. */
size_t jf_message_numbers(jf_message message, uint32_t number, jf_wire_encoding encoding,
                          void *items, size_t item_bytes);

/* Points count strings at the texts of a repeated field, in place. */
void jf_message_strings(jf_message message, uint32_t number, jf_string *strings, size_t count);

bool jf_field_is_text(jf_field field, const char *text);

#endif
