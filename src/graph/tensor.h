/* Shapes, and the inside of a tensor. */
#ifndef JF_GRAPH_TENSOR_H
#define JF_GRAPH_TENSOR_H

#include <stdbool.h>

#include "base/arena.h"
#include "jouleflow/tensor.h"

enum { JF_MAX_RANK = 8 };

typedef struct {
    int rank;
    int64_t dims[JF_MAX_RANK];
} jf_shape;

struct jf_tensor {
    jf_type type;
    jf_shape shape;
    void *data;
    bool owns_data;
    jf_arena texts; /* Where a string tensor keeps its bytes, unless it only borrows them. */
};

/* Refuses negative dimensions and sizes that no machine has. After it, no product of the dimensions
 * overflows, even if one of them is 0. */
jf_status jf_shape_check(const jf_shape *shape, jf_error *err);

/* Copies dimensions from outside the library, and checks them. */
jf_status jf_shape_set(jf_shape *shape, int64_t rank, const int64_t *dims, jf_error *err);

/* The product of the dimensions from begin up to end. */
static inline size_t jf_shape_span(const jf_shape *shape, int begin, int end) {
    size_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

static inline size_t jf_shape_count(const jf_shape *shape) {
    return jf_shape_span(shape, 0, shape->rank);
}

bool jf_shape_equal(const jf_shape *a, const jf_shape *b);

/* For messages: jf_shape_format(&shape).text, such as "[2, 3]", lasts to the end of a statement. */
typedef struct {
    char text[JF_MAX_RANK * 22 + 3];
} jf_shape_text;
jf_shape_text jf_shape_format(const jf_shape *shape);

static inline size_t jf_tensor_bytes(const jf_tensor *tensor) {
    return jf_shape_count(&tensor->shape) * jf_type_bytes(tensor->type);
}

/* A tensor of a checked shape whose elements are not set. */
jf_status jf_tensor_allocate(jf_type type, const jf_shape *shape, jf_tensor **tensor,
                             jf_error *err);

/* Moves the bytes of a string tensor's elements into the tensor. Does nothing for other types. */
jf_status jf_tensor_keep_strings(jf_tensor *tensor, jf_error *err);

/* Points the strings at copies of their bytes in the arena. False with no memory. */
bool jf_strings_keep(jf_string *strings, size_t count, jf_arena *arena);

/* Whether the elements are equal bit for bit, or for strings byte for byte. */
bool jf_elements_equal(jf_type type, const void *a, const void *b, size_t count);

/* NumPy's letter for a type: 'f', 'i', 'u' or 'b'; or 's' for strings. */
char jf_type_kind(jf_type type);

/* The type for one of ONNX's numbers, or an error that says which type is not supported. */
jf_status jf_type_from_onnx(int64_t number, jf_type *type, jf_error *err);

#endif
