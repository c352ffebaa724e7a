/* The phases of a PyTorch step, from its calls of models, autograd and optimizers. These are
 * listeners for taps. They are in C, since in Python they slow a small step by a tenth. */
#include "place.h"

/* jouleflow/instrument/phases/pytorch.py gives these, and says what each does. */
static PyObject *tensor_class, *is_grad_enabled, *graph_task_id;
static PyObject *samples_in, *claim_samples, *is_first_rank;
static PyObject *modules_name, *parameters_name, *training_name, *shape_name;

/* These helpers leave any exception set, for `answer`. */
static long take_number(PyObject *number) {
    const long value = number ? PyLong_AsLong(number) : -1;
    Py_DecRef(number);
    return value;
}

static long ask_number(PyObject *function) {
    return PyErr_Occurred() ? -1 : take_number(PyObject_CallNoArgs(function));
}

static PyObject *answer(hook_phase entered) {
    return PyErr_Occurred() ? NULL : entered ? hook_enter_phase(entered) : Py_BuildValue("");
}

/* On a GPU, the backward pass runs on threads of its own, and may recompute a forward pass. */
static bool is_in_autograd(void) {
    return ask_number(graph_task_id) >= 0;
}

static bool has_true(PyObject *attributes, PyObject *name) {
    PyObject *value = attributes && !PyErr_Occurred() ? PyDict_GetItem(attributes, name) : NULL;
    return value && PyObject_IsTrue(value) > 0;
}

static long samples_of_call(PyObject *model_and_inputs) {
    PyObject *first =
        PyTuple_Size(model_and_inputs) > 1 ? PyTuple_GetItem(model_and_inputs, 1) : NULL;
    if (!first || (PyObject *)Py_TYPE(first) != tensor_class)
        return take_number(PyObject_CallFunctionObjArgs(samples_in, model_and_inputs, NULL));
    PyObject *shape = PyObject_GetAttr(first, shape_name);
    PyObject *length = shape ? PyTuple_GetItem(shape, 0) : NULL;
    const long samples = length ? PyLong_AsLong(length) : 0;
    PyErr_Clear(); /* A scalar or a nested tensor has no length. */
    Py_DecRef(shape);
    return samples;
}

/* Keeps the stretch open while its calls can belong to one forward pass. */
static void note_model(const void *model, bool has_gradients, bool learns) {
    hook_stretch *stretch = &hook_here.stretch;
    int at = 0;
    while (at < stretch->model_count && stretch->models[at].address != model)
        at++;
    const bool is_known = at < stretch->model_count;
    const bool changes_mode = is_known && stretch->models[at].learns != learns;
    /* Before any training, an earlier call may have been a trial, long ago. */
    const bool follows_trial = is_known && !hook_here.has_stepped;
    if (stretch->model_count == 0 || changes_mode ||
        (has_gradients && (follows_trial || stretch->repeats_evaluation))) {
        hook_switch_stretch(HOOK_UNNAMED);
        at = 0;
    } else if (is_known && !has_gradients) {
        stretch->repeats_evaluation = true;
    }
    if (at == stretch->model_count && at < HOOK_MOST_MODELS) {
        stretch->models[at].address = model;
        stretch->models[stretch->model_count++].learns = learns;
    }
}

static PyObject *enter_model(PyObject *module, PyObject *model_and_inputs) {
    (void)module;
    hook_place *here = &hook_here;
    if (here->depth > 0 || PyTuple_Size(model_and_inputs) == 0)
        return answer(HOOK_NO_PHASE);
    PyObject *model = PyTuple_GetItem(model_and_inputs, 0);
    PyObject *attributes = PyObject_GenericGetDict(model, NULL);
    /* A loss or a transform has no parts, and says nothing of what the loop is doing. */
    const bool has_parts =
        has_true(attributes, modules_name) || has_true(attributes, parameters_name);
    const bool is_training = has_parts && has_true(attributes, training_name);
    Py_DecRef(attributes);
    if (!has_parts || is_in_autograd())
        return answer(HOOK_NO_PHASE);
    if (here->is_led) {
        if (here->stretch.mark.phase == HOOK_UNNAMED || here->stretch.mark.phase == HOOK_OPTIMIZER)
            hook_switch_stretch(HOOK_FORWARD);
        return answer(HOOK_NO_PHASE);
    }
    const bool has_gradients = ask_number(is_grad_enabled) > 0;
    note_model(model, has_gradients, has_gradients && is_training);
    if (has_gradients && here->stretch.input_samples <= 0)
        here->stretch.input_samples = samples_of_call(model_and_inputs);
    return answer(has_gradients && is_training ? HOOK_FORWARD : HOOK_EVALUATION);
}

static void count_samples(hook_place *here) {
    if (here->uncounted_samples > 0)
        jf_inferred_count("samples", (double)here->uncounted_samples);
    here->uncounted_samples = 0;
}

static void note_gradients(hook_place *here) {
    const long delivered = here->has_passes ? ask_number(claim_samples) : -1;
    here->has_passes = delivered >= 0;
    here->has_gradients = true;
    here->uncounted_samples += delivered >= 0 ? delivered : here->stretch.input_samples;
    if (here->has_stepped)
        count_samples(here);
}

static PyObject *enter_backward(PyObject *module, PyObject *arguments, PyObject *keywords) {
    (void)module, (void)arguments, (void)keywords;
    hook_place *here = &hook_here;
    if (is_in_autograd())
        return answer(HOOK_NO_PHASE);
    if (here->depth == 0) {
        if (!here->is_led)
            note_gradients(here);
        hook_settle_stretch(HOOK_FORWARD); /* With its loss. */
        hook_switch_stretch(HOOK_NO_PHASE);
    }
    return answer(HOOK_BACKWARD);
}

static PyObject *leave_backward(PyObject *module, PyObject *token_and_result) {
    PyObject *result = hook_leave_phase(module, token_and_result);
    if (hook_here.depth == 0) {
        hook_switch_stretch(HOOK_UNNAMED);
        hook_here.stretch.follows_backward = true;
    }
    return result;
}

/* The span has no name until the step has ended, since no hook tells of an exception. */
static PyObject *before_step(PyObject *module, PyObject *arguments) {
    (void)module, (void)arguments;
    hook_place *here = &hook_here;
    if (here->is_led || here->depth > 0)
        return answer(HOOK_NO_PHASE);
    hook_end_mark(here->optimizer_span);
    if (here->stretch.follows_backward) { /* With the clipping of gradients. */
        here->optimizer_span = here->stretch.mark.span;
        here->stretch.mark.span = 0;
    } else {
        here->optimizer_span = hook_begin_mark(HOOK_UNNAMED);
    }
    hook_switch_stretch(HOOK_NO_PHASE);
    return answer(HOOK_NO_PHASE);
}

static PyObject *after_step(PyObject *module, PyObject *arguments) {
    (void)module, (void)arguments;
    hook_place *here = &hook_here;
    if (here->is_led || here->depth > 0)
        return answer(HOOK_NO_PHASE);
    hook_switch_stretch(HOOK_NO_PHASE);
    jf_inferred_is_phase(here->optimizer_span, "optimizer");
    hook_end_mark(here->optimizer_span);
    if (!here->has_stepped)
        here->counts_steps = ask_number(is_first_rank) > 0;
    if (here->has_gradients && here->counts_steps)
        jf_inferred_count("steps", 1);
    count_samples(here);
    here->optimizer_span = 0;
    here->has_gradients = false;
    here->has_stepped = true;
    return answer(HOOK_NO_PHASE);
}

/* Tells whether the stretch before the batch has run models, and none of them learnt. */
static PyObject *note_batch(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    const hook_stretch *stretch = &hook_here.stretch;
    bool evaluates = stretch->model_count > 0;
    for (int i = 0; i < stretch->model_count; i++)
        evaluates &= !stretch->models[i].learns;
    hook_here.has_passes = true;
    return PyBool_FromLong(evaluates);
}

static PyObject *watch_steps(PyObject *module, PyObject *arguments) {
    PyObject *call;
    if (!PyArg_UnpackTuple(arguments, "watch_steps", 7, 7, &call, &tensor_class, &is_grad_enabled,
                           &graph_task_id, &samples_in, &claim_samples, &is_first_rank))
        return NULL;
    Py_IncRef(arguments); /* For as long as the process lasts, as are the rest. */
    hook_listener listener = {0};
    const bool ok = (modules_name = PyUnicode_InternFromString("_modules")) &&
                    (parameters_name = PyUnicode_InternFromString("_parameters")) &&
                    (training_name = PyUnicode_InternFromString("training")) &&
                    (shape_name = PyUnicode_InternFromString("shape")) &&
                    (listener.enter = PyObject_GetAttrString(module, "enter_model")) &&
                    (listener.leave = PyObject_GetAttrString(module, "leave_phase")) &&
                    hook_watch_outermost_modules(call, listener) == 0;
    return ok ? Py_BuildValue("") : NULL;
}

int hook_add_step_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"watch_steps", watch_steps, METH_VARARGS, NULL},
        {"enter_model", enter_model, METH_VARARGS, NULL},
        {"enter_backward", (PyCFunction)(void (*)(void))enter_backward,
         METH_VARARGS | METH_KEYWORDS, NULL},
        {"leave_backward", leave_backward, METH_VARARGS, NULL},
        {"before_step", before_step, METH_VARARGS, NULL},
        {"after_step", after_step, METH_VARARGS, NULL},
        {"note_batch", note_batch, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
