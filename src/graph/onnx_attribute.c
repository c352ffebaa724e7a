/* The attributes of a node in an ONNX file. */
#include <string.h>

#include "graph/onnx_reader.h"

/* Of one node. They are looked up by a search from the first. */
enum { MOST_ATTRIBUTES = 1000 };

/* items is the address of the list's pointer. */
static jf_status read_list(jf_onnx_scope *scope, jf_message message, uint32_t number,
                           jf_wire_encoding encoding, size_t item_bytes, void *items,
                           size_t *count) {
    void *room;
    *count = jf_message_numbers(message, number, encoding, NULL, 0);
    JF_TRY(jf_onnx_allocate(scope, *count, item_bytes, &room));
    if (*count)
        jf_message_numbers(message, number, encoding, room, item_bytes);
    memcpy(items, &room, sizeof room);
    return JF_OK;
}

static jf_status read_texts(jf_onnx_scope *scope, jf_message message, jf_attribute *attribute) {
    const size_t count = attribute->text_count = jf_message_count(message, ATTRIBUTE_TEXTS);
    jf_string *texts;
    JF_TRY(jf_onnx_charge(scope->file, count ? message.rest.size : 0, 1));
    JF_TRY(jf_onnx_allocate(scope, count, sizeof *texts, &texts));
    jf_message_strings(message, ATTRIBUTE_TEXTS, texts, count);
    attribute->texts = texts;
    return jf_strings_keep(texts, count, &scope->graph->arena) ? JF_OK
                                                               : jf_fail_memory(scope->file->err);
}

// NOLINTBEGIN(misc-no-recursion): to JF_MOST_NESTING.
static jf_status read_value(jf_onnx_scope *scope, const jf_onnx_call *call, jf_message message,
                            jf_attribute *attribute) {
    const jf_field text = jf_message_get(message, ATTRIBUTE_TEXT);
    JF_TRY(jf_onnx_text(scope, text, &attribute->text));
    attribute->text_length = text.content.rest.size;
    attribute->kind = (jf_attribute_kind)(jf_message_get(message, ATTRIBUTE_KIND).bits & 0xff);
    attribute->integer = (int64_t)jf_message_get(message, ATTRIBUTE_INTEGER).bits;
    const uint32_t real_bits = (uint32_t)jf_message_get(message, ATTRIBUTE_REAL).bits;
    memcpy(&attribute->real, &real_bits, sizeof real_bits);
    JF_TRY(read_list(scope, message, ATTRIBUTE_INTEGERS, JF_WIRE_VARINT, sizeof(int64_t),
                     &attribute->integers, &attribute->integer_count));
    JF_TRY(read_list(scope, message, ATTRIBUTE_REALS, JF_WIRE_FIXED32, sizeof(float),
                     &attribute->reals, &attribute->real_count));
    JF_TRY(read_texts(scope, message, attribute));
    const jf_field tensor = jf_message_get(message, ATTRIBUTE_TENSOR),
                   graph = jf_message_get(message, ATTRIBUTE_GRAPH);
    if (graph.has_content)
        return jf_onnx_read_subgraph(scope, call, graph.content, &attribute->graph);
    return tensor.has_content ? jf_onnx_keep_tensor(scope, tensor.content, &attribute->tensor)
                              : JF_OK;
}

static bool find_named(jf_message list, uint32_t number, jf_bytes name, jf_message *found) {
    for (jf_field field; jf_message_next_of(&list, number, &field);) {
        const jf_bytes own = jf_message_get(field.content, ATTRIBUTE_NAME).content.rest;
        *found = field.content;
        if (own.size == name.size && memcmp(own.data, name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* In a function's body, an attribute may refer to one of the call. False if that is not given. */
static bool resolve(const jf_onnx_call **call, jf_message *attribute) {
    const jf_bytes name = jf_message_get(*attribute, ATTRIBUTE_REFERENCE).content.rest;
    const jf_onnx_call *own = *call;
    if (name.size == 0 || !own)
        return name.size == 0;
    *call = own->caller;
    return (find_named(own->node, NODE_ATTRIBUTE, name, attribute) && resolve(call, attribute)) ||
           find_named(own->function, FUNCTION_DEFAULT, name, attribute);
}

jf_status jf_onnx_read_attributes(jf_onnx_scope *scope, jf_message message, jf_node *node) {
    const size_t count = jf_message_count(message, NODE_ATTRIBUTE);
    if (count > MOST_ATTRIBUTES)
        return jf_fail(scope->file->err, JF_UNSUPPORTED, "it has more than %d attributes",
                       MOST_ATTRIBUTES);
    JF_TRY(jf_onnx_allocate(scope, count, sizeof *node->attributes, &node->attributes));
    for (jf_field field; jf_message_next_of(&message, NODE_ATTRIBUTE, &field);) {
        jf_message value = field.content;
        const jf_onnx_call *call = scope->call;
        if (!resolve(&call, &value))
            continue;
        jf_attribute *attribute = &node->attributes[node->attribute_count++];
        JF_TRY(
            jf_onnx_text(scope, jf_message_get(field.content, ATTRIBUTE_NAME), &attribute->name));
        JF_TRY(read_value(scope, call, value, attribute));
    }
    return JF_OK;
}
// NOLINTEND(misc-no-recursion)
