/* The passes that rewrite a plan's steps, and their tools. */
#ifndef JF_PLAN_PASSES_H
#define JF_PLAN_PASSES_H

#include <string.h>

#include "plan/plan.h"

/* A step with empty inputs and outputs, in the plan's arena. NULL with no memory. */
jf_step *jf_plan_new_step(jf_plan *plan, const jf_op *op, const char *name, size_t input_count,
                          size_t output_count);

/* Computes a step now. Its inputs must be known, and its outputs become known per plan. */
jf_status jf_plan_fold(jf_plan *plan, const jf_context *context, jf_step *step, jf_error *err);

/* Drops NULL steps and those that no output needs, and brings producers and readers up to date. */
void jf_plan_sweep(jf_plan *plan);

/* Gives products the bytes that their operands were dequantised from. */
jf_status jf_plan_use_bytes(jf_plan *plan, jf_error *err);

/* Replaces groups of steps that spell out a larger operator. */
jf_status jf_plan_fuse_patterns(jf_plan *plan, jf_error *err);

/* Lets steps take on the cheap steps that follow them. */
jf_status jf_plan_fuse_epilogues(jf_plan *plan, jf_error *err);

/* Moves convolutions, poolings and what lies between them to the channels-last layout. */
jf_status jf_plan_choose_layouts(jf_plan *plan, const jf_context *context, jf_error *err);

/* Adds the steps that find the error of each narrow product. */
jf_status jf_plan_add_twins(jf_plan *plan, const jf_context *context, jf_error *err);

/* Orders the steps into waves of steps that do not need each other. */
jf_status jf_plan_form_waves(jf_plan *plan, int threads, jf_error *err);

/* Gives each value a place, shared with values that are not alive at the same time. */
jf_status jf_plan_place_values(jf_plan *plan, int threads, jf_error *err);

static inline bool jf_step_is(const jf_step *step, const char *op_name) {
    return step && strcmp(step->op->name, op_name) == 0;
}

#endif
