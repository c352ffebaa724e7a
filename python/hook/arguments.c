/* Chooses the calls whose arguments are sampled. jouleflow/instrument/arguments.py reads them.
 *
 * A row's calls are cut into blocks, and one call of each, drawn at random, stands for the block.
 * So every call has the same expected weight, whatever the period of the sizes. */
#include "hook.h"

#include <time.h>

/* A block is a share of the calls so far. It grows quickly to the usual size, and on from there
 * only for a row that has hundreds of samples, where a sample's microseconds would add up. */
enum { EARLY_SHARE = 4, USUAL_BLOCK_CALLS = 64, LATE_SHARE = 256, LARGEST_BLOCK_CALLS = 1024 };

/* The job's own generators must not be drawn from. */
static uint32_t draw_below(uint32_t limit) {
    static uint64_t state;
    struct timespec now;
    if (!state && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        state = (uint64_t)now.tv_nsec;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((state >> 32) * limit >> 32);
}

static void plan_next_sample(hook_row *row) {
    if (row->block_calls < LARGEST_BLOCK_CALLS) {
        row->planned_calls += row->block_calls;
        const uint32_t early = Py_MIN(row->planned_calls / EARLY_SHARE, USUAL_BLOCK_CALLS);
        const uint32_t late = row->planned_calls / LATE_SHARE;
        row->block_calls = Py_MAX(1, Py_MAX(early, late));
    }
    const uint32_t place = draw_below(row->block_calls);
    row->calls_before_sample = row->calls_after_sample + place;
    row->calls_after_sample = row->block_calls - 1 - place;
}

static PyObject *receiver_of(PyObject *callable) {
    if (!callable)
        return Py_None;
    PyTypeObject *type = Py_TYPE(callable);
    if (type == &PyMethod_Type)
        return ((PyMethodObject *)callable)->im_self;
    const bool is_builtin = type == &PyCFunction_Type || type->tp_base == &PyCFunction_Type;
    PyObject *receiver = is_builtin ? ((PyCFunctionObject *)callable)->m_self : NULL;
    return receiver ? receiver : Py_None;
}

static PyObject *describe(jf_label label, PyObject *receiver, PyObject *const *values, size_t count,
                          PyObject *keywords) {
    static PyObject *method;
    if (!method && !(method = PyUnicode_InternFromString("about_arguments")))
        return NULL;
    const Py_ssize_t total = (Py_ssize_t)count + (keywords ? PyTuple_Size(keywords) : 0);
    PyObject *tuple = PyTuple_New(total), *number = PyLong_FromUnsignedLong(label);
    for (Py_ssize_t i = 0; tuple && i < total; i++) {
        Py_IncRef(values[i]);
        PyTuple_SetItem(tuple, i, values[i]);
    }
    PyObject *const arguments[4] = {number, receiver, tuple, keywords};
    PyObject *answer = tuple && number ? hook_ask(method, arguments) : NULL;
    Py_DecRef(tuple);
    Py_DecRef(number);
    return answer;
}

static void note(hook_row *row, double bytes, const char *shapes, uint32_t calls) {
    row->has_had_arrays |= shapes[0] != '\0';
    if (!row->has_had_arrays) {
        row->calls_before_arrays += calls;
        return;
    }
    while (row->calls_before_arrays > 0) {
        const uint32_t earlier = (uint32_t)Py_MIN(row->calls_before_arrays, UINT16_MAX);
        jf_note_arguments(row->label, 0, NULL, earlier);
        row->calls_before_arrays -= earlier;
    }
    jf_note_arguments(row->label, bytes, shapes, calls);
}

int hook_sample_now(hook_row *row, PyObject *callable, PyObject *const *values, size_t count,
                    PyObject *keywords) {
    const uint32_t calls = row->block_calls;
    plan_next_sample(row);
    if (!jf_measuring())
        return 0;
    PyObject *answer = describe(row->label, receiver_of(callable), values, count, keywords);
    if (!answer) {
        if (!PyErr_ExceptionMatches(PyExc_RecursionError) &&
            !PyErr_ExceptionMatches(PyExc_MemoryError))
            return -1;
        PyErr_Clear();
        return 0;
    }
    double bytes;
    const char *shapes;
    if (answer != Py_None && PyArg_ParseTuple(answer, "ds", &bytes, &shapes))
        note(row, bytes, shapes, calls);
    PyErr_Clear();
    Py_DecRef(answer);
    return 0;
}
