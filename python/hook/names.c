/* From a callable to its label. Python works a name out once; after that it takes two look-ups. */
#include "hook.h"

/* Values in the cache. Those from 0 up are indices into names. */
enum { NOT_MEASURED = -1, ASK_EACH_OBJECT = -2, ASK_EACH_TIME = -3 };

/* Code that makes a new closure in each step would fill the cache without end. */
enum { MOST_CACHED = 1 << 16 };

static PyObject *namer;
static PyObject *names, *name_numbers,
    *sites; /* Lists of UTF-8 bytes, and an index of the first. */
static hook_table cache, labels;

void hook_set_namer(PyObject *new_namer) {
    namer = new_namer == Py_None ? NULL : new_namer;
    Py_IncRef(namer);
    if (namer)
        hook_table_clear(&cache);
}

static long append_text(PyObject **list, PyObject *text) {
    if (!*list && !(*list = PyList_New(0)))
        return -1;
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "replace");
    const int result = bytes ? PyList_Append(*list, bytes) : -1;
    Py_DecRef(bytes);
    return result < 0 ? -1 : (long)PyList_Size(*list) - 1;
}

PyObject *hook_add_site(PyObject *text) {
    const long site = append_text(&sites, text);
    return site < 0 ? NULL : PyLong_FromLong(site);
}

static int number_name(PyObject *name, long *number) {
    if (!name_numbers && !(name_numbers = PyDict_New()))
        return -1;
    PyObject *known = PyDict_GetItem(name_numbers, name);
    *number = known ? PyLong_AsLong(known) : append_text(&names, name);
    if (known || *number < 0)
        return known ? 0 : -1;
    PyObject *added = PyLong_FromLong(*number);
    const int result = added ? PyDict_SetItem(name_numbers, name, added) : -1;
    Py_DecRef(added);
    return result;
}

/* Inside torch.compile, Dynamo would try to compile the namer's frames. Returns its earlier frame
 * evaluator, or NULL (with no exception) if Dynamo is not loaded. */
static PyObject *swap_dynamo_evaluator(PyObject *evaluator) {
    PyObject *modules = PySys_GetObject("modules");
    PyObject *module = modules && PyDict_Check(modules)
                           ? PyDict_GetItemString(modules, "torch._C._dynamo.eval_frame")
                           : NULL;
    PyObject *earlier =
        module ? PyObject_CallMethod(module, "set_eval_frame", "(O)", evaluator) : NULL;
    if (module && !earlier)
        PyErr_Clear();
    return earlier;
}

/* The answer is a name, None, or one of the ASK values. */
static int ask_namer(const char *question, PyObject *callable, long *value) {
    *value = NOT_MEASURED;
    PyObject *evaluator = swap_dynamo_evaluator(Py_None);
    PyObject *answer = PyObject_CallMethod(namer, question, "(O)", callable);
    if (evaluator) {
        PyObject *type, *exception, *traceback;
        PyErr_Fetch(&type, &exception, &traceback);
        Py_DecRef(swap_dynamo_evaluator(evaluator));
        Py_DecRef(evaluator);
        PyErr_Restore(type, exception, traceback);
    }
    if (!answer)
        return -1;
    int result = 0;
    if (PyUnicode_Check(answer))
        result = number_name(answer, value);
    else if (answer != Py_None)
        *value = PyLong_AsLong(answer) == ASK_EACH_OBJECT ? ASK_EACH_OBJECT : ASK_EACH_TIME;
    Py_DecRef(answer);
    return result;
}

/* The cache must not keep the user's objects alive, nor take a new object at an old address for the
 * old one. Only what cannot be referred to weakly, such as a ufunc, is held. */
static PyObject *guard_of(PyObject *object) {
    PyObject *guard = object ? PyWeakref_NewRef(object, NULL) : NULL;
    if (object && !guard) {
        PyErr_Clear();
        Py_IncRef(guard = object);
    }
    return guard;
}

static inline bool still_guards(const PyObject *guard, const PyObject *object) {
    return guard == object || (guard && Py_TYPE(guard) == &_PyWeakref_RefType &&
                               ((const PyWeakReference *)guard)->wr_object == object);
}

typedef struct {
    uintptr_t key;
    PyObject *key_object, *owner; /* Either may be NULL. */
} identity;

static int remember(identity id, const char *question, PyObject *callable, long *value) {
    *value = NOT_MEASURED;
    if (!namer)
        return 0;
    if (ask_namer(question, callable, value) < 0)
        return -1;
    if (cache.count >= MOST_CACHED)
        hook_table_clear(&cache);
    hook_table_put(&cache, (hook_entry){id.key, (uintptr_t)id.owner, guard_of(id.key_object),
                                        guard_of(id.owner), *value});
    return 0;
}

static inline int look_up(identity id, const char *question, PyObject *callable, long *value) {
    const hook_entry *entry = hook_table_find(&cache, id.key, (uintptr_t)id.owner);
    if (!entry || !still_guards(entry->key_guard, id.key_object) ||
        !still_guards(entry->owner_guard, id.owner))
        return remember(id, question, callable, value);
    *value = entry->value;
    return 0;
}

static inline PyObject *class_of(PyObject *self) {
    return !self || PyType_Check(self) ? self : (PyObject *)Py_TYPE(self);
}

static inline bool is_users_function(PyObject *function) {
    return Py_TYPE(function) == &PyFunction_Type && hook_is_rewritten(PyFunction_GetCode(function));
}

/* Bound methods are made anew for each call, so they are known by their function and class. */
static inline int name_of(PyObject *callable, long *name) {
    PyTypeObject *type = Py_TYPE(callable);
    *name = NOT_MEASURED;
    if (type == &PyCFunction_Type || type->tp_base == &PyCFunction_Type) {
        const PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
        return look_up((identity){(uintptr_t)builtin->m_ml, NULL, class_of(builtin->m_self)},
                       "name", callable, name);
    }
    const PyMethodObject *method = type == &PyMethod_Type ? (PyMethodObject *)callable : NULL;
    PyObject *function = method ? method->im_func : callable;
    if (is_users_function(function))
        return 0;
    const identity own = {(uintptr_t)function, function, method ? class_of(method->im_self) : NULL};
    if (!method && type != &PyFunction_Type && !PyType_Check(callable)) {
        /* The odd address keeps an instance apart from a call of its class. */
        if (look_up((identity){(uintptr_t)type | 1, (PyObject *)type, NULL}, "name_for_type",
                    callable, name) < 0)
            return -1;
        if (*name == ASK_EACH_TIME)
            return namer ? ask_namer("name", callable, name) : 0;
        if (*name != ASK_EACH_OBJECT)
            return 0;
    }
    return look_up(own, "name", callable, name);
}

int hook_label_of(PyObject *callable, long site, jf_label *label) {
    *label = 0;
    long name;
    if (name_of(callable, &name) < 0) {
        /* So near the limit, the user's own call is the one that should fail. */
        if (!PyErr_ExceptionMatches(PyExc_RecursionError))
            return -1;
        PyErr_Clear();
        return 0;
    }
    if (name < 0)
        return 0;
    const hook_entry *entry = hook_table_find(&labels, (uintptr_t)name + 1, (uintptr_t)site);
    if (entry) {
        *label = (jf_label)entry->value;
        return 0;
    }
    const bool is_known_site = sites && 0 <= site && site < PyList_Size(sites);
    *label = jf_label_get(PyBytes_AsString(PyList_GetItem(names, name)), NULL,
                          is_known_site ? PyBytes_AsString(PyList_GetItem(sites, site)) : NULL);
    hook_table_put(&labels, (hook_entry){(uintptr_t)name + 1, (uintptr_t)site, .value = *label});
    return 0;
}
