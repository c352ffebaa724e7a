/* NumPy arrays as tensors and back, with no copy, through NumPy's __array_struct__. */
#include "runs.h"

#include <stdbool.h>

typedef struct {
    int two, rank;
    char kind;
    int item_bytes, flags;
    Py_intptr_t *shape, *strides;
    void *data;
    PyObject *description;
} array_struct;

enum { CONTIGUOUS = 0x1, ALIGNED = 0x100, NOT_SWAPPED = 0x200, WRITEABLE = 0x400 };
enum { PLAIN = CONTIGUOUS | ALIGNED | NOT_SWAPPED, MOST_RANK = 8 };

static const struct {
    char kind;
    int bytes;
} plain_types[JF_BFLOAT16 + 1] = {
    [JF_FLOAT16] = {'f', 2}, [JF_FLOAT32] = {'f', 4}, [JF_FLOAT64] = {'f', 8},
    [JF_BOOL] = {'b', 1},    [JF_INT8] = {'i', 1},    [JF_INT16] = {'i', 2},
    [JF_INT32] = {'i', 4},   [JF_INT64] = {'i', 8},   [JF_UINT8] = {'u', 1},
    [JF_UINT16] = {'u', 2},  [JF_UINT32] = {'u', 4},  [JF_UINT64] = {'u', 8},
};

typedef struct {
    PyObject ob_base;
    jf_tensor *tensor;
    array_struct array;
    Py_intptr_t shape[MOST_RANK];
} owner;

static void owner_free(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    runs.jf_tensor_free(((owner *)self)->tensor);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *owner_struct(PyObject *self, void *unused) {
    (void)unused;
    return PyCapsule_New(&((owner *)self)->array, NULL, NULL);
}

static PyGetSetDef owner_fields[] = {{"__array_struct__", owner_struct, NULL, NULL, NULL}, {0}};
static PyType_Slot owner_slots[] = {
    {Py_tp_dealloc, (void *)owner_free}, {Py_tp_getset, owner_fields}, {0}};
PyType_Spec runs_owner_spec = {"jouleflow.TensorOwner", sizeof(owner), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, owner_slots};

static owner *own(const runs_tools *tools, jf_tensor *tensor) {
    owner *self = (owner *)PyType_GenericAlloc((PyTypeObject *)tools->owner_type, 0);
    if (self)
        self->tensor = tensor;
    else
        runs.jf_tensor_free(tensor);
    return self;
}

/* Hands the reference over to the list. */
static bool keep(PyObject *kept, PyObject *object) {
    const bool is_kept = object && PyList_Append(kept, object) == 0;
    Py_XDECREF(object);
    return is_kept;
}

/* NULL, with no exception, for any but a plain array. */
static jf_tensor *wrap_plain(const array_struct *array) {
    if ((array->flags & PLAIN) != PLAIN || array->rank > MOST_RANK)
        return NULL;
    int64_t dims[MOST_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        dims[axis] = array->shape[axis];
    jf_tensor *tensor = NULL;
    for (jf_type type = JF_FLOAT32; type <= JF_BFLOAT16; type++)
        if (plain_types[type].kind == array->kind && plain_types[type].bytes == array->item_bytes)
            (void)runs.jf_tensor_wrap(type, array->rank, dims, array->data, &tensor, NULL);
    return tensor;
}

const jf_tensor *runs_wrap(const runs_tools *tools, PyObject *name, PyObject *value,
                           PyObject *kept) {
    if ((PyObject *)Py_TYPE(value) == tools->array_type ||
        PyObject_TypeCheck(value, (PyTypeObject *)tools->scalar_type)) {
        PyObject *capsule = PyObject_GetAttr(value, tools->struct_name);
        const array_struct *array =
            keep(kept, capsule) ? PyCapsule_GetPointer(capsule, NULL) : NULL;
        if (!array)
            return NULL;
        jf_tensor *tensor = wrap_plain(array);
        if (tensor)
            return keep(kept, (PyObject *)own(tools, tensor)) ? tensor : NULL;
    }
    PyObject *wrapped = PyObject_CallFunctionObjArgs(tools->wrap_other, name, value, NULL);
    PyObject *handle = keep(kept, wrapped) ? PyObject_GetAttrString(wrapped, "handle") : NULL;
    return keep(kept, handle) ? PyLong_AsVoidPtr(handle) : NULL;
}

PyObject *runs_unwrap(const runs_tools *tools, jf_tensor *tensor) {
    owner *self = own(tools, tensor);
    if (!self)
        return NULL;
    const jf_type type = runs.jf_tensor_type(tensor);
    const int rank = runs.jf_tensor_rank(tensor);
    PyObject *array;
    if (type <= JF_BFLOAT16 && plain_types[type].kind && rank <= MOST_RANK) {
        for (int axis = 0; axis < rank; axis++)
            self->shape[axis] = (Py_intptr_t)runs.jf_tensor_dims(tensor)[axis];
        self->array = (array_struct){2,
                                     rank,
                                     plain_types[type].kind,
                                     plain_types[type].bytes,
                                     PLAIN | WRITEABLE,
                                     self->shape,
                                     NULL,
                                     runs.jf_tensor_data(tensor),
                                     NULL};
        array = PyObject_CallFunctionObjArgs(tools->as_array, self, NULL);
    } else {
        array = PyObject_CallFunction(tools->unwrap_other, "NO", PyLong_FromVoidPtr(tensor), self);
    }
    Py_DECREF(self);
    return array;
}
