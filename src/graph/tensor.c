#include "graph/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/pages.h"
#include "base/size.h"

typedef struct {
    const char *name;
    size_t bytes;
    char kind;
} type_facts;

static const type_facts *facts_of(jf_type type) {
    static const type_facts types[] = {
        [JF_FLOAT32] = {"float32", 4, 'f'},   [JF_UINT8] = {"uint8", 1, 'u'},
        [JF_INT8] = {"int8", 1, 'i'},         [JF_UINT16] = {"uint16", 2, 'u'},
        [JF_INT16] = {"int16", 2, 'i'},       [JF_INT32] = {"int32", 4, 'i'},
        [JF_INT64] = {"int64", 8, 'i'},       [JF_BOOL] = {"bool", 1, 'b'},
        [JF_FLOAT16] = {"float16", 2, 'f'},   [JF_FLOAT64] = {"float64", 8, 'f'},
        [JF_UINT32] = {"uint32", 4, 'u'},     [JF_UINT64] = {"uint64", 8, 'u'},
        [JF_BFLOAT16] = {"bfloat16", 2, 'f'}, [JF_STRING] = {"string", sizeof(jf_string), 's'},
    };
    return &types[(size_t)type < JF_COUNT_OF(types) ? type : 0];
}

const char *jf_type_name(jf_type type) {
    return facts_of(type)->name;
}

size_t jf_type_bytes(jf_type type) {
    return facts_of(type)->bytes;
}

char jf_type_kind(jf_type type) {
    return facts_of(type)->kind;
}

jf_status jf_type_from_onnx(int64_t number, jf_type *type, jf_error *err) {
    if (number < 0 || number > JF_BFLOAT16 || !jf_type_name((jf_type)number))
        return jf_fail(err, JF_UNSUPPORTED, "ONNX element type %" PRId64 " is not supported",
                       number);
    *type = (jf_type)number;
    return JF_OK;
}

jf_status jf_shape_check(const jf_shape *shape, jf_error *err) {
    const size_t most_elements = JF_MIN(SIZE_MAX / 64, UINT64_C(1) << 40);
    size_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t dim = shape->dims[axis];
        if (dim < 0)
            return jf_fail(err, JF_BAD_ARGUMENT, "shape %s has a negative dimension",
                           jf_shape_format(shape).text);
        if (__builtin_mul_overflow(count, JF_MAX(dim, 1), &count) || count > most_elements)
            return jf_fail(err, JF_UNSUPPORTED, "shape %s is too large",
                           jf_shape_format(shape).text);
    }
    return JF_OK;
}

jf_status jf_shape_set(jf_shape *shape, int64_t rank, const int64_t *dims, jf_error *err) {
    if (rank < 0 || rank > JF_MAX_RANK)
        return jf_fail(err, JF_UNSUPPORTED, "the rank is %" PRId64 ", but must be from 0 to %d",
                       rank, JF_MAX_RANK);
    *shape = (jf_shape){.rank = (int)rank};
    for (int axis = 0; axis < rank; axis++)
        shape->dims[axis] = dims[axis];
    return jf_shape_check(shape, err);
}

bool jf_shape_equal(const jf_shape *a, const jf_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

jf_shape_text jf_shape_format(const jf_shape *shape) {
    jf_shape_text result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape->dims[axis]);
    result.text[used] = ']';
    return result;
}

static jf_status describe(jf_type type, int rank, const int64_t *dims, jf_shape *shape,
                          jf_error *err) {
    if (!jf_type_name(type))
        return jf_fail(err, JF_BAD_ARGUMENT, "%d is not an element type", (int)type);
    return jf_shape_set(shape, rank, dims, err);
}

jf_status jf_tensor_allocate(jf_type type, const jf_shape *shape, jf_tensor **tensor,
                             jf_error *err) {
    void *data = jf_pages_alloc(jf_shape_count(shape) * jf_type_bytes(type));
    *tensor = data ? malloc(sizeof **tensor) : NULL;
    if (!*tensor) {
        free(data);
        return jf_fail(err, JF_NO_MEMORY, "out of memory for a %s tensor of shape %s",
                       jf_type_name(type), jf_shape_format(shape).text);
    }
    **tensor = (jf_tensor){.type = type, .shape = *shape, .data = data, .owns_data = true};
    return JF_OK;
}

jf_status jf_tensor_create(jf_type type, int rank, const int64_t *dims, jf_tensor **tensor,
                           jf_error *err) {
    *tensor = NULL;
    jf_shape shape;
    JF_TRY(describe(type, rank, dims, &shape, err));
    JF_TRY(jf_tensor_allocate(type, &shape, tensor, err));
    memset((*tensor)->data, 0, jf_tensor_bytes(*tensor));
    for (size_t i = 0; type == JF_STRING && i < jf_shape_count(&shape); i++)
        ((jf_string *)(*tensor)->data)[i].bytes = "";
    return JF_OK;
}

jf_status jf_tensor_wrap(jf_type type, int rank, const int64_t *dims, void *data,
                         jf_tensor **tensor, jf_error *err) {
    *tensor = NULL;
    jf_shape shape;
    JF_TRY(describe(type, rank, dims, &shape, err));
    if (jf_shape_count(&shape) == 0)
        return jf_tensor_allocate(type, &shape, tensor, err);
    if (!data || (uintptr_t)data & (JF_MIN(jf_type_bytes(type), sizeof(double)) - 1))
        return jf_fail(err, JF_BAD_ARGUMENT, "the data is NULL, or not aligned for %s",
                       jf_type_name(type));
    *tensor = malloc(sizeof **tensor);
    if (!*tensor)
        return jf_fail_memory(err);
    **tensor = (jf_tensor){.type = type, .shape = shape, .data = data};
    return JF_OK;
}

jf_status jf_tensor_copy(const jf_tensor *tensor, jf_tensor **copy, jf_error *err) {
    JF_TRY(jf_tensor_allocate(tensor->type, &tensor->shape, copy, err));
    memcpy((*copy)->data, tensor->data, jf_tensor_bytes(tensor));
    const jf_status status = jf_tensor_keep_strings(*copy, err);
    if (status != JF_OK) {
        jf_tensor_free(*copy);
        *copy = NULL;
    }
    return status;
}

void jf_tensor_free(jf_tensor *tensor) {
    if (!tensor)
        return;
    if (tensor->owns_data)
        free(tensor->data);
    jf_arena_free(&tensor->texts);
    free(tensor);
}

jf_type jf_tensor_type(const jf_tensor *tensor) {
    return tensor->type;
}

int jf_tensor_rank(const jf_tensor *tensor) {
    return tensor->shape.rank;
}

const int64_t *jf_tensor_dims(const jf_tensor *tensor) {
    return tensor->shape.dims;
}

size_t jf_tensor_element_count(const jf_tensor *tensor) {
    return jf_shape_count(&tensor->shape);
}

void *jf_tensor_data(const jf_tensor *tensor) {
    return tensor->data;
}
