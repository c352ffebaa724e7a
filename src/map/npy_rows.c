#include "map/npy_rows.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/size.h"

jf_status jf_npy_rows_open(jf_npy_rows *file, const char *path, size_t size, jf_error *err) {
    *file = (jf_npy_rows){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (file->descriptor < 0)
        return jf_fail_errno(err, "cannot open %s", path);
    uint8_t start[JF_NPY_READ_BYTES];
    JF_TRY(jf_file_read_at(file->descriptor, path, 0, JF_MIN(size, sizeof start), start, err));
    const jf_status status = jf_npy_parse_header((jf_bytes){start, size}, &file->header, err);
    if (status != JF_OK)
        jf_error_prefix(err, "%s", path);
    return status;
}

/* In column-major order, the rows have a stretch of the file for each of their elements. */
static jf_status read_as_stored(const jf_npy_rows *file, size_t first, size_t count, uint8_t *room,
                                jf_error *err) {
    const jf_npy_header *header = &file->header;
    const jf_shape *shape = &header->shape;
    const size_t stretches = header->column_major ? jf_shape_span(shape, 1, shape->rank) : 1;
    const size_t width =
        header->column_major ? jf_type_bytes(header->type) : jf_row_bytes(header->type, shape);
    for (size_t i = 0; i < stretches; i++)
        JF_TRY(jf_file_read_at(file->descriptor, file->path,
                               header->data_offset + (i * (size_t)shape->dims[0] + first) * width,
                               count * width, room + i * count * width, err));
    return JF_OK;
}

jf_status jf_npy_rows_read(const jf_npy_rows *file, size_t first, size_t count, void *room,
                           jf_error *err) {
    jf_npy_header part = file->header;
    if (count == 0)
        return JF_OK;
    if (!part.column_major && !part.big_endian)
        return read_as_stored(file, first, count, room, err);
    part.shape.dims[0] = (int64_t)count;
    jf_tensor rows = {.type = part.type, .shape = part.shape, .data = room};
    uint8_t *stored = malloc(jf_tensor_bytes(&rows) + 1);
    const jf_status status =
        stored ? read_as_stored(file, first, count, stored, err) : jf_fail_memory(err);
    if (status == JF_OK)
        jf_npy_copy_elements(&part, stored, &rows);
    free(stored);
    return status;
}

void jf_npy_rows_close(jf_npy_rows *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
}
