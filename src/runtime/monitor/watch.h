/* What the monitor takes from the runs of one replica. */
#ifndef JF_RUNTIME_MONITOR_WATCH_H
#define JF_RUNTIME_MONITOR_WATCH_H

#include "runtime/monitor/monitor.h"

/* What is kept about a step between runs. A zeroed one is new. */
typedef struct {
    jf_subject *subject;
    jf_work work;
} jf_step_note;

typedef struct {
    jf_monitor *monitor; /* NULL if it is off. */
    bool runs_alone;     /* No other replica runs while this one does. */
    bool is_trial; /* The tuner's runs are all timed, have no spans, and are never repeated. */
    int64_t credit_ns, credited_at_ns; /* The time that it may spend on timing. */
    int runs_to_skip;

    /* The rest is about the present run. A repeat is a run of the monitor's own, with no spans. */
    bool times, inspects, checks, is_repeat;
    uint64_t number;
    int64_t start_ns, own_ns; /* The second is the time that has gone on watching. */
    int64_t check_ns;         /* The part of that for inspecting and checking. */
    int64_t planning_ns;
    double operations[JF_DEVICE_COUNT][JF_PRECISION_COUNT], bytes;
    bool is_reduced; /* Some operator ran in a narrower precision than its operands have. */
} jf_run_watch;

void jf_run_watch_begin(jf_run_watch *watch);

static inline bool jf_run_has_spans(const jf_run_watch *watch) {
    return !watch->is_trial && !watch->is_repeat;
}

/* This is for a run that is timed or inspected, and the caller holds the monitor's lock. A step
 * with members has a note for each. */
void jf_run_watch_step(jf_run_watch *watch, const jf_step *step, jf_step_note *note,
                       int64_t duration_ns, int threads);

/* These take the lock themselves. The first is for a run that is timed or inspected. */
void jf_run_watch_call(jf_run_watch *watch, const jf_call *call, const jf_graph *graph,
                       int64_t duration_ns);
void jf_run_watch_failure(jf_run_watch *watch, const char *name, const char *type);

/* Runs the graph again on the same inputs, as the watch now asks. It fills outputs. */
typedef jf_status jf_repeater(void *context, bool in_fp32, jf_tensor **outputs);

typedef struct {
    jf_status status;
    const jf_tensor *const *inputs;
    jf_tensor *const *outputs;
    int threads;
    jf_repeater *repeat; /* NULL if a second run would give something else, or be noticed. */
    void *context;
} jf_run_outcome;

void jf_run_watch_end(jf_run_watch *watch, const jf_run_outcome *outcome);

#endif
