/* A function's __code__ gives the code as the user wrote it. cloudpickle, numba and Keras's Lambda
 * layer copy or compile that object, and what they make must work without us. */
#include "hook.h"

#include <frameobject.h>

/* By the address of the rewritten code, which key_guard keeps alive. owner_guard is the original.
 */
static hook_table originals;
static PyGetSetDef patched_attribute;
static getter get_running_code;

bool hook_is_rewritten(PyObject *code) {
    return hook_table_find(&originals, (uintptr_t)code, 0);
}

int hook_remember_original(PyObject *rewritten, PyObject *original) {
    Py_IncRef(rewritten);
    Py_IncRef(original);
    if (hook_table_put(&originals, (hook_entry){(uintptr_t)rewritten, 0, rewritten, original, 0}))
        return 0;
    PyErr_NoMemory();
    return -1;
}

static bool is_dynamos(PyObject *code) {
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    const char *path = file ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    const bool found = path && strstr(path, "/torch/_dynamo/");
    PyErr_Clear();
    Py_DecRef(file);
    return found;
}

/* Dynamo compares what it reads here with the code of running frames. It reads through helpers of
 * other modules too, so every frame up to the user's own counts. */
static bool caller_is_dynamo(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    Py_IncRef((PyObject *)frame);
    bool found = false;
    while (frame) {
        PyObject *code = (PyObject *)PyFrame_GetCode(frame);
        found = is_dynamos(code);
        PyFrameObject *caller = found || hook_is_rewritten(code) ? NULL : PyFrame_GetBack(frame);
        Py_DecRef(code);
        Py_DecRef((PyObject *)frame);
        frame = caller;
    }
    return found;
}

static PyObject *get_code(PyObject *function, void *closure) {
    PyObject *running = get_running_code(function, closure);
    if (!running || !hook_is_rewritten(running) || caller_is_dynamo())
        return running;
    PyObject *original = hook_table_find(&originals, (uintptr_t)running, 0)->owner_guard;
    Py_IncRef(original);
    Py_DecRef(running);
    return original;
}

int hook_hide_rewritten_code(void) {
    if (get_running_code)
        return 0;
    PyObject *attribute = PyObject_GetAttrString((PyObject *)&PyFunction_Type, "__code__");
    if (!attribute)
        return -1;
    if (Py_TYPE(attribute) == &PyGetSetDescr_Type) {
        PyGetSetDescrObject *descriptor = (PyGetSetDescrObject *)attribute;
        patched_attribute = *descriptor->d_getset;
        get_running_code = patched_attribute.get;
        patched_attribute.get = get_code;
        descriptor->d_getset = &patched_attribute;
    }
    Py_DecRef(attribute);
    return 0;
}
