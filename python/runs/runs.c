#include "runs.h"

#include <dlfcn.h>
#include <stdbool.h>

runs_library runs;

/* Zeroed memory that lasts as long as the list. */
static void *allocate(PyObject *kept, size_t bytes) {
    PyObject *room = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes + 1);
    void *memory = room && PyList_Append(kept, room) == 0 ? PyByteArray_AsString(room) : NULL;
    Py_XDECREF(room);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static bool refuse_feeds(void) {
    PyErr_SetString(PyExc_TypeError, "a run takes a mapping from input names to arrays");
    return false;
}

static bool read_feed(const runs_tools *tools, PyObject *pair, PyObject *kept, jf_feed *feed) {
    PyObject *name = PyTuple_GetItem(pair, 0), *value = name ? PyTuple_GetItem(pair, 1) : NULL;
    if (!value || !PyUnicode_Check(name))
        return refuse_feeds();
    PyObject *bytes = PyUnicode_AsEncodedString(name, "utf-8", "surrogateescape");
    feed->name = bytes && PyList_Append(kept, bytes) == 0 ? PyBytes_AsString(bytes) : NULL;
    Py_XDECREF(bytes);
    feed->tensor = feed->name ? runs_wrap(tools, name, value, kept) : NULL;
    return feed->tensor;
}

static bool read_feeds(const runs_tools *tools, PyObject *feeds, PyObject *names, PyObject *kept,
                       jf_map_item *item) {
    if (!PyDict_Check(feeds) && PyObject_IsInstance(feeds, tools->mapping_type) != 1)
        return refuse_feeds();
    PyObject *pairs = PyMapping_Items(feeds);
    if (!pairs)
        return false;
    const size_t count = (size_t)PyList_Size(pairs), output_count = (size_t)PyTuple_Size(names);
    jf_feed *read = allocate(kept, count * sizeof *read + output_count * sizeof(jf_tensor *));
    bool ok = read;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_feed(tools, PyList_GetItem(pairs, (Py_ssize_t)i), kept, &read[i]);
    Py_DECREF(pairs);
    if (ok)
        *item = (jf_map_item){
            .feeds = read, .feed_count = count, .outputs = (jf_tensor **)(read + count)};
    return ok;
}

static PyObject *new_error(const runs_tools *tools, const char *message) {
    return PyObject_CallFunction(
        tools->error_type, "N",
        PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"));
}

static PyObject *raise_error(const runs_tools *tools, const jf_error *err) {
    PyObject *error = new_error(tools, err->message);
    if (error)
        PyErr_SetObject(tools->error_type, error);
    Py_XDECREF(error);
    return NULL;
}

/* Puts the outputs in a dictionary. If that is NULL, or this fails, they are freed. */
static PyObject *take_outputs(const runs_tools *tools, jf_tensor **outputs, PyObject *names,
                              PyObject *result) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(names); i++) {
        if (!result) {
            runs.jf_tensor_free(outputs[i]);
            continue;
        }
        PyObject *array = runs_unwrap(tools, outputs[i]);
        if (!array || PyDict_SetItem(result, PyTuple_GetItem(names, i), array) != 0)
            Py_CLEAR(result);
        Py_XDECREF(array);
    }
    return result;
}

/* run(session's address, output names, feeds) gives the outputs by name. */
static PyObject *run(PyObject *module, PyObject *arguments) {
    const runs_tools *tools = PyModule_GetState(module);
    PyObject *address, *names, *feeds, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "OO!O", &address, &PyTuple_Type, &names, &feeds))
        return NULL;
    jf_session *session = PyLong_AsVoidPtr(address);
    PyObject *kept = session ? PyList_New(0) : NULL;
    jf_map_item item;
    if (kept && read_feeds(tools, feeds, names, kept, &item)) {
        jf_error err;
        PyThreadState *state = PyEval_SaveThread();
        const jf_status status =
            runs.jf_session_run(session, item.feeds, item.feed_count, item.outputs, &err);
        PyEval_RestoreThread(state);
        result = status == JF_OK ? take_outputs(tools, item.outputs, names, PyDict_New())
                                 : raise_error(tools, &err);
    }
    Py_XDECREF(kept);
    return result;
}

/* Feeds that cannot be read get their error as their result. Returns how many can, or -1. */
static Py_ssize_t read_all(const runs_tools *tools, PyObject *all_feeds, PyObject *names,
                           PyObject *kept, jf_map_item *items, PyObject *results) {
    Py_ssize_t count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(all_feeds); i++) {
        if (read_feeds(tools, PyTuple_GetItem(all_feeds, i), names, kept, &items[count])) {
            count++;
            PyList_SetItem(results, i, Py_NewRef(Py_None));
            continue;
        }
        if (!PyErr_ExceptionMatches(tools->error_type))
            return -1;
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        PyErr_NormalizeException(&type, &error, &traceback);
        PyList_SetItem(results, i, error);
        Py_XDECREF(type);
        Py_XDECREF(traceback);
    }
    return count;
}

/* Every item is released, whether or not this succeeds. */
static bool fill_results(const runs_tools *tools, jf_map_item *item, PyObject *names,
                         PyObject *results) {
    bool ok = true;
    for (Py_ssize_t i = 0; i < PyList_Size(results); i++) {
        if (PyList_GetItem(results, i) != Py_None)
            continue;
        PyObject *result = NULL;
        if (item->status == JF_OK)
            result = take_outputs(tools, item->outputs, names, ok ? PyDict_New() : NULL);
        else if (ok)
            result = new_error(tools, item->message ? item->message : "out of memory");
        runs.jf_text_free(item++->message);
        ok = result && PyList_SetItem(results, i, result) == 0;
    }
    return ok;
}

/* map(session's address, output names, tuple of feeds, workers) gives outputs or an error for each.
 */
static PyObject *map(PyObject *module, PyObject *arguments) {
    const runs_tools *tools = PyModule_GetState(module);
    PyObject *address, *names, *all_feeds;
    int workers;
    if (!PyArg_ParseTuple(arguments, "OO!O!i", &address, &PyTuple_Type, &names, &PyTuple_Type,
                          &all_feeds, &workers))
        return NULL;
    jf_session *session = PyLong_AsVoidPtr(address);
    PyObject *kept = session ? PyList_New(0) : NULL;
    PyObject *results = kept ? PyList_New(PyTuple_Size(all_feeds)) : NULL;
    jf_map_item *items =
        results ? allocate(kept, (size_t)PyList_Size(results) * sizeof *items) : NULL;
    const Py_ssize_t count = items ? read_all(tools, all_feeds, names, kept, items, results) : -1;
    bool ok = count >= 0;
    if (ok) {
        jf_error err;
        PyThreadState *state = PyEval_SaveThread();
        const jf_status status = runs.jf_session_map(session, items, (size_t)count, workers, &err);
        PyEval_RestoreThread(state);
        const bool began =
            status == JF_OK || (count > 0 && (items->status != JF_INTERRUPTED || items->message));
        ok = began ? fill_results(tools, items, names, results) : raise_error(tools, &err) != NULL;
    }
    Py_XDECREF(kept);
    if (!ok)
        Py_CLEAR(results);
    return results;
}

/* set_up(library's handle, then the Python objects of runs_tools) comes before all else. */
static PyObject *set_up(PyObject *module, PyObject *arguments) {
    runs_tools *tools = PyModule_GetState(module);
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "OOOOOOOO", &handle, &tools->array_type, &tools->scalar_type,
                          &tools->as_array, &tools->error_type, &tools->mapping_type,
                          &tools->wrap_other, &tools->unwrap_other))
        return NULL;
    Py_INCREF(arguments); /* They last as long as the process. */
#define FIND(name)                                                                                 \
    if (!(*(void **)&runs.name = dlsym(PyLong_AsVoidPtr(handle), #name)))                          \
        return PyErr_Format(PyExc_ImportError, "libjouleflow has no %s", #name);
    RUNS_FUNCTIONS(FIND)
    tools->struct_name = PyUnicode_InternFromString("__array_struct__");
    tools->owner_type = tools->struct_name ? PyType_FromSpec(&runs_owner_spec) : NULL;
    return tools->owner_type ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {{"run", run, METH_VARARGS, NULL},
                                  {"map", map, METH_VARARGS, NULL},
                                  {"set_up", set_up, METH_VARARGS, NULL},
                                  {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_runs",
                                 .m_size = sizeof(runs_tools), .m_methods = functions};

PyMODINIT_FUNC PyInit__runs(void);  // NOLINT(bugprone-reserved-identifier): Python's name
PyMODINIT_FUNC PyInit__runs(void) { // NOLINT(bugprone-reserved-identifier)
    return PyModuleDef_Init(&definition);
}
