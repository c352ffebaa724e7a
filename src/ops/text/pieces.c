#include "ops/text/pieces.h"

#include <string.h>

jf_status jf_string_input(const jf_call *call, size_t index, const jf_string **strings,
                          size_t *count, jf_error *err) {
    const jf_tensor *input = call->inputs[index];
    *strings = input->data;
    *count = jf_shape_count(&input->shape);
    return input->type == JF_STRING ? JF_OK
                                    : jf_fail(err, JF_BAD_MODEL, "its input %zu is %s, not string",
                                              index, jf_type_name(input->type));
}

jf_string jf_string_attribute(const jf_node *node, const char *name) {
    const jf_attribute *attribute = jf_node_attribute(node, name);
    return attribute && attribute->text ? (jf_string){attribute->text, attribute->text_length}
                                        : (jf_string){"", 0};
}

jf_status jf_pieces_to_tensor(const jf_pieces *pieces, size_t columns, jf_tensor **tensor,
                              jf_error *err) {
    const jf_shape shape = {columns ? 2 : 1,
                            {(int64_t)(pieces->count / JF_MAX(columns, 1)), (int64_t)columns}};
    JF_TRY(jf_tensor_allocate(JF_STRING, &shape, tensor, err));
    if (pieces->count > 0)
        memcpy((*tensor)->data, pieces->items, jf_tensor_bytes(*tensor));
    return jf_tensor_keep_strings(*tensor, err);
}

static bool split_at_spaces(const char *at, const char *end, size_t most_cuts, jf_pieces *pieces) {
    for (size_t cuts = 0;; cuts++) {
        while (at < end && jf_is_space(*at))
            at++;
        if (at == end)
            return true;
        const char *start = at;
        while (at < end && (cuts == most_cuts || !jf_is_space(*at)))
            at++;
        if (!jf_array_push(pieces, (jf_string){start, (size_t)(at - start)}))
            return false;
    }
}

bool jf_split(jf_string text, jf_string delimiter, size_t most_cuts, jf_pieces *pieces) {
    const char *at = text.bytes, *end = at + text.length;
    if (delimiter.length == 0)
        return split_at_spaces(at, end, most_cuts, pieces);
    for (size_t cuts = 0;; cuts++) {
        const char *cut = cuts < most_cuts
                              ? memmem(at, (size_t)(end - at), delimiter.bytes, delimiter.length)
                              : NULL;
        if (!jf_array_push(pieces, (jf_string){at, (size_t)((cut ? cut : end) - at)}))
            return false;
        if (!cut)
            return true;
        at = cut + delimiter.length;
    }
}

bool jf_buffer_append(jf_text_buffer *buffer, const void *bytes, size_t length) {
    if (!jf_array_reserve(buffer, buffer->count + length + 1))
        return false;
    memcpy(buffer->items + buffer->count, bytes, length);
    buffer->count += length;
    return true;
}
