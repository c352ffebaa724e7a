/* Reading a .npy file a few rows at a time. */
#ifndef JF_MAP_NPY_ROWS_H
#define JF_MAP_NPY_ROWS_H

#include "graph/npy.h"

typedef struct {
    const char *path;
    int descriptor; /* Or -1. */
    jf_npy_header header;
} jf_npy_rows;

/* The path must outlive it. Close it even if this fails. */
jf_status jf_npy_rows_open(jf_npy_rows *file, const char *path, size_t size, jf_error *err);

/* A file with no axes has one row. */
jf_status jf_npy_rows_read(const jf_npy_rows *file, size_t first, size_t count, void *room,
                           jf_error *err);

void jf_npy_rows_close(jf_npy_rows *file);

static inline size_t jf_row_bytes(jf_type type, const jf_shape *shape) {
    return jf_shape_span(shape, 1, shape->rank) * jf_type_bytes(type);
}

#endif
