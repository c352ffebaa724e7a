/* The user's `f(x)` runs as `hook(f, site)(x)`. For a library's callable the hook returns a
 * stand-in that opens a span around the call. Neither adds a Python frame, so `locals()`,
 * `stacklevel` and tracebacks see the user's code, and the arguments are evaluated before the span
 * begins. */
#include "hook.h"

#include <structmember.h>

/* Python 3.10 has this only as an inline function. */
extern PyObject *vectorcall_if_exported(PyObject *, PyObject *const *, size_t,
                                        PyObject *) __asm__("PyObject_Vectorcall")
    __attribute__((weak));

typedef struct {
    PyObject base;
    vectorcallfunc vectorcall;
    PyObject *callable;
    jf_label label;
} stand_in;

static PyTypeObject *stand_in_type;

static PyObject *forward(PyObject *callable, PyObject *const *values, size_t flags,
                         PyObject *keywords) {
    if (vectorcall_if_exported)
        return vectorcall_if_exported(callable, values, flags, keywords);
    PyObject *named = keywords ? PyDict_New() : NULL;
    bool ok = named || !keywords;
    const size_t count = flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET;
    for (Py_ssize_t i = 0; ok && keywords && i < PyTuple_Size(keywords); i++)
        ok = PyDict_SetItem(named, PyTuple_GetItem(keywords, i), values[count + (size_t)i]) == 0;
    PyObject *result = ok ? PyObject_VectorcallDict(callable, values, flags, named) : NULL;
    Py_DecRef(named);
    return result;
}

static PyObject *call_in_span(PyObject *object, PyObject *const *values, size_t flags,
                              PyObject *keywords) {
    const stand_in *self = (stand_in *)object;
    const jf_span span = jf_span_begin(self->label);
    PyObject *result = forward(self->callable, values, flags, keywords);
    jf_span_end(span);
    return result;
}

static void free_stand_in(PyObject *object) {
    PyObject *callable = ((stand_in *)object)->callable;
    PyObject_Free(object);
    Py_DecRef((PyObject *)stand_in_type);
    Py_DecRef(callable);
}

/* Messages about wrong arguments take the function's name from these two. */
static PyObject *forward_attribute(PyObject *object, PyObject *name) {
    return PyObject_GetAttr(((stand_in *)object)->callable, name);
}

static PyObject *forward_str(PyObject *object) {
    return PyObject_Str(((stand_in *)object)->callable);
}

static PyObject *hook_vectorcall(PyObject *hook, PyObject *const *values, size_t flags,
                                 PyObject *keywords) {
    (void)hook;
    if ((flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET) != 2 || keywords || !PyLong_Check(values[1])) {
        PyErr_SetString(PyExc_TypeError, "the hook takes a callable and the number of its site");
        return NULL;
    }
    jf_label label;
    if (hook_label_of(values[0], PyLong_AsLong(values[1]), &label) < 0)
        return NULL;
    stand_in *wrapped = label ? PyObject_Malloc(sizeof *wrapped) : NULL;
    Py_IncRef(values[0]);
    if (!wrapped)
        return values[0];
    *wrapped = (stand_in){.vectorcall = call_in_span, .callable = values[0], .label = label};
    return PyObject_Init(&wrapped->base, stand_in_type);
}

static PyTypeObject *make_callable_type(const char *name, PyType_Slot own_slots[4],
                                        unsigned flags) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(stand_in, vectorcall), READONLY, NULL}, {0}};
    PyType_Slot slots[6] = {{Py_tp_members, members}, {Py_tp_call, (void *)PyVectorcall_Call}};
    memcpy(slots + 2, own_slots, 4 * sizeof *slots);
    PyType_Spec spec = {name, sizeof(stand_in), 0, flags | Py_TPFLAGS_HAVE_VECTORCALL, slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}

PyObject *hook_make_base_class(void) {
    PyType_Slot slots[4] = {{Py_tp_dealloc, (void *)free_stand_in},
                            {Py_tp_getattro, (void *)forward_attribute},
                            {Py_tp_str, (void *)forward_str}};
    stand_in_type =
        make_callable_type("jouleflow.measured_call", slots, Py_TPFLAGS_DISALLOW_INSTANTIATION);
    return stand_in_type ? (PyObject *)make_callable_type("jouleflow.HookBase", (PyType_Slot[4]){0},
                                                          Py_TPFLAGS_BASETYPE)
                         : NULL;
}

int hook_take_over_calls(PyObject *hook) {
    PyTypeObject *type = Py_TYPE(hook);
    if (type->tp_basicsize < (Py_ssize_t)sizeof(stand_in) ||
        type->tp_base->tp_vectorcall_offset != offsetof(stand_in, vectorcall)) {
        PyErr_SetString(PyExc_TypeError, "the hook's class must derive from HookBase");
        return -1;
    }
    ((stand_in *)hook)->vectorcall = hook_vectorcall;
    type->tp_vectorcall_offset = offsetof(stand_in, vectorcall);
    type->tp_call = PyVectorcall_Call;
    type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    return 0;
}
