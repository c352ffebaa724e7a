/* jouleflow/instrument/native.py gives the types of what Python calls here. */
#include "place.h"

#include <pthread.h>

_Thread_local hook_place hook_here;

static const char *const names[HOOK_PHASE_COUNT] = {
    [HOOK_DATA] = "data",
    [HOOK_COMPILE] = "compile",
    [HOOK_FORWARD] = "forward",
    [HOOK_BACKWARD] = "backward",
    [HOOK_OPTIMIZER] = "optimizer",
    [HOOK_STEP] = "step",
    [HOOK_EVALUATION] = "evaluation",
    [HOOK_CHECKPOINT] = "checkpoint",
    [HOOK_FRAMEWORK_LOOP] = JF_FRAMEWORK_LOOP,
};

/* Any other phase within one is a part of it, as a model that a data set runs is of data. */
static const unsigned may_hold[HOOK_PHASE_COUNT] = {
    [HOOK_FORWARD] = 1 << HOOK_DATA | 1 << HOOK_COMPILE | 1 << HOOK_BACKWARD | 1 << HOOK_CHECKPOINT,
    [HOOK_BACKWARD] = 1 << HOOK_COMPILE,
    [HOOK_EVALUATION] = 1 << HOOK_DATA | 1 << HOOK_COMPILE | 1 << HOOK_CHECKPOINT,
};

/* Under `--sync` these let go of the GIL, as spans do. */
jf_span hook_begin_mark(hook_phase phase) {
    PyThreadState *state = hook_spans_wait ? PyEval_SaveThread() : NULL;
    const jf_span span = jf_inferred_begin(names[phase]);
    if (state)
        PyEval_RestoreThread(state);
    return span;
}

void hook_end_mark(jf_span span) {
    PyThreadState *state = span && hook_spans_wait ? PyEval_SaveThread() : NULL;
    jf_mark_end(span);
    if (state)
        PyEval_RestoreThread(state);
}

void hook_switch_stretch(hook_phase phase) {
    hook_end_mark(hook_here.stretch.mark.span);
    hook_here.stretch = (hook_stretch){.mark = {phase ? hook_begin_mark(phase) : 0, phase}};
}

bool hook_settle_stretch(hook_phase phase) {
    hook_mark *mark = &hook_here.stretch.mark;
    if (mark->phase != HOOK_UNNAMED)
        return false;
    jf_inferred_is_phase(mark->span, names[mark->phase = phase]);
    return true;
}

PyObject *hook_enter_phase(hook_phase phase) {
    hook_place *here = &hook_here;
    if (here->depth == HOOK_DEEPEST_PHASE ||
        (here->depth > 0 && !(may_hold[here->entered[here->depth - 1].phase] >> phase & 1)))
        return Py_BuildValue("");
    if (phase == HOOK_EVALUATION && here->is_led)
        hook_switch_stretch(HOOK_NO_PHASE);
    here->entered[here->depth++] = (hook_mark){hook_begin_mark(phase), phase};
    return PyLong_FromLong(here->depth);
}

PyObject *hook_leave_phase(PyObject *module, PyObject *token_and_result) {
    (void)module;
    PyObject *token = PyTuple_GetItem(token_and_result, 0);
    const long depth = token && token != Py_None ? PyLong_AsLong(token) : 0;
    while (depth > 0 && hook_here.depth >= depth)
        hook_end_mark(hook_here.entered[--hook_here.depth].span);
    return PyErr_Occurred() ? NULL : Py_BuildValue("");
}

static bool read_phase(PyObject *number, hook_phase *phase) {
    const long value = PyLong_AsLong(number);
    *phase = (hook_phase)value;
    if (!PyErr_Occurred() && (value < 0 || value >= HOOK_PHASE_COUNT))
        PyErr_SetString(PyExc_ValueError, "no phase has this number");
    return !PyErr_Occurred();
}

/* It ignores what follows the phase, so that it can listen to any function. */
static PyObject *enter_phase(PyObject *module, PyObject *arguments, PyObject *keywords) {
    (void)module, (void)keywords;
    PyObject *number = PyTuple_GetItem(arguments, 0);
    hook_phase phase;
    return number && read_phase(number, &phase) ? hook_enter_phase(phase) : NULL;
}

static PyObject *switch_stretch(PyObject *module, PyObject *number) {
    (void)module;
    hook_phase phase;
    if (!read_phase(number, &phase))
        return NULL;
    hook_switch_stretch(phase);
    return Py_BuildValue("");
}

static PyObject *settle_stretch(PyObject *module, PyObject *number) {
    (void)module;
    hook_phase phase;
    if (!read_phase(number, &phase))
        return NULL;
    return PyBool_FromLong(hook_settle_stretch(phase) || hook_here.stretch.mark.phase == phase);
}

static PyObject *is_in_phase(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(hook_here.depth > 0);
}

static PyObject *set_led(PyObject *module, PyObject *is_led) {
    (void)module;
    hook_switch_stretch(HOOK_NO_PHASE);
    hook_here.is_led = is_led == Py_True;
    return Py_BuildValue("");
}

static PyObject *begin_inferred(PyObject *module, PyObject *number) {
    (void)module;
    hook_phase phase;
    return read_phase(number, &phase) ? PyLong_FromUnsignedLongLong(hook_begin_mark(phase)) : NULL;
}

static PyObject *end_inferred(PyObject *module, PyObject *number) {
    (void)module;
    const jf_span span = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    hook_end_mark(span);
    return Py_BuildValue("");
}

static PyObject *name_epoch(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long span, number;
    if (!PyArg_ParseTuple(arguments, "KK", &span, &number))
        return NULL;
    jf_inferred_is_epoch(span, (int64_t)number);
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

/* A worker starts within the phase that made it. */
static void forget_place(void) {
    hook_here = (hook_place){0};
}

int hook_add_place_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"enter_phase", (PyCFunction)(void (*)(void))enter_phase, METH_VARARGS | METH_KEYWORDS,
         NULL},
        {"leave_phase", hook_leave_phase, METH_VARARGS, NULL},
        {"switch_stretch", switch_stretch, METH_O, NULL},
        {"settle_stretch", settle_stretch, METH_O, NULL},
        {"is_in_phase", is_in_phase, METH_NOARGS, NULL},
        {"set_led", set_led, METH_O, NULL},
        {"begin_inferred", begin_inferred, METH_O, NULL},
        {"end_inferred", end_inferred, METH_O, NULL},
        {"name_epoch", name_epoch, METH_VARARGS, NULL},
        {"count_inferred", count_inferred, METH_VARARGS, NULL},
        {0},
    };
    pthread_atfork(NULL, NULL, forget_place);
    return PyModule_AddFunctions(module, functions);
}
