#include "graph/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/error.h"
#include "base/size.h"

static const char MAGIC[] = "\x93NUMPY";
enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    NEWEST_VERSION = 3,
    HEADER_ALIGNMENT = 64,
    MOST_HEADER_BYTES = JF_NPY_READ_BYTES - 12
};

/* Where the value of a quoted key starts, or an empty text. */
static const char *find_value(const char *dictionary, const char *quoted_key) {
    const char *key = strstr(dictionary, quoted_key);
    if (!key)
        return "";
    key += strlen(quoted_key);
    return key + strspn(key, ": ");
}

static jf_status parse_type(const char *text, jf_npy_header *header, jf_error *err) {
    for (jf_type type = JF_FLOAT32; type < JF_BFLOAT16; type++) {
        const char code[] = {jf_type_kind(type), (char)('0' + jf_type_bytes(type)), '\'', '\0'};
        if (code[0] && type != JF_STRING && text[0] == '\'' && text[1] &&
            strncmp(text + 2, code, 3) == 0) {
            header->type = type;
            header->big_endian = text[1] == '>';
            return JF_OK;
        }
    }
    return jf_fail(err, JF_UNSUPPORTED, "its dtype, %.*s, is not bool, an integer or a float",
                   (int)JF_MIN(strcspn(text, ","), 32), text);
}

static jf_status parse_header(const char *dictionary, jf_npy_header *header, jf_error *err) {
    const char *order = find_value(dictionary, "'fortran_order'");
    const char *at = find_value(dictionary, "'shape'");
    if (*at != '(' || (*order != 'T' && *order != 'F'))
        return jf_fail(err, JF_BAD_FILE, "its header is damaged");
    header->column_major = *order == 'T';
    int64_t dims[JF_MAX_RANK + 1], rank = 0;
    for (at++; isdigit((unsigned char)*at); rank++) {
        char *end;
        dims[JF_MIN(rank, JF_MAX_RANK)] = strtoll(at, &end, 10);
        at = end + strspn(end, ", ");
    }
    if (*at != ')')
        return jf_fail(err, JF_BAD_FILE, "its header is damaged");
    JF_TRY(jf_shape_set(&header->shape, rank, dims, err));
    return parse_type(find_value(dictionary, "'descr'"), header, err);
}

void jf_npy_copy_elements(const jf_npy_header *header, const uint8_t *from, jf_tensor *tensor) {
    uint8_t *to = tensor->data;
    if (!header->column_major && !header->big_endian) {
        memcpy(to, from, jf_tensor_bytes(tensor));
        return;
    }
    const size_t width = jf_type_bytes(header->type), count = jf_shape_count(&header->shape);
    for (size_t i = 0; i < count; i++, to += width) {
        size_t source = header->column_major ? 0 : i, rest = i;
        for (int axis = header->shape.rank - 1; header->column_major && axis >= 0; axis--) {
            const size_t dim = (size_t)header->shape.dims[axis];
            source = source * dim + rest % dim;
            rest /= dim;
        }
        for (size_t byte = 0; byte < width; byte++)
            to[byte] = from[source * width + (header->big_endian ? width - 1 - byte : byte)];
    }
}

jf_status jf_npy_parse_header(jf_bytes file, jf_npy_header *header, jf_error *err) {
    if (file.size < MAGIC_BYTES + 6 || memcmp(file.data, MAGIC, MAGIC_BYTES) != 0)
        return jf_fail(err, JF_BAD_FILE, "it is not a .npy file, as numpy.save writes");
    if (file.data[MAGIC_BYTES] > NEWEST_VERSION)
        return jf_fail(err, JF_UNSUPPORTED,
                       "it is in version %d of the .npy format, which is newer than this release "
                       "of Jouleflow reads (up to %d)",
                       file.data[MAGIC_BYTES], NEWEST_VERSION);
    const size_t length_bytes = file.data[MAGIC_BYTES] == 1 ? 2 : 4;
    const size_t text_start = MAGIC_BYTES + 2 + length_bytes;
    uint32_t text_bytes = 0;
    memcpy(&text_bytes, file.data + MAGIC_BYTES + 2, length_bytes);
    if (text_bytes > file.size - text_start)
        return jf_fail(err, JF_BAD_FILE, "it is cut off in its header");
    char dictionary[MOST_HEADER_BYTES + 1] = "";
    memcpy(dictionary, file.data + text_start, JF_MIN(text_bytes, MOST_HEADER_BYTES));
    JF_TRY(parse_header(dictionary, header, err));

    const size_t wanted_bytes = jf_shape_count(&header->shape) * jf_type_bytes(header->type);
    const size_t data_bytes = file.size - text_start - text_bytes;
    if (data_bytes < wanted_bytes)
        return jf_fail(err, JF_BAD_FILE, "it is cut off: shape %s needs %zu bytes, but it has %zu",
                       jf_shape_format(&header->shape).text, wanted_bytes, data_bytes);
    header->data_offset = text_start + text_bytes;
    return JF_OK;
}

static jf_status parse_file(jf_bytes file, jf_tensor **tensor, jf_error *err) {
    jf_npy_header header;
    JF_TRY(jf_npy_parse_header(file, &header, err));
    JF_TRY(jf_tensor_allocate(header.type, &header.shape, tensor, err));
    jf_npy_copy_elements(&header, file.data + header.data_offset, *tensor);
    return JF_OK;
}

jf_status jf_tensor_load_npy(const char *path, jf_tensor **tensor, jf_error *err) {
    *tensor = NULL;
    jf_bytes file;
    JF_TRY(jf_file_map(path, &file, err));
    const jf_status status = parse_file(file, tensor, err);
    jf_file_unmap(file);
    if (status != JF_OK)
        jf_error_prefix(err, "%s", path);
    return status;
}

jf_npy_prologue jf_npy_prologue_of(char kind, size_t width, const jf_shape *shape) {
    const jf_shape_text list = jf_shape_format(shape);
    char dictionary[sizeof list.text + 96];
    const int length =
        snprintf(dictionary, sizeof dictionary,
                 "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (%.*s%s)}", kind, width,
                 (int)strlen(list.text) - 2, list.text + 1, shape->rank == 1 ? "," : "");
    const size_t text_start = MAGIC_BYTES + 4;
    jf_npy_prologue prologue = {.size = jf_round_up(text_start + length + 1, HEADER_ALIGNMENT)};
    const int text_bytes = (int)(prologue.size - text_start);
    snprintf(prologue.bytes, sizeof prologue.bytes, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0,
             text_bytes & 0xff, text_bytes >> 8, text_bytes - 1, dictionary);
    return prologue;
}

jf_status jf_tensor_save_npy(const jf_tensor *tensor, const char *path, jf_error *err) {
    if (tensor->type == JF_BFLOAT16 || tensor->type == JF_STRING)
        return jf_fail(err, JF_UNSUPPORTED, "cannot write %s: .npy has no %s", path,
                       jf_type_name(tensor->type));
    const jf_npy_prologue prologue =
        jf_npy_prologue_of(jf_type_kind(tensor->type), jf_type_bytes(tensor->type), &tensor->shape);
    jf_draft draft;
    JF_TRY(jf_draft_open(&draft, path, err));
    fwrite(prologue.bytes, 1, prologue.size, draft.file);
    fwrite(tensor->data, 1, jf_tensor_bytes(tensor), draft.file);
    return jf_draft_finish(&draft, JF_OK, err);
}
