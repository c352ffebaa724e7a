/* The user's `for x in loader` runs as `for x in hook(loader, site)`. A library's iterable gets a
 * stand-in that opens a span around each step; any other is returned as it is.
 *
 * The user never holds a stand-in: it stays on the interpreter's stack, or inside an `enumerate`
 * or its like. An iterator that the user does hold is known by its address instead. */
#include "hook.h"

typedef struct {
    PyObject base;
    PyObject *inner; /* An iterable, or its iterator. */
    hook_name *name;
    hook_row *step_row; /* NULL until the first step. */
    PyObject *bar;      /* A progress bar whose first step is still to come. */
    long site;
} stand_in;

enum { FIRST_PRUNING = 1024, DEEPEST_BARS = 4 };

static PyTypeObject *stand_in_type;
static hook_table origins; /* For an iterator, the name of the call or the iterable that made it. */

void hook_remember_origin(PyObject *iterator, hook_name *loop) {
    static size_t next_pruning = FIRST_PRUNING;
    PyObject *guard = PyWeakref_NewRef(iterator, NULL);
    if (!guard) {
        PyErr_Clear();
        return;
    }
    if (origins.count >= next_pruning) {
        hook_table_prune(&origins);
        next_pruning = 2 * origins.count + FIRST_PRUNING;
    }
    hook_table_put(&origins, (hook_entry){(uintptr_t)iterator, 0, guard, .value = loop});
}

static int find_name(PyObject *iterable, hook_name **name) {
    const hook_entry *entry = hook_table_find(&origins, (uintptr_t)iterable, 0);
    if (!entry || !hook_still_guards(entry->key_guard, iterable))
        return hook_name_of_loop(iterable, name);
    *name = entry->value;
    return 0;
}

/* Takes over the reference to `inner`. */
static PyObject *wrap(PyObject *inner, hook_name *name, long site, PyObject *bar) {
    stand_in *self = (stand_in *)PyType_GenericAlloc(stand_in_type, 0);
    if (!self) {
        PyErr_Clear();
        return inner;
    }
    self->inner = inner;
    self->name = name;
    self->site = site;
    Py_IncRef(self->bar = bar);
    return &self->base;
}

/* What a tqdm bar loops over, borrowed from it, or NULL. */
static PyObject *iterable_of_bar(PyObject *bar) {
    PyObject *attributes = PyObject_GenericGetDict(bar, NULL);
    PyObject *iterable = attributes ? PyDict_GetItemString(attributes, "iterable") : NULL;
    PyErr_Clear();
    Py_DecRef(attributes);
    return iterable;
}

/* Looks through progress bars, to the name of what they loop over. */
static int find_inner_name(PyObject *iterable, hook_name **name) {
    for (int depth = 0; iterable && depth < DEEPEST_BARS; depth++) {
        if (find_name(iterable, name) < 0)
            return -1;
        if (!*name || !((*name)->traits & HOOK_PROGRESS_BAR))
            return 0;
        iterable = iterable_of_bar(iterable);
    }
    *name = NULL;
    return 0;
}

PyObject *hook_wrap_iterable(PyObject *iterable, long site) {
    hook_name *name, *inner_name;
    if (find_name(iterable, &name) < 0)
        return NULL;
    inner_name = name;
    if (name && name->traits & HOOK_PROGRESS_BAR && find_inner_name(iterable, &inner_name) < 0)
        return NULL;
    Py_IncRef(iterable);
    return inner_name && !hook_is_muted() ? wrap(iterable, name, site, NULL) : iterable;
}

static bool has_spans(const hook_name *name) {
    return name && !(name->traits & (HOOK_PROGRESS_BAR | HOOK_MAY_DELEGATE));
}

static PyObject *get_iterator(PyObject *iterable, hook_name *name, long site) {
    const hook_row *row = has_spans(name) && !PyIter_Check(iterable) && !hook_is_muted()
                              ? hook_row_of(hook_name_of_part(name, HOOK_LOOP_START), site)
                              : NULL;
    if (!row)
        return PyObject_GetIter(iterable);
    const jf_span span = hook_begin(row);
    PyObject *iterator = PyObject_GetIter(iterable);
    hook_end(row, span);
    return iterator;
}

PyObject *hook_start_loop(PyObject *iterable, long site) {
    hook_name *name, *inner_name;
    if (find_name(iterable, &name) < 0 || find_inner_name(iterable, &inner_name) < 0)
        return NULL;
    PyObject *iterator = get_iterator(iterable, name, site);
    if (iterator && iterator != iterable && has_spans(inner_name))
        hook_remember_origin(iterator, inner_name);
    return iterator;
}

static PyObject *start(stand_in *self) {
    PyObject *iterator = get_iterator(self->inner, self->name, self->site);
    if (!iterator)
        return NULL;
    if (self->name->traits & HOOK_PROGRESS_BAR)
        return wrap(iterator, self->name, self->site, self->bar ? self->bar : self->inner);
    hook_name *name = self->name;
    if (name->traits & HOOK_MAY_DELEGATE && find_name(iterator, &name) < 0) {
        Py_DecRef(iterator);
        return NULL;
    }
    return has_spans(name) ? wrap(iterator, name, self->site, NULL) : iterator;
}

static inline PyObject *step_inner(const stand_in *self) {
    const iternextfunc step = Py_TYPE(self->inner)->tp_iternext;
    return step ? step(self->inner) : NULL;
}

/* A bar reads its iterable once, in its first step. For that step it is lent a stand-in, so that
 * the spans leave out the drawing of the bar. */
static PyObject *take_first_step_of_bar(stand_in *self) {
    PyObject *bar = self->bar, *iterable = iterable_of_bar(bar), *item = NULL;
    self->bar = NULL;
    Py_IncRef(iterable);
    PyObject *attributes = iterable ? PyObject_GenericGetDict(bar, NULL) : NULL;
    PyObject *lent = attributes ? hook_wrap_iterable(iterable, self->site) : NULL;
    if (lent)
        PyDict_SetItemString(attributes, "iterable", lent);
    if (!PyErr_Occurred())
        item = step_inner(self);
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    if (lent && iterable_of_bar(bar) == lent)
        PyDict_SetItemString(attributes, "iterable", iterable);
    PyObject *owned[] = {lent, attributes, iterable, bar};
    for (size_t i = 0; i < sizeof owned / sizeof(PyObject *); i++)
        Py_DecRef(owned[i]);
    PyErr_Restore(type, exception, traceback);
    return item;
}

/* The step that finds no more is not a batch, though it may do much, such as stopping workers. */
static void rename_if_exhausted(const stand_in *self, jf_span span) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_StopIteration))
        return;
    const hook_row *row = hook_row_of(hook_name_of_part(self->name, HOOK_LOOP_END), self->site);
    if (row)
        jf_span_rename(span, row->label);
}

static PyObject *take_step(stand_in *self) {
    if (self->bar)
        return take_first_step_of_bar(self);
    if (!self->step_row && has_spans(self->name))
        self->step_row = hook_row_of(hook_name_of_part(self->name, HOOK_LOOP_STEP), self->site);
    if (!self->step_row || hook_is_muted())
        return step_inner(self);
    const jf_span span = hook_begin(self->step_row);
    PyObject *item = step_inner(self);
    if (!item)
        rename_if_exhausted(self, span);
    hook_end(self->step_row, span);
    return item;
}

/* `yield from` looks for `send`, `throw` and `close`. */
static PyObject *get_attribute(stand_in *self, PyObject *name) {
    const bool is_reduce = PyUnicode_CompareWithASCIIString(name, "__reduce_ex__") == 0;
    return is_reduce ? PyObject_GenericGetAttr(&self->base, name)
                     : PyObject_GetAttr(self->inner, name);
}

/* An `enumerate` that holds a stand-in is pickled and copied as if it held the iterator. */
static PyObject *reduce(stand_in *self, PyObject *protocol) {
    (void)protocol;
    PyObject *operators = PyImport_ImportModule("operator");
    PyObject *get_item = operators ? PyObject_GetAttrString(operators, "getitem") : NULL;
    Py_DecRef(operators);
    return get_item ? Py_BuildValue("N((O)i)", get_item, self->inner, 0) : NULL;
}

static Py_ssize_t get_length(stand_in *self) {
    return PyObject_Size(self->inner);
}

/* There is no tp_clear, as for `enumerate`: any cycle also passes through something mutable. */
static int traverse(stand_in *self, visitproc visit, void *arg) {
    Py_VISIT(stand_in_type);
    Py_VISIT(self->inner);
    Py_VISIT(self->bar);
    return 0;
}

static void free_stand_in(stand_in *self) {
    PyObject_GC_UnTrack(self);
    PyObject *inner = self->inner, *bar = self->bar;
    PyObject_GC_Del(self);
    Py_DecRef((PyObject *)stand_in_type);
    Py_DecRef(inner);
    Py_DecRef(bar);
}

int hook_make_loop_class(void) {
    static PyMethodDef methods[] = {{"__reduce_ex__", (PyCFunction)reduce, METH_O, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, (void *)free_stand_in},
                           {Py_tp_traverse, (void *)traverse},
                           {Py_tp_iter, (void *)start},
                           {Py_tp_iternext, (void *)take_step},
                           {Py_tp_getattro, (void *)get_attribute},
                           {Py_sq_length, (void *)get_length},
                           {Py_tp_methods, methods},
                           {0}};
    PyType_Spec spec = {"jouleflow.measured_loop", sizeof(stand_in), 0,
                        Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    stand_in_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return stand_in_type ? 0 : -1;
}
