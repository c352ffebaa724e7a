#include "hook.h"

static void release(hook_entry entry) {
    Py_DecRef(entry.key_guard);
    Py_DecRef(entry.owner_guard);
}

static bool grow(hook_table *table) {
    hook_table larger = {.count = table->count,
                         .capacity = table->capacity ? 2 * table->capacity : 256};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *hook_table_slot(&larger, table->entries[i].key, table->entries[i].owner) =
                table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

/* Releasing an object can run any code, the hook included, so it is always the last step. */

bool hook_table_put(hook_table *table, hook_entry entry) {
    if (2 * table->count >= table->capacity && !grow(table)) {
        release(entry);
        return false;
    }
    hook_entry *slot = hook_table_slot(table, entry.key, entry.owner);
    const hook_entry replaced = *slot;
    table->count += !replaced.key;
    *slot = entry;
    release(replaced);
    return true;
}

void hook_table_clear(hook_table *table) {
    const hook_table cleared = *table;
    *table = (hook_table){0};
    for (size_t i = 0; i < cleared.capacity; i++)
        release(cleared.entries[i]);
    free(cleared.entries);
}

void hook_table_prune(hook_table *table) {
    const hook_table earlier = *table;
    *table = (hook_table){0};
    for (size_t i = 0; i < earlier.capacity; i++) {
        const hook_entry entry = earlier.entries[i];
        if (entry.key && (uintptr_t)((PyWeakReference *)entry.key_guard)->wr_object == entry.key)
            hook_table_put(table, entry);
        else
            release(entry);
    }
    free(earlier.entries);
}

PyObject *hook_guard_of(PyObject *object, PyObject *on_free) {
    PyObject *guard = object ? PyWeakref_NewRef(object, on_free) : NULL;
    if (object && !guard) {
        PyErr_Clear();
        Py_IncRef(guard = object);
    }
    return guard;
}
