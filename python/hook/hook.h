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
    long value;
} hook_entry;

typedef struct {
    hook_entry *entries;
    size_t count, capacity;
} hook_table;

static inline hook_entry *hook_table_slot(const hook_table *table, uintptr_t key, uintptr_t owner) {
    const uint64_t hash =
        (key + owner * UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t probe = hash >> 32;; probe++) {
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

/* original_code.c */
bool hook_is_rewritten(PyObject *code);
int hook_remember_original(PyObject *rewritten, PyObject *original);
int hook_hide_rewritten_code(void);

/* names.c. The namer has the two functions of jouleflow.instrument.names.Namer; None stops it. */
void hook_set_namer(PyObject *namer);
PyObject *hook_add_site(PyObject *text);
/* 0 for a callable that is not measured. Returns -1 with an exception set. */
int hook_label_of(PyObject *callable, long site, jf_label *label);

/* call.c. The hook is an instance of a Python subclass of the base. Taking it over makes the
 * interpreter run our C code for its calls, while tracers still find its Python __call__. */
PyObject *hook_make_base_class(void);
int hook_take_over_calls(PyObject *hook);

#endif
