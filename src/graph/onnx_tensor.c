#include "graph/onnx_tensor.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/pages.h"
#include "base/size.h"

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_STRINGS = 6,
    TENSOR_INT64S = 7,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_IS_EXTERNAL = 14,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,
};

/* A mapped file is let go of as it is copied, so that a model is never in memory twice. */
static jf_status copy_raw(jf_bytes raw, bool is_mapped, const jf_tensor *wanted, jf_tensor **tensor,
                          jf_error *err) {
    if (raw.size != jf_tensor_bytes(wanted))
        return jf_fail(err, JF_BAD_FILE, "it has %zu bytes, but %s %s needs %zu", raw.size,
                       jf_type_name(wanted->type), jf_shape_format(&wanted->shape).text,
                       jf_tensor_bytes(wanted));
    JF_TRY(jf_tensor_allocate(wanted->type, &wanted->shape, tensor, err));
    for (size_t done = 0, bytes; done < raw.size; done += bytes) {
        bytes = JF_MIN(raw.size - done, JF_HUGE_PAGE_BYTES);
        memcpy((char *)(*tensor)->data + done, raw.data + done, bytes);
        if (is_mapped)
            jf_pages_discard(raw.data + done, bytes);
    }
    return JF_OK;
}

static jf_status copy_list(jf_message message, const jf_tensor *wanted, jf_tensor **tensor,
                           jf_error *err) {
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
        return jf_fail(err, JF_BAD_FILE, "it has %zu elements, but its shape is %s", count,
                       jf_shape_format(&wanted->shape).text);
    JF_TRY(jf_tensor_allocate(type, &wanted->shape, tensor, err));
    jf_message_numbers(message, list, encoding, (*tensor)->data, jf_type_bytes(type));
    return JF_OK;
}

static jf_status copy_strings(jf_message message, const jf_tensor *wanted, jf_tensor **tensor,
                              jf_error *err) {
    const size_t count = jf_message_count(message, TENSOR_STRINGS);
    if (count != jf_shape_count(&wanted->shape))
        return jf_fail(err, JF_BAD_FILE, "it has %zu strings, but its shape is %s", count,
                       jf_shape_format(&wanted->shape).text);
    JF_TRY(jf_tensor_allocate(JF_STRING, &wanted->shape, tensor, err));
    jf_message_strings(message, TENSOR_STRINGS, (*tensor)->data, count);
    return jf_tensor_keep_strings(*tensor, err);
}

/* The value for a key of the external data. It is empty if the key is absent. */
static jf_status external_text(jf_message message, const char *key, char text[PATH_MAX],
                               jf_error *err) {
    text[0] = '\0';
    for (jf_field entry; jf_message_next_of(&message, TENSOR_EXTERNAL, &entry);) {
        if (!jf_field_is_text(jf_message_get(entry.content, ENTRY_KEY), key))
            continue;
        const jf_bytes value = jf_message_get(entry.content, ENTRY_VALUE).content.rest;
        if (value.size >= PATH_MAX)
            return jf_fail(err, JF_BAD_FILE, "the %s of its external data is too long", key);
        snprintf(text, PATH_MAX, "%.*s", (int)value.size, (const char *)value.data);
    }
    return JF_OK;
}

/* Leaves the size alone if the key is absent. */
static jf_status external_size(jf_message message, const char *key, size_t *size, jf_error *err) {
    char text[PATH_MAX];
    JF_TRY(external_text(message, key, text, err));
    if (text[strspn(text, "0123456789")])
        return jf_fail(err, JF_BAD_FILE, "the %s of its external data is \"%s\", not a size", key,
                       text);
    if (text[0])
        *size = strtoull(text, NULL, 10);
    return JF_OK;
}

/* The length of the folder in a path, with its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static bool stays_below(const char *location) {
    for (const char *part = location; *part; part += strspn(part, "/")) {
        const size_t length = strcspn(part, "/");
        if (length == 0 || (length == 2 && part[0] == '.' && part[1] == '.'))
            return false;
        part += length;
    }
    return *location;
}

/* A model may not read files outside its folder, even through a link. But in a cache such as
 * Hugging Face's the model is a link too, so the folder that it really is in also counts. */
static jf_status resolve_location(const char *model_path, const char *location,
                                  char resolved[PATH_MAX], jf_error *err) {
    if (!stays_below(location))
        return jf_fail(err, JF_BAD_FILE,
                       "its external data, \"%s\", is not a path below the model's folder",
                       location);
    const int folder_bytes = folder_length(model_path);
    char path[2 * PATH_MAX], folder[PATH_MAX], model[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", folder_bytes, model_path);
    if (!realpath(path, folder) || !realpath(model_path, model))
        return jf_fail_errno(err, "cannot find the folder of %s", model_path);
    snprintf(path, sizeof path, "%.*s%s", folder_bytes, model_path, location);
    if (!realpath(path, resolved))
        return jf_fail_errno(err, "cannot open its external data, %s", path);

    const size_t length = strlen(folder);
    const bool in_folder =
        strncmp(resolved, folder, length) == 0 && (length == 1 || resolved[length] == '/');
    if (!in_folder && strncmp(resolved, model, (size_t)folder_length(model)) != 0)
        return jf_fail(err, JF_BAD_FILE,
                       "its external data, \"%s\", is a link that leaves the model's folder",
                       location);
    return JF_OK;
}

static jf_status copy_external(jf_message message, const char *model_path, jf_source_list *sources,
                               const jf_tensor *wanted, jf_tensor **tensor, jf_error *err) {
    if (!model_path)
        return jf_fail(err, JF_UNSUPPORTED, "external data is not supported for a model in memory");
    char location[PATH_MAX], path[PATH_MAX];
    size_t offset = 0, length = jf_tensor_bytes(wanted);
    JF_TRY(external_text(message, "location", location, err));
    JF_TRY(external_size(message, "offset", &offset, err));
    JF_TRY(external_size(message, "length", &length, err));
    JF_TRY(resolve_location(model_path, location, path, err));
    JF_TRY(jf_sources_add(sources, path, err));
    jf_bytes file;
    JF_TRY(jf_file_map(path, &file, err));
    const jf_status status =
        offset > file.size || length > file.size - offset
            ? jf_fail(err, JF_BAD_FILE, "%s is cut off: it has %zu bytes, but needs %zu at %zu",
                      location, file.size, length, offset)
            : copy_raw((jf_bytes){file.data + offset, length}, true, wanted, tensor, err);
    jf_file_unmap(file);
    return status;
}

jf_status jf_onnx_read_tensor(jf_message message, const char *model_path, jf_source_list *sources,
                              jf_tensor **tensor, jf_error *err) {
    jf_tensor wanted = {0};
    JF_TRY(
        jf_type_from_onnx((int64_t)jf_message_get(message, TENSOR_TYPE).bits, &wanted.type, err));
    int64_t dims[JF_MAX_RANK] = {0};
    const size_t rank = jf_message_numbers(message, TENSOR_DIMS, JF_WIRE_VARINT, NULL, 0);
    if (rank <= JF_MAX_RANK)
        jf_message_numbers(message, TENSOR_DIMS, JF_WIRE_VARINT, dims, sizeof *dims);
    JF_TRY(jf_shape_set(&wanted.shape, (int64_t)rank, dims, err));

    if (wanted.type == JF_STRING)
        return copy_strings(message, &wanted, tensor, err);
    if (jf_message_get(message, TENSOR_IS_EXTERNAL).bits)
        return copy_external(message, model_path, sources, &wanted, tensor, err);
    const jf_field raw = jf_message_get(message, TENSOR_RAW);
    if (raw.has_content)
        return copy_raw(raw.content.rest, model_path, &wanted, tensor, err);
    return copy_list(message, &wanted, tensor, err);
}
