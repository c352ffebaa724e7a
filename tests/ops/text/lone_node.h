/* Running one text operator with no session around it. */
#ifndef JF_TESTS_LONE_NODE_H
#define JF_TESTS_LONE_NODE_H

#include <string.h>

#include "ops/op.h"

typedef struct {
    jf_tensor *items[JF_MIN_STEP_SLOTS];
} node_outputs;

static inline jf_string string_of(const char *text) {
    return (jf_string){text, strlen(text)};
}

static inline jf_attribute text_attribute(const char *name, const char *text) {
    return (jf_attribute){name, JF_ATTRIBUTE_TEXT, .text = text, .text_length = strlen(text)};
}

static inline jf_attribute integer_attribute(const char *name, int64_t value) {
    return (jf_attribute){name, JF_ATTRIBUTE_INTEGER, .integer = value};
}

/* The attributes end with a nameless one. Each input is the list of texts. Free the outputs even
 * after a failure. */
static inline jf_status run_lone_node(const char *type, jf_attribute *attributes,
                                      const jf_string *texts, size_t count, node_outputs *outputs,
                                      jf_error *err) {
    jf_node node = {type, type, .attributes = attributes};
    while (attributes[node.attribute_count].name)
        node.attribute_count++;
    const jf_tensor list = {JF_STRING, {1, {(int64_t)count}}, .data = (void *)texts};
    const jf_op *op = jf_op_find(type);
    jf_call call = {op,
                    &node,
                    JF_BUILT_OPSET,
                    &(jf_context){.threads = 1},
                    .inputs = (const jf_tensor *[]){&list, &list},
                    .input_count = op->min_inputs,
                    .outputs = outputs->items,
                    .output_count = 1 + op->extra_outputs};
    *outputs = (node_outputs){0};
    jf_status status = op->open ? op->open(&node, call.opset, &call.state, err) : JF_OK;
    if (status == JF_OK)
        status = op->evaluate(&call, err);
    if (call.state)
        op->close(call.state);
    return status;
}

static inline void free_outputs(node_outputs *outputs) {
    for (size_t i = 0; i < JF_COUNT_OF(outputs->items); i++)
        jf_tensor_free(outputs->items[i]);
}

#endif
