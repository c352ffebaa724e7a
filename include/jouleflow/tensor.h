/* Dense arrays in row-major order: what models take and give. */
#ifndef JOULEFLOW_TENSOR_H
#define JOULEFLOW_TENSOR_H

#include <stddef.h>
#include <stdint.h>

#include "jouleflow/status.h"

/* The values are ONNX's. A JF_BOOL is one byte, and a JF_STRING is a jf_string. */
typedef enum {
    JF_FLOAT32 = 1,
    JF_UINT8 = 2,
    JF_INT8 = 3,
    JF_UINT16 = 4,
    JF_INT16 = 5,
    JF_INT32 = 6,
    JF_INT64 = 7,
    JF_STRING = 8,
    JF_BOOL = 9,
    JF_FLOAT16 = 10,
    JF_FLOAT64 = 11,
    JF_UINT32 = 12,
    JF_UINT64 = 13,
    JF_BFLOAT16 = 16,
} jf_type;

/* UTF-8, with no terminator. The bytes are never NULL. */
typedef struct {
    const char *bytes;
    size_t length;
} jf_string;

typedef struct jf_tensor jf_tensor;

/* NumPy's name for the type, such as "float32". NULL for a value that is not a jf_type. */
JF_API const char *jf_type_name(jf_type type);

/* The size of one element. 0 for a value that is not a jf_type. */
JF_API size_t jf_type_bytes(jf_type type);

/* A tensor of zeros, or of empty strings. */
JF_API jf_status jf_tensor_create(jf_type type, int rank, const int64_t *dims, jf_tensor **tensor,
                                  jf_error *err);

/* A tensor over the caller's data, which must be aligned for its type and outlive the tensor. */
JF_API jf_status jf_tensor_wrap(jf_type type, int rank, const int64_t *dims, void *data,
                                jf_tensor **tensor, jf_error *err);

/* A copy that shares nothing with the original. */
JF_API jf_status jf_tensor_copy(const jf_tensor *tensor, jf_tensor **copy, jf_error *err);

/* Sets an element of a string tensor to a copy of the bytes, which the tensor keeps. */
JF_API jf_status jf_tensor_set_string(jf_tensor *tensor, size_t index, const char *bytes,
                                      size_t length, jf_error *err);

/* Reads a NumPy .npy file, in either byte order and either axis order. */
JF_API jf_status jf_tensor_load_npy(const char *path, jf_tensor **tensor, jf_error *err);

JF_API jf_status jf_tensor_save_npy(const jf_tensor *tensor, const char *path, jf_error *err);

/* Accepts NULL. */
JF_API void jf_tensor_free(jf_tensor *tensor);

/* The pointers last as long as the tensor. */
JF_API jf_type jf_tensor_type(const jf_tensor *tensor);
JF_API int jf_tensor_rank(const jf_tensor *tensor);
JF_API const int64_t *jf_tensor_dims(const jf_tensor *tensor);
JF_API size_t jf_tensor_element_count(const jf_tensor *tensor);
JF_API void *jf_tensor_data(const jf_tensor *tensor);

#endif
