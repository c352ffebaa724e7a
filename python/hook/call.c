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
    hook_row *row;
    long site;
} stand_in;

/* What a site's number has in its two lowest bits, as jouleflow/instrument/rewrite.py sets them. */
enum { USE_CALL, USE_LOOP, USE_OPERAND, USE_UPDATE, USE_BITS = 2 };

/* Iterables beyond this many arguments, as in `zip(*rows)`, are not looked for. */
enum { MOST_ITERABLES = 16 };

static PyTypeObject *stand_in_type;
static stand_in *spare; /* The memory of the last one freed. */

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
    hook_row *row = self->row;
    if (hook_sample(row, self->callable, values, flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET,
                    keywords) < 0)
        return NULL;
    const jf_span span = hook_begin(row);
    PyObject *result = forward(self->callable, values, flags, keywords);
    hook_end(row, span);
    if (result && (Py_TYPE(result) == &PyGen_Type || row->traits & HOOK_STARTS_LOOP))
        hook_remember_origin(result, row->name);
    return result;
}

/* For `enumerate`, `next` and their like. They get no span, but the steps that they take do. */
static PyObject *call_with_iterables(PyObject *object, PyObject *const *values, size_t flags,
                                     PyObject *keywords) {
    const stand_in *self = (stand_in *)object;
    const unsigned traits = self->row->traits;
    const size_t count = flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET;
    const size_t total = count + (keywords ? (size_t)PyTuple_Size(keywords) : 0);
    if (traits & HOOK_IS_ITER && count == 1 && total == 1)
        return hook_start_loop(values[0], self->site);
    if (count == 0 || total > MOST_ITERABLES || (traits & HOOK_IS_NEXT && !PyIter_Check(values[0])))
        return forward(self->callable, values, flags, keywords);
    PyObject *passed[MOST_ITERABLES];
    size_t ready = 0;
    for (; ready < total; ready++) {
        const unsigned wanted = ready ? HOOK_ITERATES_REST : HOOK_ITERATES_FIRST | HOOK_IS_NEXT;
        if (ready >= count || !(traits & wanted))
            Py_IncRef(passed[ready] = values[ready]);
        else if (!(passed[ready] = hook_wrap_iterable(values[ready], self->site)))
            break;
    }
    PyObject *result = ready == total ? forward(self->callable, passed, count, keywords) : NULL;
    while (ready > 0)
        Py_DecRef(passed[--ready]);
    return result;
}

static void free_stand_in(PyObject *object) {
    PyObject *callable = ((stand_in *)object)->callable;
    if (spare)
        PyObject_Free(object);
    else
        spare = (stand_in *)object;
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

static stand_in *allocate_stand_in(void) {
    stand_in *memory = spare;
    spare = NULL;
    return memory ? memory : PyObject_Malloc(sizeof *memory);
}

static PyObject *wrap_callable(PyObject *callable, long site) {
    hook_row *row;
    if (hook_row_of_call(callable, site, &row) < 0)
        return NULL;
    stand_in *wrapped = row && !hook_is_muted() ? allocate_stand_in() : NULL;
    Py_IncRef(callable);
    if (!wrapped)
        return callable;
    *wrapped = (stand_in){
        .vectorcall = row->traits & HOOK_TAKES_ITERABLES ? call_with_iterables : call_in_span,
        .callable = callable,
        .row = row,
        .site = site,
    };
    return PyObject_Init(&wrapped->base, stand_in_type);
}

static PyObject *hook_vectorcall(PyObject *hook, PyObject *const *values, size_t flags,
                                 PyObject *keywords) {
    (void)hook;
    const size_t count = flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET;
    const long number = count >= 2 && PyLong_Check(values[1]) ? PyLong_AsLong(values[1]) : -1;
    const long site = number >> USE_BITS, use = number & ((1 << USE_BITS) - 1);
    if (number < 0 || keywords || count != (use == USE_UPDATE ? 3 : 2)) {
        PyErr_SetString(PyExc_TypeError, "the hook takes an object and the number of its site");
        return NULL;
    }
    if (use == USE_CALL)
        return wrap_callable(values[0], site);
    if (use == USE_UPDATE)
        return hook_multiply(values[0], values[2], true, site);
    return (use == USE_LOOP ? hook_wrap_iterable : hook_wrap_operand)(values[0], site);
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
