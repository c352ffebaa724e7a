/* Running a plan. */
#ifndef JF_RUNTIME_EXECUTE_H
#define JF_RUNTIME_EXECUTE_H

#include "jouleflow/span.h"
#include "plan/plan.h"
#include "runtime/monitor/watch.h"

/* A step that has work to do. */
typedef struct {
    const jf_step *step;
    jf_label label;
    bool runs_beside;   /* On one thread, while others of its wave do. */
    bool wave_spreads;  /* In the first of a wave: some of the wave run side by side. */
    size_t wave_length; /* In the first of a wave; otherwise 0. */
    int64_t least_ns;   /* Over the trial runs; 0 if it divided its own work among threads. */
    int64_t took_ns;    /* In the latest run that was a trial, or watched. */
    jf_step_note *notes;
} jf_task;

/* The first runs are trials, which show where running side by side would save time. */
typedef struct {
    jf_plan *plan;
    jf_task *tasks;
    size_t task_count;
    int trials_left;
    bool has_warned;         /* The present meter has had the plan's warning. */
    char *_Atomic workspace; /* That which the values point into, if any. */
    jf_value **guests;       /* Results that lie in an input, an output or a constant. */
    size_t guest_count;
} jf_schedule;

/* The tasks go in the plan's arena, so freeing the plan is all the cleaning up. */
jf_status jf_schedule_init(jf_schedule *schedule, jf_plan *plan, jf_error *err);

/* The workspace has plan->workspace_bytes. The outputs must be NULL at first; the caller frees
 * whatever they hold afterwards, even after a failure. */
jf_status jf_schedule_run(jf_schedule *schedule, jf_context context, char *workspace,
                          jf_run_watch *watch, const jf_tensor *const *inputs, jf_tensor **outputs,
                          jf_error *err);

#endif
