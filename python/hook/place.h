/* Where a thread is in its training.
 *
 * A phase that is one call is entered and left, and may lie within another. Beneath those runs a
 * single stretch, which lasts from one event to the next. It may get its name only at its end. */
#ifndef JF_HOOK_PLACE_H
#define JF_HOOK_PLACE_H

#include "hook.h"
#include "jouleflow/phase.h"

/* jouleflow/instrument/phases/track.py has the same values. */
typedef enum {
    HOOK_NO_PHASE,
    HOOK_UNNAMED,
    HOOK_DATA,
    HOOK_COMPILE,
    HOOK_FORWARD,
    HOOK_BACKWARD,
    HOOK_OPTIMIZER,
    HOOK_STEP,
    HOOK_EVALUATION,
    HOOK_CHECKPOINT,
    HOOK_FRAMEWORK_LOOP,
    HOOK_PHASE_COUNT
} hook_phase;

enum { HOOK_DEEPEST_PHASE = 4, HOOK_MOST_MODELS = 8 };

typedef struct {
    jf_span span;
    hook_phase phase;
} hook_mark;

/* A stretch, and what a plain PyTorch loop has done in it. */
typedef struct {
    hook_mark mark;
    struct {
        const void *address;
        bool learns;
    } models[HOOK_MOST_MODELS];
    int model_count;
    bool repeats_evaluation; /* Some model has run twice without gradients. */
    bool follows_backward;
    long input_samples;
} hook_stretch;

typedef struct {
    hook_mark entered[HOOK_DEEPEST_PHASE];
    int depth;
    hook_stretch stretch;
    bool is_led; /* A framework's loop is running, and says what the phases are. */
    /* The rest is of a plain loop. */
    bool has_passes; /* Over a loader. */
    bool has_gradients, has_stepped, counts_steps;
    long uncounted_samples; /* Gradients are training only if an optimizer uses them. */
    jf_span optimizer_span;
} hook_place;

extern _Thread_local hook_place hook_here;

jf_span hook_begin_mark(hook_phase phase);
void hook_end_mark(jf_span span);

/* Gives the token for hook_leave_phase; or None, if the phase is a part of the one that is open. */
PyObject *hook_enter_phase(hook_phase phase);
PyObject *hook_leave_phase(PyObject *module, PyObject *token_and_result);

/* Ends the stretch, and unless given no phase, begins another. */
void hook_switch_stretch(hook_phase phase);
/* Names the stretch, if there is one with no name. */
bool hook_settle_stretch(hook_phase phase);

#endif
