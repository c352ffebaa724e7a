/* An event loop gives no word of which task it runs. So once the job has opened a span in one, each
 * call asks the context variable that holds the latest such span. */
#include "hook.h"

PyObject *hook_task_variable;

void hook_resume_task(void) {
    PyObject *span = NULL;
    if (PyGILState_Check() && PyContextVar_Get(hook_task_variable, NULL, &span) == 0 && span &&
        PyLong_Check(span))
        jf_task_resume(PyLong_AsUnsignedLongLongMask(span));
    Py_DecRef(span);
}

PyObject *hook_follow_tasks(PyObject *module, PyObject *variable) {
    (void)module;
    if (!PyContextVar_CheckExact(variable)) {
        PyErr_SetString(PyExc_TypeError, "tasks are followed through a context variable");
        return NULL;
    }
    PyObject *earlier = hook_task_variable;
    Py_IncRef(hook_task_variable = variable);
    Py_DecRef(earlier);
    return Py_BuildValue("");
}
