#include "report/json_values.h"

#include <math.h>

json_t *jf_json_figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *jf_json_amount(double value) {
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value)
                                                         : jf_json_figure(value);
}

json_t *jf_json_joined(json_t *first, json_t *second) {
    if (json_object_update(first, second) != 0) {
        json_decref(first);
        first = NULL;
    }
    json_decref(second);
    return first;
}

json_t *jf_json_if(bool ok, json_t *value) {
    if (!ok)
        json_decref(value);
    return ok ? value : NULL;
}

json_t *jf_json_list(const void *items, size_t count, size_t item_bytes,
                     json_t *(*item_json)(const void *item)) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(list, item_json((const char *)items + i * item_bytes)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *jf_json_text_item(const void *item) {
    return json_string(*(const char *const *)item);
}

bool jf_json_write(json_t *root, FILE *out) {
    const bool ok = root && json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0;
    json_decref(root);
    fputc('\n', out);
    return ok;
}
