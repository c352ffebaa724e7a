/* The data of a tensor in a file beside its model. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx_reader.h"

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
 * Hugging Face's the model is a link too, so the files right beside its target also count. */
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
    const bool beside_target = folder_length(resolved) == folder_length(model) &&
                               strncmp(resolved, model, (size_t)folder_length(model)) == 0;
    if (!in_folder && !beside_target)
        return jf_fail(err, JF_BAD_FILE,
                       "its external data, \"%s\", is a link that leaves the model's folder",
                       location);
    return JF_OK;
}

jf_status jf_onnx_map_external(jf_onnx_file *file, jf_message tensor, jf_bytes *mapped,
                               jf_bytes *data) {
    jf_error *err = file->err;
    if (!file->path)
        return jf_fail(err, JF_UNSUPPORTED, "external data is not supported for a model in memory");
    char location[PATH_MAX], path[PATH_MAX];
    size_t offset = 0;
    JF_TRY(external_text(tensor, "location", location, err));
    JF_TRY(external_size(tensor, "offset", &offset, err));
    JF_TRY(external_size(tensor, "length", &data->size, err));
    JF_TRY(resolve_location(file->path, location, path, err));
    JF_TRY(jf_file_map(path, mapped, err));
    const size_t known_files = file->root->sources.count;
    JF_TRY(jf_sources_add(&file->root->sources, path, err));
    if (file->root->sources.count > known_files)
        jf_onnx_allow(file, mapped->size);
    if (offset > mapped->size || data->size > mapped->size - offset)
        return jf_fail(err, JF_BAD_FILE, "%s is cut off: it has %zu bytes, but needs %zu at %zu",
                       location, mapped->size, data->size, offset);
    data->data = mapped->data + offset;
    return JF_OK;
}
