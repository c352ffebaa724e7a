/* The attributes of a node in an ONNX file. */
#include <string.h>

#include "graph/onnx_reader.h"

/* Field numbers from onnx.proto. */
enum { NODE_ATTRIBUTE = 5, FUNCTION_DEFAULT = 11 };
enum {
    NAME = 1,
    REAL,
    INTEGER,
    TEXT,
    TENSOR,
    GRAPH,
    REALS,
    INTEGERS,
    TEXTS,
    KIND = 20,
    REFERENCE = 21
};

/* NULL with no memory. */
static void *read_list(jf_onnx_scope *scope, jf_message message, uint32_t number,
                       jf_wire_encoding encoding, size_t item_bytes, size_t *count) {
    *count = jf_message_numbers(message, number, encoding, NULL, 0);
    void *items = jf_arena_alloc(&scope->graph->arena, *count, item_bytes);
    jf_message_numbers(message, number, encoding, items, item_bytes);
    return items;
}

static const jf_string *read_texts(jf_onnx_scope *scope, jf_message message, size_t *count) {
    *count = jf_message_count(message, TEXTS);
    jf_string *texts = jf_arena_alloc(&scope->graph->arena, *count, sizeof *texts);
    if (texts)
        jf_message_strings(message, TEXTS, texts, *count);
    return texts && jf_strings_keep(texts, *count, &scope->graph->arena) ? texts : NULL;
}

// NOLINTBEGIN(misc-no-recursion): to JF_MOST_NESTING.
static jf_status read_value(jf_onnx_scope *scope, const jf_onnx_call *call, jf_message message,
                            jf_attribute *attribute) {
    const jf_field text = jf_message_get(message, TEXT);
    JF_TRY(jf_onnx_text(scope, text, &attribute->text));
    attribute->text_length = text.content.rest.size;
    attribute->kind = (jf_attribute_kind)(jf_message_get(message, KIND).bits & 0xff);
    attribute->integer = (int64_t)jf_message_get(message, INTEGER).bits;
    const uint32_t real_bits = (uint32_t)jf_message_get(message, REAL).bits;
    memcpy(&attribute->real, &real_bits, sizeof real_bits);
    attribute->integers = read_list(scope, message, INTEGERS, JF_WIRE_VARINT, sizeof(int64_t),
                                    &attribute->integer_count);
    attribute->reals =
        read_list(scope, message, REALS, JF_WIRE_FIXED32, sizeof(float), &attribute->real_count);
    attribute->texts = read_texts(scope, message, &attribute->text_count);
    if (!attribute->integers || !attribute->reals || !attribute->texts)
        return jf_fail_memory(scope->file->err);
    const jf_field tensor = jf_message_get(message, TENSOR), graph = jf_message_get(message, GRAPH);
    if (graph.has_content)
        return jf_onnx_read_subgraph(scope, call, graph.content, &attribute->graph);
    return tensor.has_content ? jf_onnx_keep_tensor(scope, tensor.content, &attribute->tensor)
                              : JF_OK;
}

static bool find_named(jf_message list, uint32_t number, jf_bytes name, jf_message *found) {
    for (jf_field field; jf_message_next_of(&list, number, &field);) {
        const jf_bytes own = jf_message_get(field.content, NAME).content.rest;
        *found = field.content;
        if (own.size == name.size && memcmp(own.data, name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* In a function's body, an attribute may refer to one of the call. False if that is not given. */
static bool resolve(const jf_onnx_call **call, jf_message *attribute) {
    const jf_bytes name = jf_message_get(*attribute, REFERENCE).content.rest;
    const jf_onnx_call *own = *call;
    if (name.size == 0 || !own)
        return name.size == 0;
    *call = own->caller;
    return (find_named(own->node, NODE_ATTRIBUTE, name, attribute) && resolve(call, attribute)) ||
           find_named(own->function, FUNCTION_DEFAULT, name, attribute);
}

jf_status jf_onnx_read_attributes(jf_onnx_scope *scope, jf_message message, jf_node *node) {
    if (!JF_ARENA_FILL(&scope->graph->arena, node->attributes,
                       jf_message_count(message, NODE_ATTRIBUTE)))
        return jf_fail_memory(scope->file->err);
    for (jf_field field; jf_message_next_of(&message, NODE_ATTRIBUTE, &field);) {
        jf_message value = field.content;
        const jf_onnx_call *call = scope->call;
        if (!resolve(&call, &value))
            continue;
        jf_attribute *attribute = &node->attributes[node->attribute_count++];
        JF_TRY(jf_onnx_text(scope, jf_message_get(field.content, NAME), &attribute->name));
        JF_TRY(read_value(scope, call, value, attribute));
    }
    return JF_OK;
}
// NOLINTEND(misc-no-recursion)
