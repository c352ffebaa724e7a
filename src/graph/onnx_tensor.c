/* ONNX's TensorProto. */
#include <string.h>

#include "base/pages.h"
#include "base/size.h"
#include "graph/onnx_reader.h"

static jf_status allocate(jf_onnx_file *file, const jf_tensor *wanted, jf_tensor **tensor) {
    JF_TRY(
        jf_onnx_charge(file, sizeof **tensor + JF_CACHE_LINE_BYTES + jf_tensor_bytes(wanted), 1));
    return jf_tensor_allocate(wanted->type, &wanted->shape, tensor, file->err);
}

/* A mapped file is let go of as it is copied, so that a model is never in memory twice. */
static jf_status copy_raw(jf_onnx_file *file, jf_bytes raw, const jf_tensor *wanted,
                          jf_tensor **tensor) {
    if (raw.size != jf_tensor_bytes(wanted))
        return jf_fail(file->err, JF_BAD_FILE, "it has %zu bytes, but %s %s needs %zu", raw.size,
                       jf_type_name(wanted->type), jf_shape_format(&wanted->shape).text,
                       jf_tensor_bytes(wanted));
    JF_TRY(allocate(file, wanted, tensor));
    for (size_t done = 0, bytes; done < raw.size; done += bytes) {
        bytes = JF_MIN(raw.size - done, JF_HUGE_PAGE_BYTES);
        memcpy((char *)(*tensor)->data + done, raw.data + done, bytes);
        if (file->path)
            jf_pages_discard(raw.data + done, bytes);
    }
    return JF_OK;
}

static jf_status copy_list(jf_onnx_file *file, jf_message message, const jf_tensor *wanted,
                           jf_tensor **tensor) {
    const jf_type type = wanted->type;
    const uint32_t list = type == JF_FLOAT32                       ? TENSOR_FLOATS
                          : type == JF_FLOAT64                     ? TENSOR_DOUBLES
                          : type == JF_INT64                       ? TENSOR_INT64S
                          : type == JF_UINT32 || type == JF_UINT64 ? TENSOR_UINT64S
                                                                   : TENSOR_INT32S;
    const jf_wire_encoding encoding = type == JF_FLOAT32   ? JF_WIRE_FIXED32
                                      : type == JF_FLOAT64 ? JF_WIRE_FIXED64
                                                           : JF_WIRE_VARINT;
    const size_t count = jf_message_numbers(message, list, encoding, NULL, 0);
    if (count != jf_shape_count(&wanted->shape))
        return jf_fail(file->err, JF_BAD_FILE, "it has %zu elements, but its shape is %s", count,
                       jf_shape_format(&wanted->shape).text);
    JF_TRY(allocate(file, wanted, tensor));
    jf_message_numbers(message, list, encoding, (*tensor)->data, jf_type_bytes(type));
    return JF_OK;
}

static jf_status copy_strings(jf_onnx_file *file, jf_message message, const jf_tensor *wanted,
                              jf_tensor **tensor) {
    const size_t count = jf_message_count(message, TENSOR_STRINGS);
    if (count != jf_shape_count(&wanted->shape))
        return jf_fail(file->err, JF_BAD_FILE, "it has %zu strings, but its shape is %s", count,
                       jf_shape_format(&wanted->shape).text);
    JF_TRY(allocate(file, wanted, tensor));
    JF_TRY(jf_onnx_charge(file, message.rest.size, 1));
    jf_message_strings(message, TENSOR_STRINGS, (*tensor)->data, count);
    return jf_tensor_keep_strings(*tensor, file->err);
}

static jf_status copy_external(jf_onnx_file *file, jf_message message, const jf_tensor *wanted,
                               jf_tensor **tensor) {
    jf_bytes mapped = {0}, data = {.size = jf_tensor_bytes(wanted)};
    jf_status status = jf_onnx_map_external(file, message, &mapped, &data);
    if (status == JF_OK)
        status = copy_raw(file, data, wanted, tensor);
    jf_file_unmap(mapped);
    return status;
}

static jf_status read_tensor(jf_onnx_file *file, jf_message message, jf_tensor **tensor) {
    jf_tensor wanted = {0};
    JF_TRY(jf_type_from_onnx((int64_t)jf_message_get(message, TENSOR_TYPE).bits, &wanted.type,
                             file->err));
    int64_t dims[JF_MAX_RANK] = {0};
    const size_t rank = jf_message_numbers(message, TENSOR_DIMS, JF_WIRE_VARINT, NULL, 0);
    if (rank <= JF_MAX_RANK)
        jf_message_numbers(message, TENSOR_DIMS, JF_WIRE_VARINT, dims, sizeof *dims);
    JF_TRY(jf_shape_set(&wanted.shape, (int64_t)rank, dims, file->err));

    if (wanted.type == JF_STRING)
        return copy_strings(file, message, &wanted, tensor);
    if (jf_message_get(message, TENSOR_IS_EXTERNAL).bits)
        return copy_external(file, message, &wanted, tensor);
    const jf_field raw = jf_message_get(message, TENSOR_RAW);
    return raw.has_content ? copy_raw(file, raw.content.rest, &wanted, tensor)
                           : copy_list(file, message, &wanted, tensor);
}

jf_status jf_onnx_keep_tensor(jf_onnx_scope *scope, jf_message message, const jf_tensor **tensor) {
    if (!jf_array_push(&scope->graph->tensors, NULL))
        return jf_fail_memory(scope->file->err);
    jf_tensor **owner = &scope->graph->tensors.items[scope->graph->tensors.count - 1];
    JF_TRY(read_tensor(scope->file, message, owner));
    *tensor = *owner;
    return JF_OK;
}
