/* A tap stands in for a function of a framework, and tells an adapter when it is entered and left.
 * It adds no Python frame to the call, and hides the adapter from debuggers and from Dynamo. */
#include "hook.h"

#include "jouleflow/phase.h"

typedef struct {
    PyObject base;
    PyObject *function;
    hook_listener listener;
} tap;

/* What an adapter raises when a framework is not as it expects. Anything else, such as the
 * exception of a signal's handler, is the job's. */
static bool is_adapters_fault(void) {
    return PyErr_ExceptionMatches(PyExc_AttributeError) ||
           PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_LookupError) ||
           PyErr_ExceptionMatches(PyExc_ValueError);
}

static PyObject *tell(PyObject *callback, PyObject *arguments, PyObject *keywords) {
    static bool has_warned;
    PyObject *answer = hook_call_unseen(callback, arguments, keywords);
    const bool failed = !answer && is_adapters_fault();
    if (answer || !(failed || PyErr_ExceptionMatches(PyExc_RecursionError)))
        return answer;
    PyErr_Clear();
    if (failed && !has_warned)
        jf_warn("Some phases may be missing: a framework is not as Jouleflow knows it.");
    has_warned |= failed;
    return Py_BuildValue("");
}

PyObject *hook_tell_entry(const hook_listener *listener, PyObject *arguments, PyObject *keywords) {
    return listener->always || jf_measuring() ? tell(listener->enter, arguments, keywords)
                                              : Py_BuildValue("");
}

PyObject *hook_tell_exit(const hook_listener *listener, PyObject *token, PyObject *result) {
    if (token != Py_None && listener->leave != Py_None) {
        PyObject *type, *exception, *traceback;
        PyErr_Fetch(&type, &exception, &traceback);
        PyObject *arguments = PyTuple_Pack(2, token, result ? result : Py_None);
        PyObject *answer = arguments ? tell(listener->leave, arguments, NULL) : NULL;
        Py_DecRef(arguments);
        if (answer) {
            Py_DecRef(answer);
            PyErr_Restore(type, exception, traceback);
        } else {
            PyObject *owned[] = {type, exception, traceback, result};
            for (size_t i = 0; i < sizeof owned / sizeof(PyObject *); i++)
                Py_DecRef(owned[i]);
            result = NULL;
        }
    }
    Py_DecRef(token);
    return result;
}

static PyObject *call(PyObject *object, PyObject *arguments, PyObject *keywords) {
    const tap *self = (tap *)object;
    if (!self->function)
        return PyErr_Format(PyExc_TypeError, "this tap is not connected");
    PyObject *token = hook_tell_entry(&self->listener, arguments, keywords);
    return token ? hook_tell_exit(&self->listener, token,
                                  PyObject_Call(self->function, arguments, keywords))
                 : NULL;
}

static PyObject *bind(PyObject *self, PyObject *owner, PyObject *type) {
    (void)type;
    if (owner && owner != Py_None)
        return PyMethod_New(self, owner);
    Py_IncRef(self);
    return self;
}

/* What it is given lasts as long as the process. The subclass keeps its Python __call__ for
 * tracers, as the hook's does. */
static PyObject *connect_tap(PyObject *object, PyObject *arguments) {
    tap *self = (tap *)object;
    PyObject *function;
    hook_listener listener;
    if (!PyArg_ParseTuple(arguments, "OOOp", &function, &listener.enter, &listener.leave,
                          &listener.always))
        return NULL;
    Py_IncRef(self->function = function);
    Py_IncRef(listener.enter);
    Py_IncRef(listener.leave);
    self->listener = listener;
    Py_TYPE(object)->tp_call = call;
    return Py_BuildValue("");
}

PyObject *hook_make_tap_class(void) {
    static PyMethodDef methods[] = {{"_connect", connect_tap, METH_VARARGS, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_descr_get, (void *)bind}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"jouleflow.TapBase", sizeof(tap), 0, Py_TPFLAGS_BASETYPE, slots};
    return PyType_FromSpec(&spec);
}
