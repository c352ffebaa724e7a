#include "hook.h"

bool hook_spans_wait;

jf_span hook_next_span_waiting(jf_span span, jf_label label) {
    PyThreadState *state = PyGILState_Check() ? PyEval_SaveThread() : NULL;
    span = jf_span_next(span, label);
    if (state)
        PyEval_RestoreThread(state);
    return span;
}
