#include "runtime/execute.h"

#include <string.h>

jf_status jf_schedule_init(jf_schedule *schedule, jf_plan *plan, jf_error *err) {
    *schedule = (jf_schedule){
        .plan = plan,
        .tasks = jf_arena_alloc(&plan->arena, plan->steps.count, sizeof *schedule->tasks)};
    if (!schedule->tasks)
        return jf_fail_memory(err);
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        if (jf_step_runs(step))
            schedule->tasks[schedule->task_count++] =
                (struct jf_task){step, jf_label_get(step->name, step->type, NULL)};
    }
    return JF_OK;
}

/* Points every value at its memory for this run. */
static jf_status bind(const jf_plan *plan, char *workspace, const jf_tensor *const *inputs,
                      jf_tensor **outputs, jf_error *err) {
    for (size_t i = 0; i < plan->input_count; i++)
        if (!plan->inputs[i]->known)
            plan->inputs[i]->data = inputs[i]->data;
    for (size_t i = 0; i < plan->output_count; i++) {
        const jf_value *out = plan->outputs[i];
        JF_TRY(jf_tensor_allocate(out->type, &out->shape, &outputs[i], err));
        if (out->home && out->home->producer)
            out->home->data = outputs[i]->data;
    }
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        for (size_t i = 0; i < step->output_count; i++) {
            jf_value *out = step->outputs[i];
            const bool is_placed = out->home == out && !out->outside_workspace;
            out->data = is_placed ? workspace + out->workspace_offset : out->home->data;
        }
    }
    return JF_OK;
}

jf_status jf_schedule_run(const jf_schedule *schedule, jf_context context, char *workspace,
                          const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err) {
    const jf_plan *plan = schedule->plan;
    JF_TRY(bind(plan, workspace, inputs, outputs, err));
    context.scratch = workspace + plan->scratch_offset;

    jf_status status = JF_OK;
    jf_span span = 0;
    for (size_t i = 0; status == JF_OK && i < schedule->task_count; i++) {
        const jf_step *step = schedule->tasks[i].step;
        span = jf_span_next(span, schedule->tasks[i].label);
        status = jf_step_blame(step, step->op->run(step, &context, err), err);
    }
    jf_span_end(span);

    /* An output that is an input, a constant or a second view of another output is copied. */
    for (size_t i = 0; status == JF_OK && i < plan->output_count; i++)
        if (plan->outputs[i]->data != outputs[i]->data)
            memcpy(outputs[i]->data, plan->outputs[i]->data, jf_tensor_bytes(outputs[i]));
    for (size_t i = 0; status == JF_OK && i < plan->output_count; i++)
        status = jf_tensor_keep_strings(outputs[i], err);
    return status;
}
