/* The elements of string tensors. */
#include <string.h>

#include "base/error.h"
#include "graph/tensor.h"

bool jf_strings_keep(jf_string *strings, size_t count, jf_arena *arena) {
    size_t total_bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(total_bytes, strings[i].length, &total_bytes))
            return false;
    char *room = jf_arena_alloc(arena, total_bytes, 1);
    for (size_t i = 0; room && i < count; i++) {
        if (strings[i].length > 0)
            memcpy(room, strings[i].bytes, strings[i].length);
        strings[i].bytes = room;
        room += strings[i].length;
    }
    return room;
}

jf_status jf_tensor_keep_strings(jf_tensor *tensor, jf_error *err) {
    return tensor->type != JF_STRING ||
                   jf_strings_keep(tensor->data, jf_shape_count(&tensor->shape), &tensor->texts)
               ? JF_OK
               : jf_fail_memory(err);
}

jf_status jf_tensor_set_string(jf_tensor *tensor, size_t index, const char *bytes, size_t length,
                               jf_error *err) {
    if (tensor->type != JF_STRING || index >= jf_shape_count(&tensor->shape))
        return jf_fail(err, JF_BAD_ARGUMENT, "a %s tensor of shape %s has no string %zu",
                       jf_type_name(tensor->type), jf_shape_format(&tensor->shape).text, index);
    jf_string string = {bytes, length};
    if (!jf_strings_keep(&string, 1, &tensor->texts))
        return jf_fail_memory(err);
    ((jf_string *)tensor->data)[index] = string;
    return JF_OK;
}

bool jf_elements_equal(jf_type type, const void *a, const void *b, size_t count) {
    if (type != JF_STRING)
        return memcmp(a, b, count * jf_type_bytes(type)) == 0;
    const jf_string *left = a, *right = b;
    for (size_t i = 0; i < count; i++)
        if (left[i].length != right[i].length ||
            memcmp(left[i].bytes, right[i].bytes, left[i].length) != 0)
            return false;
    return true;
}
