/* Building JSON. Each function gives NULL with no memory, and takes a NULL in its stride. */
#ifndef JF_REPORT_JSON_VALUES_H
#define JF_REPORT_JSON_VALUES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum { JF_JSON_SCHEMA = 1 };

/* A figure that is not known is null. */
json_t *jf_json_figure(double value);

/* A struct's field as a key and such a figure, for an "so" in json_pack. */
#define JF_FIELD(record, name) #name, jf_json_figure((record)->name)

/* Whole numbers stay integers, for readers that count with them. */
json_t *jf_json_amount(double value);

/* Takes both objects, and gives the first with the second's keys. */
json_t *jf_json_joined(json_t *first, json_t *second);

/* Takes the value, and gives it back only if all went well. */
json_t *jf_json_if(bool ok, json_t *value);

json_t *jf_json_list(const void *items, size_t count, size_t item_bytes,
                     json_t *(*item_json)(const void *item));

/* For a JF_ARRAY. */
#define JF_JSON_LIST(array, item_json)                                                             \
    jf_json_list((array).items, (array).count, sizeof(__typeof__(*(array).items)), (item_json))

/* For an array of texts. */
json_t *jf_json_text_item(const void *item);

/* Takes the value. False with no memory. */
bool jf_json_write(json_t *root, FILE *out);

#endif
