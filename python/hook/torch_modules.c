/* Catches the calls of PyTorch modules, whoever makes them: for their spans, and for phases.
 *
 * Every such call passes through `Module._call_impl`, by that function's vectorcall pointer, which
 * is replaced here. Global forward hooks would make `torch.compile` warn and trace them, and would
 * add frames. This way, nothing that Python code can read is changed. */
#include "hook.h"

/* From Python 3.12 on, which must be told in order to stop inlining the function. */
extern void set_vectorcall(PyObject *, vectorcallfunc) __asm__("PyFunction_SetVectorcall")
    __attribute__((weak));

static vectorcallfunc run_function;
static PyObject *compiled_attribute; /* NULL unless modules get spans. */
static hook_listener of_outermost;
static _Thread_local bool is_in_module;

static PyObject *call_in_span(PyObject *function, PyObject *const *values, size_t flags,
                              PyObject *keywords, unsigned added_traits) {
    const size_t count = flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET;
    hook_name *name = NULL;
    if (count > 0 && !hook_is_muted() && hook_name_of_module(values[0], &name) < 0)
        return NULL;
    hook_row *row = hook_row_of(name, HOOK_NO_SITE);
    if (!row)
        return run_function(function, values, flags, keywords);
    if (hook_sample(row, NULL, values + 1, count - 1, keywords) < 0)
        return NULL;
    const hook_row opened = {.label = row->label, .traits = row->traits | added_traits};
    const jf_span span = hook_begin(&opened);
    PyObject *result = run_function(function, values, flags, keywords);
    hook_end(&opened, span);
    return result;
}

static PyObject *call_module(PyObject *function, PyObject *const *values, size_t flags,
                             PyObject *keywords) {
    return call_in_span(function, values, flags, keywords, 0);
}

/* After `module.compile()`, the function that would call `_call_impl` enters Dynamo instead. */
static PyObject *call_if_compiled(PyObject *function, PyObject *const *values, size_t flags,
                                  PyObject *keywords) {
    PyObject *compiled = compiled_attribute && flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET
                             ? PyObject_GenericGetAttr(values[0], compiled_attribute)
                             : NULL;
    const bool is_compiled = compiled && compiled != Py_None;
    if (!compiled && compiled_attribute)
        PyErr_Clear();
    Py_DecRef(compiled);
    return is_compiled ? call_in_span(function, values, flags, keywords, HOOK_COMPILED)
                       : run_function(function, values, flags, keywords);
}

/* Arguments that have names are passed on by position, after the others. */
static PyObject *tell_of_call(PyObject *const *values, size_t flags, PyObject *keywords) {
    const Py_ssize_t count = (Py_ssize_t)(flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET) +
                             (keywords ? PyTuple_Size(keywords) : 0);
    PyObject *arguments = PyTuple_New(count);
    for (Py_ssize_t i = 0; arguments && i < count; i++) {
        Py_IncRef(values[i]);
        PyTuple_SetItem(arguments, i, values[i]);
    }
    PyObject *token = arguments ? hook_tell_entry(&of_outermost, arguments, NULL) : NULL;
    Py_DecRef(arguments);
    return token;
}

static PyObject *call_from_outside(PyObject *function, PyObject *const *values, size_t flags,
                                   PyObject *keywords) {
    if (is_in_module || !of_outermost.enter)
        return call_if_compiled(function, values, flags, keywords);
    PyObject *token = tell_of_call(values, flags, keywords);
    if (!token)
        return NULL;
    is_in_module = true;
    PyObject *result = call_if_compiled(function, values, flags, keywords);
    is_in_module = false;
    return hook_tell_exit(&of_outermost, token, result);
}

static void redirect(PyObject *function, vectorcallfunc replacement) {
    vectorcallfunc *pointer =
        (vectorcallfunc *)((char *)function + PyFunction_Type.tp_vectorcall_offset);
    if (!run_function)
        run_function = *pointer;
    if (set_vectorcall)
        set_vectorcall(function, replacement);
    else
        *pointer = replacement;
}

int hook_watch_modules(PyObject *call, PyObject *call_impl) {
    if (Py_TYPE(call) != &PyFunction_Type || Py_TYPE(call_impl) != &PyFunction_Type) {
        PyErr_SetString(PyExc_TypeError, "modules must be called through Python functions");
        return -1;
    }
    if (!(compiled_attribute = PyUnicode_InternFromString("_compiled_call_impl")))
        return -1;
    /* In this order, since older versions of PyTorch have one function under both names. */
    redirect(call, call_from_outside);
    redirect(call_impl, call_module);
    return 0;
}

int hook_watch_outermost_modules(PyObject *call, hook_listener listener) {
    if (Py_TYPE(call) != &PyFunction_Type) {
        PyErr_SetString(PyExc_TypeError, "modules must be called through Python functions");
        return -1;
    }
    of_outermost = listener;
    if (!compiled_attribute)
        redirect(call, call_from_outside);
    return 0;
}
