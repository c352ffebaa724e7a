#include "graph/onnx_reader.h"

#include <string.h>

/* A number of one byte in a file takes eight in a tensor, and a short name takes more. */
enum { FREE_MEBIBYTES = 256, BYTES_PER_FILE_BYTE = 16 };

void jf_onnx_allow(jf_onnx_file *file, size_t file_bytes) {
    file->allowed_bytes += file_bytes * BYTES_PER_FILE_BYTE;
}

jf_status jf_onnx_charge(jf_onnx_file *file, size_t count, size_t item_bytes) {
    file->taken_bytes += count * item_bytes;
    if (file->taken_bytes > file->allowed_bytes + ((size_t)FREE_MEBIBYTES << 20))
        return jf_fail(file->err, JF_UNSUPPORTED,
                       "the model expands to more than %d MiB plus %d times the size of its files",
                       FREE_MEBIBYTES, BYTES_PER_FILE_BYTE);
    return JF_OK;
}

jf_status jf_onnx_allocate(jf_onnx_scope *scope, size_t count, size_t item_bytes, void *pointer) {
    JF_TRY(jf_onnx_charge(scope->file, count, item_bytes));
    void *room = jf_arena_alloc(&scope->graph->arena, count, item_bytes);
    memcpy(pointer, &room, sizeof room);
    return room ? JF_OK : jf_fail_memory(scope->file->err);
}

jf_status jf_onnx_text(jf_onnx_scope *scope, jf_field field, const char **text) {
    const jf_bytes bytes = field.content.rest;
    JF_TRY(jf_onnx_charge(scope->file, bytes.size + sizeof(max_align_t), 1));
    *text = jf_arena_text(&scope->graph->arena, (const char *)bytes.data, bytes.size);
    return *text ? JF_OK : jf_fail_memory(scope->file->err);
}

jf_status jf_onnx_printf(jf_onnx_scope *scope, const char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *text = jf_arena_vprintf(&scope->graph->arena, format, arguments);
    va_end(arguments);
    return *text ? jf_onnx_charge(scope->file, strlen(*text), 1) : jf_fail_memory(scope->file->err);
}

jf_status jf_onnx_check_depth(const jf_onnx_scope *scope) {
    if (scope->depth == JF_MOST_NESTING)
        return jf_fail(scope->file->err, JF_UNSUPPORTED,
                       "functions and subgraphs nest more than %d deep", JF_MOST_NESTING);
    return JF_OK;
}

jf_status jf_onnx_within(const jf_onnx_scope *scope, jf_status status, const char *kind,
                         const char *name) {
    /* Deeper places would push the cause out of the message. */
    if (status != JF_OK && scope->depth < 3)
        jf_error_prefix(scope->file->err, "%s \"%.150s\"", kind, name);
    return status;
}

bool jf_onnx_is_standard_domain(jf_field domain) {
    return jf_field_is_text(domain, "") || jf_field_is_text(domain, "ai.onnx");
}

jf_status jf_onnx_qualified(jf_onnx_scope *scope, jf_field domain, jf_field name,
                            const char **type) {
    const char *domain_name;
    JF_TRY(jf_onnx_text(scope, name, type));
    if (jf_onnx_is_standard_domain(domain))
        return JF_OK;
    JF_TRY(jf_onnx_text(scope, domain, &domain_name));
    return jf_onnx_printf(scope, type, "%s.%s", domain_name, *type);
}
