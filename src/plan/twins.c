/* A plan that checks itself: each product in a reduced precision has a twin in fp32, which nothing
 * reads but the step that compares the two. The results are those of the plain plan. */
#include <stdlib.h>

#include "ops/difference.h"
#include "plan/choices.h"
#include "plan/passes.h"

static jf_value *new_result(jf_plan *plan, jf_step *step, jf_shape shape) {
    jf_value *result = jf_arena_alloc(&plan->arena, 1, sizeof *result);
    if (result)
        *result = (jf_value){step->name, JF_FLOAT32, shape, .producer = step};
    return result;
}

/* The twin is prepared after the step, so by then the weights have served both. */
static bool add_twin(jf_plan *plan, const jf_step *step, bool keeps_weights) {
    jf_step *twin = jf_plan_new_step(plan, step->op, step->name, step->input_count, 1);
    jf_step *compare = jf_plan_new_step(plan, &jf_op_compare, step->name, 2, 1);
    if (!twin || !compare)
        return false;
    const jf_step room = *twin;
    *twin = *step;
    twin->inputs = memcpy(room.inputs, step->inputs, step->input_count * sizeof(jf_value *));
    twin->params = memcpy(room.params, step->params, step->op->params_bytes);
    twin->outputs = room.outputs;
    twin->outputs[0] = new_result(plan, twin, step->outputs[0]->shape);
    twin->wanted = jf_reference_choice(step->wanted);
    twin->keeps_weights = keeps_weights;
    twin->is_check = compare->is_check = true;
    compare->inputs[0] = step->outputs[0];
    compare->inputs[1] = twin->outputs[0];
    compare->outputs[0] = new_result(plan, compare, (jf_shape){0});
    ((jf_compare_params *)compare->params)->checked = step;
    return twin->outputs[0] && compare->outputs[0] && jf_array_push(&plan->steps, twin) &&
           jf_array_push(&plan->steps, compare);
}

jf_status jf_plan_add_twins(jf_plan *plan, const jf_context *context, jf_error *err) {
    const jf_step_list before = plan->steps;
    plan->steps = (jf_step_list){0};
    bool ok = true;
    for (size_t s = 0; ok && s < before.count; s++) {
        jf_step *step = before.items[s];
        ok = jf_array_push(&plan->steps, step);
        if (ok && jf_op_multiplies(step->op) && jf_step_runs(step) &&
            step->inputs[JF_PRODUCT_A]->type == JF_FLOAT32 &&
            step->wanted.precision != JF_PRECISION_FP32 &&
            (context->backend || step->inputs[JF_PRODUCT_B]->known == JF_KNOWN_PER_SESSION))
            ok = add_twin(plan, step, context->choices->may_change);
    }
    free(before.items);
    if (!ok)
        return jf_fail_memory(err);
    jf_plan_sweep(plan);
    return JF_OK;
}
