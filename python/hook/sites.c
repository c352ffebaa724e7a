/* The places in the user's code that have hooks, and the label of each name at each of them. */
#include "hook.h"

static PyObject *sites; /* A list of UTF-8 bytes. */
static hook_table rows;

PyObject *hook_add_site(PyObject *text) {
    if (!sites && !(sites = PyList_New(0)))
        return NULL;
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "replace");
    const int result = bytes ? PyList_Append(sites, bytes) : -1;
    Py_DecRef(bytes);
    return result < 0 ? NULL : PyLong_FromSsize_t(PyList_Size(sites) - 1);
}

static hook_row new_row(hook_name *name, jf_label label) {
    return (hook_row){.label = label, .traits = name->traits, .name = name, .block_calls = 1};
}

static hook_row *add_row(hook_name *name, long site) {
    hook_row *row = malloc(sizeof *row);
    if (!row ||
        !hook_table_put(&rows, (hook_entry){(uintptr_t)name, (uintptr_t)site, .value = row})) {
        free(row);
        return NULL;
    }
    const bool is_known_site = sites && 0 <= site && site < PyList_Size(sites);
    const char *site_text = is_known_site ? PyBytes_AsString(PyList_GetItem(sites, site)) : NULL;
    *row = new_row(name, name->text[0] ? jf_label_get(name->text, name->type, site_text) : 0);
    return row;
}

hook_row *hook_row_of(hook_name *name, long site) {
    if (!name)
        return NULL;
    const hook_entry *entry = hook_table_find(&rows, (uintptr_t)name, (uintptr_t)site);
    return entry ? entry->value : add_row(name, site);
}

void hook_restart_sampling(void) {
    for (size_t i = 0; i < rows.capacity; i++) {
        hook_row *row = rows.entries[i].value;
        if (row)
            *row = new_row(row->name, row->label);
    }
}
