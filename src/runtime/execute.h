/* Running a plan. */
#ifndef JF_RUNTIME_EXECUTE_H
#define JF_RUNTIME_EXECUTE_H

#include "jouleflow/span.h"
#include "plan/plan.h"

/* A plan, with the steps that have work to do and their labels. */
typedef struct {
    jf_plan *plan;
    struct jf_task {
        const jf_step *step;
        jf_label label;
    } * tasks;
    size_t task_count;
} jf_schedule;

/* The tasks go in the plan's arena, so freeing the plan is all the cleaning up. */
jf_status jf_schedule_init(jf_schedule *schedule, jf_plan *plan, jf_error *err);

/* The workspace has plan->workspace_bytes. The outputs must be NULL at first; the caller frees
 * whatever they hold afterwards, even after a failure. */
jf_status jf_schedule_run(const jf_schedule *schedule, jf_context context, char *workspace,
                          const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err);

#endif
