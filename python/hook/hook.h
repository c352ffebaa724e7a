/* The part of the instrumenter that runs at every call in the user's code.
 *
 * Besides the stable ABI, this uses only the leading fields of function, method, weak reference,
 * descriptor and type objects, which are the same in CPython 3.10 to 3.14. The GIL guards all of
 * its state. */
#ifndef JF_HOOK_H
#define JF_HOOK_H

#include <Python.h>
#include <stdbool.h>

#include "jouleflow/span.h"

/* A hash table keyed by two words. A zeroed one is empty. */
typedef struct {
    uintptr_t key, owner; /* A key is never 0. */
    PyObject *key_guard, *owner_guard;
    void *value;
} hook_entry;

typedef struct {
    hook_entry *entries;
    size_t count, capacity;
} hook_table;

static inline uint64_t hook_hash(uintptr_t key, uintptr_t owner) {
    return (key + owner * UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline hook_entry *hook_table_slot(const hook_table *table, uintptr_t key, uintptr_t owner) {
    for (size_t probe = hook_hash(key, owner) >> 32;; probe++) {
        hook_entry *entry = &table->entries[probe & (table->capacity - 1)];
        if (!entry->key || (entry->key == key && entry->owner == owner))
            return entry;
    }
}

static inline hook_entry *hook_table_find(const hook_table *table, uintptr_t key, uintptr_t owner) {
    hook_entry *entry = table->count ? hook_table_slot(table, key, owner) : NULL;
    return entry && entry->key ? entry : NULL;
}

/* Takes over the entry's guards, even when it fails for lack of memory. */
bool hook_table_put(hook_table *table, hook_entry entry);
void hook_table_clear(hook_table *table);

/* A table must not keep the user's objects alive, nor take a new object at an old address for the
 * old one. So a guard is a weak reference. Only what has none, such as a ufunc, is held. */
PyObject *hook_guard_of(PyObject *object, PyObject *on_free);

static inline bool hook_still_guards(const PyObject *guard, const PyObject *object) {
    return guard == object || (guard && Py_TYPE(guard) == &_PyWeakref_RefType &&
                               ((const PyWeakReference *)guard)->wr_object == object);
}

/* Drops the entries whose keys have been freed. Every key_guard must be a weak reference. */
void hook_table_prune(hook_table *table);

/* original_code.c */
bool hook_is_rewritten(PyObject *code);
int hook_remember_original(PyObject *rewritten, PyObject *original);
int hook_hide_rewritten_code(void);

static inline bool hook_is_users_function(PyObject *function) {
    return Py_TYPE(function) == &PyFunction_Type && hook_is_rewritten(PyFunction_GetCode(function));
}

/* names.c. jouleflow/instrument/traits.py has the same values, and says what each means. */
enum {
    HOOK_COMPILED = 1 << 0,
    HOOK_MAY_TRACE = 1 << 1,
    HOOK_STARTS_LOOP = 1 << 2,
    HOOK_ITERATES_FIRST = 1 << 3,
    HOOK_ITERATES_REST = 1 << 4,
    HOOK_IS_ITER = 1 << 5,
    HOOK_IS_NEXT = 1 << 6,
    HOOK_PROGRESS_BAR = 1 << 7,
    HOOK_MAY_DELEGATE = 1 << 8,
    HOOK_TAKES_ITERABLES = HOOK_ITERATES_FIRST | HOOK_ITERATES_REST | HOOK_IS_ITER | HOOK_IS_NEXT,
};

typedef enum { HOOK_LOOP_START, HOOK_LOOP_STEP, HOOK_LOOP_END, HOOK_LOOP_PARTS } hook_loop_part;

/* Lasts as long as the process. */
typedef struct hook_name {
    unsigned traits;
    struct hook_name *loop_parts[HOOK_LOOP_PARTS];
    const char *type;
    char text[];
} hook_name;

/* The namer is a jouleflow.instrument.questions.Namer; None stops it. */
void hook_set_namer(PyObject *namer);
void hook_forget_names(void);
/* Calls a method of the namer, unseen by debuggers and profilers. Gives None if it has stopped. */
PyObject *hook_ask(PyObject *method, PyObject *const arguments[4]);
/* Calls a function, unseen by those and by Dynamo. Gives None if the namer has stopped. */
PyObject *hook_call_unseen(PyObject *function, PyObject *arguments, PyObject *keywords);

/* Each gives NULL for what is not measured, and returns -1 with an exception set. */
int hook_name_of_loop(PyObject *iterable, hook_name **name);
int hook_name_of_product(PyObject *left, PyObject *right, bool in_place, hook_name **name);
int hook_name_of_module(PyObject *module, hook_name **name);
/* The name of one part of a loop over this. NULL if memory runs out. */
hook_name *hook_name_of_part(hook_name *loop, hook_loop_part part);

/* sites.c. A row is the calls of one name at one site, and lasts as long as the process. */
typedef struct {
    jf_label label;
    unsigned traits;
    hook_name *name;
    /* For arguments.c. The calls are cut into blocks, and one call in each is sampled. */
    uint32_t calls_before_sample, calls_after_sample, block_calls, planned_calls;
    uint64_t calls_before_arrays; /* Held back, so that a row with no arrays has no size. */
    bool has_had_arrays;
} hook_row;

enum { HOOK_NO_SITE = -1 };

PyObject *hook_add_site(PyObject *text);
/* NULL for no name, or if memory runs out. */
hook_row *hook_row_of(hook_name *name, long site);
void hook_restart_sampling(void);
/* In names.c, and like its functions. */
int hook_row_of_call(PyObject *callable, long site, hook_row **row);

/* regions.c. Nothing gets a span of its own inside a compiled region, or while one is traced. */
void hook_count_region(unsigned traits, int change);
bool hook_is_muted(void);
bool hook_dynamo_may_run(void);
/* Needs no GIL, but knows only the regions that are open as spans. */
bool hook_is_in_compiled_span(void);

/* spans.c. Under `--sync` a span waits for the GPU, whose work may be waiting for another of
 * Python's threads. So this lets go of the GIL meanwhile, if it is held. */
extern bool hook_spans_wait;
jf_span hook_next_span_waiting(jf_span span, jf_label label);

/* tasks.c. Without the GIL, the task that was last resumed stays so. */
extern PyObject *hook_task_variable;
PyObject *hook_follow_tasks(PyObject *module, PyObject *variable);
void hook_resume_task(void);

static inline jf_span hook_begin(const hook_row *row) {
    if (hook_task_variable)
        hook_resume_task();
    if (row->traits)
        hook_count_region(row->traits, 1);
    return hook_spans_wait ? hook_next_span_waiting(0, row->label) : jf_span_begin(row->label);
}

static inline void hook_end(const hook_row *row, jf_span span) {
    if (hook_spans_wait)
        hook_next_span_waiting(span, 0);
    else
        jf_span_end(span);
    if (row->traits)
        hook_count_region(row->traits, -1);
}

/* arguments.c. The arguments are in the form of a vector call, and `callable` may be NULL. Returns
 * -1 only if a signal's handler has raised. */
int hook_sample_now(hook_row *row, PyObject *callable, PyObject *const *values, size_t count,
                    PyObject *keywords);

static inline int hook_sample(hook_row *row, PyObject *callable, PyObject *const *values,
                              size_t count, PyObject *keywords) {
    return row->calls_before_sample-- ? 0 : hook_sample_now(row, callable, values, count, keywords);
}

/* loops.c. Those that wrap return a new reference, to the object itself if it is not measured. */
int hook_make_loop_class(void);
PyObject *hook_wrap_iterable(PyObject *iterable, long site);
/* As `iter`. The iterator is not wrapped, but is known by its loop's name from now on. */
PyObject *hook_start_loop(PyObject *iterable, long site);
void hook_remember_origin(PyObject *iterator, hook_name *loop);

/* products.c */
int hook_make_operand_class(void);
PyObject *hook_wrap_operand(PyObject *operand, long site);
PyObject *hook_multiply(PyObject *left, PyObject *right, bool in_place, long site);

/* call.c. The hook is an instance of a Python subclass of the base. Taking it over makes the
 * interpreter run our C code for its calls, while tracers still find its Python __call__. */
PyObject *hook_make_base_class(void);
int hook_take_over_calls(PyObject *hook);

/* taps.c. jouleflow/instrument/phases/taps.py says what a listener is told. */
typedef struct {
    PyObject *enter, *leave;
    int always;
} hook_listener;

PyObject *hook_make_tap_class(void);
/* Gives a token for the next, or NULL if the job has been interrupted. */
PyObject *hook_tell_entry(const hook_listener *listener, PyObject *arguments, PyObject *keywords);
/* Takes over the token and the result, which may be NULL. Gives the result. */
PyObject *hook_tell_exit(const hook_listener *listener, PyObject *token, PyObject *result);

/* place.c and torch_steps.c */
int hook_add_place_functions(PyObject *module);
int hook_add_step_functions(PyObject *module);

/* torch_modules.c. Takes `Module.__call__` and `Module._call_impl`. */
int hook_watch_modules(PyObject *call, PyObject *call_impl);
/* Tells of each call of a module that is within no other. Takes `Module.__call__`, and keeps the
 * listener's references. */
int hook_watch_outermost_modules(PyObject *call, hook_listener listener);

/* torch_operators.c. Takes the path of libtorch_cpu.so, and returns what is wrong, or NULL. */
const char *hook_watch_operators(const char *library_path);

#endif
