/* The user's `a @ b` runs as `hook(a, site) @ b`, and `a.w @= b` as `hook(a, site).w @= b`.
 *
 * The stand-in for `a` lives only on the interpreter's stack. As the left operand it is asked
 * first, and hands both real operands to Python's own dispatch. */
#include "hook.h"

typedef struct {
    PyObject base;
    PyObject *operand;
    long site;
} stand_in;

static PyTypeObject *stand_in_type;

PyObject *hook_multiply(PyObject *left, PyObject *right, bool in_place, long site) {
    const binaryfunc multiply = in_place ? PyNumber_InPlaceMatrixMultiply : PyNumber_MatrixMultiply;
    hook_name *name;
    if (hook_name_of_product(left, right, in_place, &name) < 0)
        return NULL;
    hook_row *row = name && !hook_is_muted() ? hook_row_of(name, site) : NULL;
    if (!row)
        return multiply(left, right);
    if (hook_sample(row, NULL, (PyObject *[]){left, right}, 2, NULL) < 0)
        return NULL;
    const jf_span span = hook_begin(row);
    PyObject *product = multiply(left, right);
    hook_end(row, span);
    return product;
}

/* Takes over the reference, which may be NULL. */
static PyObject *wrap(PyObject *operand, long site) {
    stand_in *wrapped = operand ? PyObject_Malloc(sizeof *wrapped) : NULL;
    if (!wrapped)
        return operand;
    *wrapped = (stand_in){.operand = operand, .site = site};
    return PyObject_Init(&wrapped->base, stand_in_type);
}

PyObject *hook_wrap_operand(PyObject *operand, long site) {
    Py_IncRef(operand);
    /* Dynamo may take up a frame midway, and must find only the user's objects on its stack. */
    return hook_is_muted() ? operand : wrap(operand, site);
}

static void free_stand_in(stand_in *self) {
    PyObject *operand = self->operand;
    PyObject_Free(self);
    Py_DecRef((PyObject *)stand_in_type);
    Py_DecRef(operand);
}

static PyObject *multiply(stand_in *self, PyObject *right) {
    return hook_multiply(self->operand, right, false, self->site);
}

static PyObject *multiply_in_place(stand_in *self, PyObject *right) {
    return hook_multiply(self->operand, right, true, self->site);
}

static PyObject *get_attribute(stand_in *self, PyObject *name) {
    return wrap(PyObject_GetAttr(self->operand, name), self->site);
}

static int set_attribute(stand_in *self, PyObject *name, PyObject *value) {
    return PyObject_SetAttr(self->operand, name, value);
}

static PyObject *get_item(stand_in *self, PyObject *key) {
    return wrap(PyObject_GetItem(self->operand, key), self->site);
}

static int set_item(stand_in *self, PyObject *key, PyObject *value) {
    return PyObject_SetItem(self->operand, key, value);
}

int hook_make_operand_class(void) {
    PyType_Slot slots[] = {{Py_tp_dealloc, (void *)free_stand_in},
                           {Py_nb_matrix_multiply, (void *)multiply},
                           {Py_nb_inplace_matrix_multiply, (void *)multiply_in_place},
                           {Py_tp_getattro, (void *)get_attribute},
                           {Py_tp_setattro, (void *)set_attribute},
                           {Py_mp_subscript, (void *)get_item},
                           {Py_mp_ass_subscript, (void *)set_item},
                           {0}};
    PyType_Spec spec = {"jouleflow.measured_operand", sizeof(stand_in), 0,
                        Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    stand_in_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return stand_in_type ? 0 : -1;
}
