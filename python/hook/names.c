/* From an object to its name. Python works a name out once; after that it takes one look-up. */
#include "hook.h"

#include <stdalign.h>

/* Python 3.10 has neither. */
extern void pause_tracing(PyThreadState *) __asm__("PyThreadState_EnterTracing")
    __attribute__((weak));
extern void resume_tracing(PyThreadState *) __asm__("PyThreadState_LeaveTracing")
    __attribute__((weak));

/* Added to an address in the cache's keys, to tell the questions about one object apart. */
enum { AS_CALLABLE, AS_INSTANCE, AS_ITERABLE, AS_OPERAND, AS_UPDATED_OPERAND, AS_MODULE };

/* Code that makes a new closure in each step would fill the cache without end. */
enum { MOST_CACHED = 1 << 16 };

/* The namer's answers for a type whose objects have names of their own, and a stand-in for each. */
enum { ASK_EACH_OBJECT, ASK_EACH_METHOD, ASK_EACH_TIME, ASK_COUNT };
static hook_name *const ask[ASK_COUNT] = {&(hook_name){0}, &(hook_name){0}, &(hook_name){0}};

static PyObject *namer, *known_names; /* The latter maps each answer to its hook_name's address. */
static hook_table cache;

/* The latest measured calls. A training step leaves little of ours in the processor's caches, so
 * this finds a row in one cache line. It is emptied whenever an object known to `cache` is freed.
 */
enum { RECENT_BITS = 8 };
typedef struct {
    alignas(32) uintptr_t key;
    PyObject *owner;
    long site;
    hook_row *row;
} recent_call;
static recent_call recent_calls[1 << RECENT_BITS];

static PyObject *forget_recent_calls(PyObject *module, PyObject *guard) {
    (void)module, (void)guard;
    memset(recent_calls, 0, sizeof recent_calls);
    return Py_BuildValue("");
}

void hook_set_namer(PyObject *new_namer) {
    namer = new_namer == Py_None ? NULL : new_namer;
    Py_IncRef(namer);
    if (namer)
        hook_forget_names();
}

void hook_forget_names(void) {
    memset(recent_calls, 0, sizeof recent_calls);
    hook_table_clear(&cache);
}

PyObject *hook_ask(PyObject *method, PyObject *const arguments[4]) {
    if (!namer)
        return Py_BuildValue("");
    if (pause_tracing)
        pause_tracing(PyThreadState_Get());
    PyObject *answer = PyObject_CallMethodObjArgs(namer, method, arguments[0], arguments[1],
                                                  arguments[2], arguments[3], NULL);
    if (resume_tracing)
        resume_tracing(PyThreadState_Get());
    return answer;
}

static hook_name *make_name(const char *text, const char *type, unsigned traits) {
    const size_t text_bytes = strlen(text) + 1, type_bytes = strlen(type) + 1;
    hook_name *name = calloc(1, sizeof *name + text_bytes + type_bytes);
    if (name) {
        name->traits = traits;
        memcpy(name->text, text, text_bytes);
        name->type = memcpy(name->text + text_bytes, type, type_bytes);
    }
    return name;
}

/* Equal answers share one name, and so one row at each site. */
static hook_name *intern_name(PyObject *answer) {
    if (!known_names && !(known_names = PyDict_New()))
        return NULL;
    PyObject *known = PyDict_GetItem(known_names, answer), *text, *type;
    if (known)
        return PyLong_AsVoidPtr(known);
    unsigned traits;
    if (!PyArg_ParseTuple(answer, "SSI", &text, &type, &traits))
        return NULL;
    hook_name *name = make_name(PyBytes_AsString(text), PyBytes_AsString(type), traits);
    PyObject *address = name ? PyLong_FromVoidPtr(name) : PyErr_NoMemory();
    if (!address || PyDict_SetItem(known_names, answer, address) < 0) {
        free(name);
        name = NULL;
    }
    Py_DecRef(address);
    return name;
}

hook_name *hook_name_of_part(hook_name *loop, hook_loop_part part) {
    static const char *const endings[HOOK_LOOP_PARTS] = {".__iter__", ".__next__", " (exhausted)"};
    if (loop->loop_parts[part])
        return loop->loop_parts[part];
    char text[1024];
    const size_t own_ending = loop->traits & HOOK_STARTS_LOOP ? strlen(endings[0]) : 0;
    snprintf(text, sizeof text, "%.*s%s", (int)(strlen(loop->text) - own_ending), loop->text,
             endings[part]);
    return loop->loop_parts[part] = make_name(text, "", loop->traits & HOOK_MAY_TRACE);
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

static void restore_dynamo_evaluator(PyObject *evaluator) {
    if (!evaluator)
        return;
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    Py_DecRef(swap_dynamo_evaluator(evaluator));
    Py_DecRef(evaluator);
    PyErr_Restore(type, exception, traceback);
}

PyObject *hook_call_unseen(PyObject *function, PyObject *arguments, PyObject *keywords) {
    if (!namer)
        return Py_BuildValue("");
    PyObject *evaluator = hook_dynamo_may_run() ? swap_dynamo_evaluator(Py_None) : NULL;
    if (pause_tracing)
        pause_tracing(PyThreadState_Get());
    PyObject *result = PyObject_Call(function, arguments, keywords);
    if (resume_tracing)
        resume_tracing(PyThreadState_Get());
    restore_dynamo_evaluator(evaluator);
    return result;
}

typedef struct {
    const char *method;
    PyObject *subject, *other; /* The latter may be NULL. */
} question;

/* Returns 1 if the answer may be kept. */
static int ask_namer(question asked, hook_name **name) {
    *name = NULL;
    if (!namer)
        return 0;
    PyObject *evaluator = swap_dynamo_evaluator(Py_None);
    PyObject *method = PyUnicode_InternFromString(asked.method);
    PyObject *answer =
        method ? hook_ask(method, (PyObject *[4]){asked.subject, asked.other}) : NULL;
    Py_DecRef(method);
    restore_dynamo_evaluator(evaluator);
    if (answer && PyLong_Check(answer))
        *name = ask[PyLong_AsSize_t(answer) % ASK_COUNT];
    else if (answer && answer != Py_None)
        *name = intern_name(answer);
    const bool answered = *name || answer == Py_None;
    Py_DecRef(answer);
    if (answered)
        return 1;
    /* So near the limit, the user's own call is the one that should fail. */
    if (!PyErr_ExceptionMatches(PyExc_RecursionError))
        return -1;
    PyErr_Clear();
    return 0;
}

typedef struct {
    uintptr_t key;
    PyObject *key_object, *owner; /* Either may be NULL. */
} identity;

static int remember(identity id, question asked, hook_name **name) {
    const int result = ask_namer(asked, name);
    if (result <= 0)
        return result;
    static PyMethodDef definition = {"forget_recent_calls", forget_recent_calls, METH_O, NULL};
    static PyObject *on_free;
    if (!on_free && !(on_free = PyCFunction_NewEx(&definition, NULL, NULL)))
        return -1;
    if (cache.count >= MOST_CACHED)
        hook_forget_names();
    hook_table_put(&cache,
                   (hook_entry){id.key, (uintptr_t)id.owner, hook_guard_of(id.key_object, on_free),
                                hook_guard_of(id.owner, on_free), *name});
    return 0;
}

static inline int look_up(identity id, question asked, hook_name **name) {
    const hook_entry *entry = hook_table_find(&cache, id.key, (uintptr_t)id.owner);
    if (!entry || !hook_still_guards(entry->key_guard, id.key_object) ||
        !hook_still_guards(entry->owner_guard, id.owner))
        return remember(id, asked, name);
    *name = entry->value;
    return 0;
}

static inline identity identify(void *object, int role, PyObject *owner) {
    return (identity){(uintptr_t)object + (uintptr_t)role, object, owner};
}

static inline PyObject *class_of(PyObject *self) {
    return !self || PyType_Check(self) ? self : (PyObject *)Py_TYPE(self);
}

/* One of a binding library's own class, such as nanobind's. */
static int name_of_foreign_method(question asked, hook_name **name) {
    PyObject *function = PyObject_GetAttrString(asked.subject, "__func__");
    PyObject *self = function ? PyObject_GetAttrString(asked.subject, "__self__") : NULL;
    PyErr_Clear();
    *name = NULL;
    const int result =
        self ? look_up(identify(function, AS_CALLABLE, class_of(self)), asked, name) : 0;
    Py_DecRef(function);
    Py_DecRef(self);
    return result;
}

/* Bound methods are made anew for each call, so they are known by their function and class. An
 * object with a `__call__` is known by its class. */
static inline identity identify_call(PyObject *callable) {
    PyTypeObject *type = Py_TYPE(callable);
    if (type == &PyMethod_Type) {
        const PyMethodObject *method = (PyMethodObject *)callable;
        return identify(method->im_func, AS_CALLABLE, class_of(method->im_self));
    }
    if (type == &PyFunction_Type || PyType_Check(callable))
        return identify(callable, AS_CALLABLE, NULL);
    if (type != &PyCFunction_Type && type->tp_base != &PyCFunction_Type)
        return identify(type, AS_INSTANCE, NULL);
    const PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
    return (identity){(uintptr_t)builtin->m_ml, NULL, class_of(builtin->m_self)};
}

static int name_of_call(identity id, PyObject *callable, hook_name **name) {
    const question asked = {"about_call", callable, NULL};
    *name = NULL;
    if (id.key_object && hook_is_users_function(id.key_object))
        return 0;
    if (id.key != (uintptr_t)id.key_object + AS_INSTANCE)
        return look_up(id, asked, name);
    if (look_up(id, (question){"about_calls_of_type", callable, NULL}, name) < 0)
        return -1;
    if (*name == ask[ASK_EACH_TIME])
        return ask_namer(asked, name) < 0 ? -1 : 0;
    if (*name == ask[ASK_EACH_METHOD])
        return name_of_foreign_method(asked, name);
    if (*name == ask[ASK_EACH_OBJECT])
        return look_up(identify(callable, AS_CALLABLE, NULL), asked, name);
    return 0;
}

int hook_row_of_call(PyObject *callable, long site, hook_row **row) {
    const identity id = identify_call(callable);
    const uint64_t hash = hook_hash(id.key + (uintptr_t)site, (uintptr_t)id.owner);
    recent_call *recent = &recent_calls[hash >> (64 - RECENT_BITS)];
    *row = recent->row;
    if (recent->key == id.key && recent->owner == id.owner && recent->site == site)
        return 0;
    hook_name *name;
    if (name_of_call(id, callable, &name) < 0)
        return -1;
    *row = hook_row_of(name, site);
    const hook_entry *entry = *row ? hook_table_find(&cache, id.key, (uintptr_t)id.owner) : NULL;
    if (entry && entry->value == name)
        *recent = (recent_call){id.key, id.owner, site, *row};
    return 0;
}

int hook_name_of_loop(PyObject *iterable, hook_name **name) {
    PyObject *type = (PyObject *)Py_TYPE(iterable);
    return look_up(identify(type, AS_ITERABLE, NULL), (question){"about_loop", type, NULL}, name);
}

int hook_name_of_product(PyObject *left, PyObject *right, bool in_place, hook_name **name) {
    const question asked = {in_place ? "about_product_in_place" : "about_product",
                            (PyObject *)Py_TYPE(left), (PyObject *)Py_TYPE(right)};
    return look_up(identify(asked.subject, in_place ? AS_UPDATED_OPERAND : AS_OPERAND, asked.other),
                   asked, name);
}

int hook_name_of_module(PyObject *module, hook_name **name) {
    return look_up(identify(module, AS_MODULE, NULL), (question){"about_module", module, NULL},
                   name);
}
