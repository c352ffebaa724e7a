/* The adapters' half of jouleflow/phase.h. jouleflow/instrument/native.py gives the types. */
#include "hook.h"

#include "jouleflow/phase.h"

/* As for spans, under `--sync`. */
static PyThreadState *let_go_if_waiting(void) {
    return hook_spans_wait ? PyEval_SaveThread() : NULL;
}

static void take_back(PyThreadState *state) {
    if (state)
        PyEval_RestoreThread(state);
}

static PyObject *begin_inferred(PyObject *module, PyObject *name) {
    (void)module;
    const char *phase = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!phase)
        return NULL;
    PyThreadState *state = let_go_if_waiting();
    const jf_span stretch = jf_inferred_begin(phase);
    take_back(state);
    return PyLong_FromUnsignedLongLong(stretch);
}

static PyObject *end_inferred(PyObject *module, PyObject *number) {
    (void)module;
    const jf_span stretch = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    PyThreadState *state = let_go_if_waiting();
    jf_mark_end(stretch);
    take_back(state);
    return Py_BuildValue("");
}

static PyObject *name_phase(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long stretch;
    const char *phase;
    if (!PyArg_ParseTuple(arguments, "Ks", &stretch, &phase))
        return NULL;
    jf_inferred_is_phase(stretch, phase);
    return Py_BuildValue("");
}

static PyObject *name_epoch(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long stretch, number;
    if (!PyArg_ParseTuple(arguments, "KK", &stretch, &number))
        return NULL;
    jf_inferred_is_epoch(stretch, (int64_t)number);
    return Py_BuildValue("");
}

static PyObject *count_inferred(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    double amount;
    if (!PyArg_ParseTuple(arguments, "sd", &name, &amount))
        return NULL;
    if (amount > 0)
        jf_inferred_count(name, amount);
    return Py_BuildValue("");
}

static PyObject *watch_outermost_modules(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *call;
    hook_listener listener = {0};
    if (!PyArg_ParseTuple(arguments, "OOO", &call, &listener.enter, &listener.leave) ||
        hook_watch_outermost_modules(call, listener) < 0)
        return NULL;
    return Py_BuildValue("");
}

PyMethodDef hook_mark_functions[] = {
    {"begin_inferred", begin_inferred, METH_O, NULL},
    {"end_inferred", end_inferred, METH_O, NULL},
    {"name_phase", name_phase, METH_VARARGS, NULL},
    {"name_epoch", name_epoch, METH_VARARGS, NULL},
    {"count_inferred", count_inferred, METH_VARARGS, NULL},
    {"watch_outermost_modules", watch_outermost_modules, METH_VARARGS, NULL},
    {0},
};
