/* Making a plan, and telling whether one fits a model and a machine. */
#ifndef JF_RUNTIME_TUNED_PLAN_H
#define JF_RUNTIME_TUNED_PLAN_H

#include "base/line.h"
#include "jouleflow/plan.h"

/* A deep copy, with model_fingerprint, cpu and cpu_count filled in for this graph and machine. */
jf_status jf_tuned_plan_create(const jf_tuned_plan *settings, const jf_graph *graph,
                               jf_tuned_plan **plan, jf_error *err);

/* Refuses a plan for another model. The warning is empty, or one sentence on how this hardware
 * differs. gpu_name may be empty. */
jf_status jf_tuned_plan_check(const jf_tuned_plan *plan, const jf_graph *graph,
                              const char *gpu_name, jf_line warning, jf_error *err);

#endif
