/* A span for each call of a PyTorch module, whoever makes it.
 *
 * Every such call passes through `Module._call_impl`, by that function's vectorcall pointer, which
 * is replaced here. Global forward hooks would make `torch.compile` warn and trace them, and would
 * add frames. This way, nothing that Python code can read is changed. */
#include "hook.h"

/* From Python 3.12 on, which must be told in order to stop inlining the function. */
extern void set_vectorcall(PyObject *, vectorcallfunc) __asm__("PyFunction_SetVectorcall")
    __attribute__((weak));

static vectorcallfunc run_function;
static PyObject *compiled_attribute;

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
    PyObject *compiled = flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET
                             ? PyObject_GenericGetAttr(values[0], compiled_attribute)
                             : NULL;
    const bool is_compiled = compiled && compiled != Py_None;
    PyErr_Clear();
    Py_DecRef(compiled);
    return is_compiled ? call_in_span(function, values, flags, keywords, HOOK_COMPILED)
                       : run_function(function, values, flags, keywords);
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
    redirect(call, call_if_compiled);
    redirect(call_impl, call_module);
    return 0;
}
