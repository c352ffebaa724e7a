/* The module as Python sees it. jouleflow/instrument/native.py gives its types. */
#include "hook.h"

static PyObject *none_unless_failed(int result) {
    return result < 0 ? NULL : Py_BuildValue("");
}

static PyObject *install(PyObject *module, PyObject *hook) {
    (void)module;
    return none_unless_failed(hook_take_over_calls(hook) < 0 ? -1 : hook_hide_rewritten_code());
}

static PyObject *set_namer(PyObject *module, PyObject *namer) {
    (void)module;
    hook_set_namer(namer);
    hook_restart_sampling();
    return none_unless_failed(0);
}

static PyObject *forget_names(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hook_forget_names();
    return none_unless_failed(0);
}

static PyObject *is_users(PyObject *module, PyObject *code_or_function) {
    (void)module;
    return PyBool_FromLong(hook_is_rewritten(code_or_function) ||
                           hook_is_users_function(code_or_function));
}

static PyObject *watch_modules(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *call, *call_impl;
    if (!PyArg_UnpackTuple(arguments, "watch_modules", 2, 2, &call, &call_impl))
        return NULL;
    return none_unless_failed(hook_watch_modules(call, call_impl));
}

static PyObject *watch_operators(PyObject *module, PyObject *path) {
    (void)module;
    const char *bytes = PyBytes_AsString(path);
    return bytes ? Py_BuildValue("z", hook_watch_operators(bytes)) : NULL;
}

static PyObject *add_site(PyObject *module, PyObject *text) {
    (void)module;
    return hook_add_site(text);
}

static PyObject *remember_original(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *rewritten, *original;
    if (!PyArg_UnpackTuple(arguments, "remember_original", 2, 2, &rewritten, &original))
        return NULL;
    return none_unless_failed(hook_remember_original(rewritten, original));
}

static PyObject *begin_call(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name, *type;
    return PyArg_ParseTuple(arguments, "ss", &name, &type)
               ? PyLong_FromUnsignedLongLong(jf_span_begin(jf_label_get(name, type, NULL)))
               : NULL;
}

static PyObject *end_call(PyObject *module, PyObject *number) {
    (void)module;
    const jf_span span = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    jf_span_end(span);
    return none_unless_failed(0);
}

static PyObject *warn(PyObject *module, PyObject *text) {
    (void)module;
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "replace");
    if (bytes)
        jf_warn(PyBytes_AsString(bytes));
    Py_DecRef(bytes);
    return none_unless_failed(bytes ? 0 : -1);
}

static PyObject *note_version(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *library, *version;
    if (PyArg_ParseTuple(arguments, "ss", &library, &version))
        jf_note_version(library, version);
    /* A version that is not text is left out, and must not stop the job. */
    PyErr_Clear();
    return none_unless_failed(0);
}

static PyObject *note_script(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name, *path;
    PyObject *content;
    if (!PyArg_ParseTuple(arguments, "yyS", &name, &path, &content))
        return NULL;
    jf_note_script(name, path, PyBytes_AsString(content), (size_t)PyBytes_Size(content));
    return none_unless_failed(0);
}

static PyObject *is_measured(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(jf_measuring());
}

/* As the interpreter does after a script, so that its output comes before its traceback. */
static void flush_standard_streams(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    const char *names[] = {"stderr", "stdout"};
    for (size_t i = 0; i < 2; i++) {
        PyObject *stream = PySys_GetObject(names[i]);
        Py_DecRef(stream ? PyObject_CallMethod(stream, "flush", NULL) : NULL);
        PyErr_Clear();
    }
    PyErr_Restore(type, exception, traceback);
}

/* Calls its first argument for (code, globals) and runs that, with no Python frame beneath. */
static PyObject *run_main(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *prepare = PyTuple_GetItem(arguments, 0), *code, *globals;
    PyObject *prepared = prepare ? PyObject_CallNoArgs(prepare) : NULL;
    PyObject *result = NULL;
    if (prepared && PyArg_UnpackTuple(prepared, "run_main", 2, 2, &code, &globals))
        result = PyEval_EvalCode(code, globals, globals);
    flush_standard_streams();
    Py_DecRef(prepared);
    return result;
}

static PyMethodDef functions[] = {
    {"install", install, METH_O, NULL},
    {"set_namer", set_namer, METH_O, NULL},
    {"forget_names", forget_names, METH_NOARGS, NULL},
    {"is_users", is_users, METH_O, NULL},
    {"watch_modules", watch_modules, METH_VARARGS, NULL},
    {"watch_operators", watch_operators, METH_O, NULL},
    {"follow_tasks", hook_follow_tasks, METH_O, NULL},
    {"add_site", add_site, METH_O, NULL},
    {"remember_original", remember_original, METH_VARARGS, NULL},
    {"begin_call", begin_call, METH_VARARGS, NULL},
    {"end_call", end_call, METH_O, NULL},
    {"warn", warn, METH_O, NULL},
    {"note_version", note_version, METH_VARARGS, NULL},
    {"note_script", note_script, METH_VARARGS, NULL},
    {"is_measured", is_measured, METH_NOARGS, NULL},
    {"run_main", run_main, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__hook(void);

PyMODINIT_FUNC PyInit__hook(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_hook", .m_size = -1,
                                     .m_methods = functions};
    hook_spans_wait = getenv("JOULEFLOW_SYNC");
    PyObject *module = PyModule_Create2(&definition, PYTHON_ABI_VERSION);
    const bool has_classes =
        module && hook_make_loop_class() == 0 && hook_make_operand_class() == 0;
    PyObject *tap = has_classes ? hook_make_tap_class() : NULL;
    const bool has_marks = tap && PyModule_AddObjectRef(module, "TapBase", tap) == 0 &&
                           hook_add_place_functions(module) == 0 &&
                           hook_add_step_functions(module) == 0;
    Py_DecRef(tap);
    PyObject *base = has_marks ? hook_make_base_class() : NULL;
    if (base && PyModule_AddObject(module, "HookBase", base) == 0)
        return module;
    Py_DecRef(base);
    Py_DecRef(module);
    return NULL;
}
