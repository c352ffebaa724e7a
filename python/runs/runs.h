/* Session.run and Session.map, whose many small steps would take ctypes ten times as long. */
#ifndef JF_PYTHON_RUNS_H
#define JF_PYTHON_RUNS_H

#include <Python.h>

#include "jouleflow/jouleflow.h"

/* These come from the library that ctypes loaded. Linking would find the first of its name, which
 * under `jouleflow run` may be another installation's. */
// clang-format off
#define RUNS_FUNCTIONS(X) \
    X(jf_session_run) X(jf_session_map) X(jf_text_free) X(jf_tensor_wrap) X(jf_tensor_free) \
    X(jf_tensor_type) X(jf_tensor_rank) X(jf_tensor_dims) X(jf_tensor_data)
// clang-format on

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a field.
#define DECLARE(name) __typeof__(name) *name;
    RUNS_FUNCTIONS(DECLARE)
#undef DECLARE
} runs_library;

/* The module's state. If the package is imported again, it has other classes and another module. */
typedef struct {
    PyObject *array_type, *scalar_type, *as_array; /* NumPy's. */
    PyObject *error_type, *mapping_type;
    PyObject *wrap_other, *unwrap_other; /* For tensors that are not plain arrays of numbers. */
    PyObject *owner_type, *struct_name;
} runs_tools;

extern runs_library runs;
extern PyType_Spec runs_owner_spec;

/* A tensor over the value's elements, which lasts as long as the list `kept`. NULL on failure. */
const jf_tensor *runs_wrap(const runs_tools *tools, PyObject *name, PyObject *value,
                           PyObject *kept);

/* An array that owns the tensor. It is freed even if this fails. */
PyObject *runs_unwrap(const runs_tools *tools, jf_tensor *tensor);

#endif
