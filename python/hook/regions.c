/* A compiled region is one call. The user's Python that runs within it, while it is traced or
 * between two of Dynamo's graphs, gets no spans.
 *
 * A region that the user calls is known by its name. One that a library enters, as `Model.fit` or
 * `lax.scan` do, is known by its frames, which are searched only when there is cause. */
#include "hook.h"

#include <frameobject.h>

extern void *
frame_evaluator_of(PyInterpreterState *) __asm__("_PyInterpreterState_GetEvalFrameFunc")
    __attribute__((weak));
extern void default_frame_evaluator(void) __asm__("_PyEval_EvalFrameDefault") __attribute__((weak));

static const struct {
    const char *file, *function; /* NULL for any function. */
} tracers[] = {
    {"/torch/_dynamo/eval_frame.py", NULL},
    {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr"},
    {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic"},
    {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_nocache"},
    {"/tensorflow/python/framework/func_graph.py", "func_graph_from_py_func"},
};

enum { MOST_CODES = 1 << 14 };

static _Thread_local struct {
    int compiled, may_trace; /* Open spans with each trait. */
} open_spans;

/* By code object. The value is not NULL for a tracer's. */
static hook_table codes;

void hook_count_region(unsigned traits, int change) {
    open_spans.compiled += traits & HOOK_COMPILED ? change : 0;
    open_spans.may_trace += traits & HOOK_MAY_TRACE ? change : 0;
}

bool hook_is_in_compiled_span(void) {
    return open_spans.compiled > 0;
}

static bool matches_tracer(PyObject *code) {
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    PyObject *function = file ? PyObject_GetAttrString(code, "co_name") : NULL;
    const char *path = function ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    bool found = false;
    for (size_t i = 0; path && !found && i < sizeof tracers / sizeof *tracers; i++)
        found = strstr(path, tracers[i].file) &&
                (!tracers[i].function ||
                 PyUnicode_CompareWithASCIIString(function, tracers[i].function) == 0);
    PyErr_Clear();
    Py_DecRef(file);
    Py_DecRef(function);
    return found;
}

static bool is_tracers(PyObject *code) {
    const hook_entry *entry = hook_table_find(&codes, (uintptr_t)code, 0);
    if (entry && hook_still_guards(entry->key_guard, code))
        return entry->value;
    if (codes.count >= MOST_CODES)
        hook_table_clear(&codes);
    const bool found = matches_tracer(code);
    hook_table_put(&codes, (hook_entry){(uintptr_t)code, 0, hook_guard_of(code, NULL),
                                        .value = found ? code : NULL});
    return found;
}

static bool has_tracers_frame(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    Py_IncRef((PyObject *)frame);
    bool found = false;
    while (frame) {
        PyObject *code = (PyObject *)PyFrame_GetCode(frame);
        found = is_tracers(code);
        PyFrameObject *caller = found ? NULL : PyFrame_GetBack(frame);
        Py_DecRef(code);
        Py_DecRef((PyObject *)frame);
        frame = caller;
    }
    return found;
}

/* Dynamo replaces the interpreter's evaluator while any thread is in a compiled region. */
static inline bool dynamo_may_run(void) {
    return frame_evaluator_of &&
           frame_evaluator_of(PyInterpreterState_Get()) != (void *)default_frame_evaluator;
}

bool hook_dynamo_may_run(void) {
    return !frame_evaluator_of || dynamo_may_run();
}

bool hook_is_muted(void) {
    return open_spans.compiled > 0 ||
           ((open_spans.may_trace > 0 || dynamo_may_run()) && has_tracers_frame());
}
