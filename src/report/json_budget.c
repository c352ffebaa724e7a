#include "report/json_budget.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { KEPT_DIGITS = 7, MOST_TEXT_BYTES = 2000 };

static int count_bytes(const char *text, size_t length, void *total) {
    for (size_t i = 0; i < length; i++)
        *(size_t *)total += text[i] == '<' ? sizeof "\\u003c" - 1 : 1;
    return 0;
}

size_t jf_json_bytes(const json_t *value) {
    size_t total = 0;
    json_dump_callback(value, count_bytes, &total, JF_JSON_SMALL);
    return total;
}

static double rounded(double value, int digits) {
    const double scale = pow(10, digits - 1 - floor(log10(fabs(value))));
    return isnormal(scale) && isfinite(round(value * scale) / scale) ? round(value * scale) / scale
                                                                     : value;
}

json_t *jf_json_rounded(double value, int digits) {
    return jf_json_amount(rounded(value, digits));
}

static bool cut_text(json_t *text) {
    const char *bytes = json_string_value(text);
    int length = MOST_TEXT_BYTES;
    while ((bytes[length] & 0xc0) == 0x80) /* It continues a character. */
        length--;
    json_t *cut = json_sprintf("%.*s…", length, bytes);
    const bool ok = cut && json_string_set(text, json_string_value(cut)) == 0;
    json_decref(cut);
    return ok;
}

static bool shorten(json_t *value) {
    if (json_is_real(value))
        return json_real_set(value, rounded(json_real_value(value), KEPT_DIGITS)) == 0;
    if (json_is_string(value))
        return json_string_length(value) <= MOST_TEXT_BYTES || cut_text(value);
    bool ok = true;
    for (size_t i = 0; i < json_array_size(value); i++)
        ok &= shorten(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        ok &= shorten(json_object_iter_value(at));
    return ok;
}

json_t *jf_json_shortened(json_t *value) {
    return jf_json_if(shorten(value), value);
}

size_t jf_json_trim(json_t *list, size_t most_bytes) {
    const size_t count = json_array_size(list) + json_object_size(list);
    size_t bytes = 0, kept = 0;
    while (kept < json_array_size(list) &&
           (bytes += jf_json_bytes(json_array_get(list, kept)) + 1) <= most_bytes)
        kept++;
    while (json_array_size(list) > kept)
        json_array_remove(list, json_array_size(list) - 1);
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe(list, next, key, member) {
        count_bytes(key, strlen(key), &bytes);
        if ((bytes += jf_json_bytes(member) + sizeof "\"\":") > most_bytes)
            json_object_del(list, key);
    }
    return count;
}

size_t jf_json_fewer(size_t count, size_t bytes, size_t most_bytes) {
    return (size_t)(0.97 * (double)count * (double)most_bytes / (double)bytes);
}

bool jf_json_warn(json_t *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *text = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_array_append_new(warnings, text) == 0;
}
