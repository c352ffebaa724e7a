/* NumPy's .npy files: a magic string, a Python dictionary as text, then the elements. */
#ifndef JF_GRAPH_NPY_H
#define JF_GRAPH_NPY_H

#include "graph/file.h"
#include "graph/tensor.h"

enum { JF_NPY_READ_BYTES = 4096 };

typedef struct {
    jf_type type;
    jf_shape shape;
    bool big_endian, column_major;
    size_t data_offset;
} jf_npy_header;

/* Checks that a file of this size holds all the elements, but reads only its first
 * JF_NPY_READ_BYTES. */
jf_status jf_npy_parse_header(jf_bytes file, jf_npy_header *header, jf_error *err);

/* From the file's byte order and axis order to those of a tensor of the header's shape. */
void jf_npy_copy_elements(const jf_npy_header *header, const uint8_t *from, jf_tensor *tensor);

/* All that comes before the elements, for a dtype such as 'f' and 4. */
typedef struct {
    char bytes[512];
    size_t size;
} jf_npy_prologue;
jf_npy_prologue jf_npy_prologue_of(char kind, size_t width, const jf_shape *shape);

#endif
