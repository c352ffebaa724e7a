/* ONNX puts channels on axis 1, but the kernels want those of a pixel side by side. A step that
 * needs that layout gets a channels-last twin of each value. Steps that work in any layout then use
 * the twins too, so a network is usually transposed once at each end. */
#include <stdlib.h>

#include "ops/infer.h"
#include "ops/shared.h"
#include "plan/passes.h"

typedef struct {
    jf_plan *plan;
    const jf_context *context;
    jf_error *err;
} rewriter;

/* Which of the graph's axes is in this place of the channels-last layout. */
static int graph_axis(int place, int rank) {
    return place == 0 ? 0 : place == rank - 1 ? 1 : place + 1;
}

/* NULL with no memory. */
static jf_value *new_twin(rewriter *r, jf_value *value, int rank) {
    jf_value *twin = jf_arena_alloc(&r->plan->arena, 1, sizeof *twin);
    if (!twin)
        return NULL;
    *twin = (jf_value){.name = value->name, .type = value->type, .shape.rank = rank};
    for (int place = 0; place < rank; place++) {
        const int axis = graph_axis(place, rank) - (rank - value->shape.rank);
        twin->shape.dims[place] = axis < 0 ? 1 : value->shape.dims[axis];
    }
    if (rank == value->shape.rank)
        value->channels_last = twin;
    return twin;
}

static jf_status append(rewriter *r, jf_step *step) {
    return jf_array_push(&r->plan->steps, step) ? JF_OK : jf_fail_memory(r->err);
}

static jf_status add_transpose(rewriter *r, jf_value *from, jf_value *to, bool to_channels_last) {
    const char *name = jf_arena_printf(&r->plan->arena, "%s to channels %s", from->name,
                                       to_channels_last ? "last" : "first");
    jf_step *step = jf_plan_new_step(r->plan, jf_op_find("Transpose"), name, 1, 1);
    if (!step || !to)
        return jf_fail_memory(r->err);
    step->inputs[0] = from;
    step->outputs[0] = to;
    int *order = ((jf_transpose_params *)step->params)->order;
    for (int place = 0; place < to->shape.rank; place++) {
        const int axis = graph_axis(place, to->shape.rank);
        order[to_channels_last ? place : axis] = to_channels_last ? axis : place;
    }
    return from->known ? jf_plan_fold(r->plan, r->context, step, r->err) : append(r, step);
}

static jf_status use_plain(rewriter *r, jf_value *value) {
    if (!value->only_channels_last || !value->channels_last)
        return JF_OK;
    value->only_channels_last = false;
    return add_transpose(r, value->channels_last, value, false);
}

static jf_status use_twin(rewriter *r, jf_value **input, int rank) {
    jf_value *value = *input;
    if (value->channels_last && value->shape.rank == rank) {
        *input = value->channels_last;
        return JF_OK;
    }
    JF_TRY(use_plain(r, value));
    *input = new_twin(r, value, rank);
    return add_transpose(r, value, *input, true);
}

static bool goes_channels_last(const jf_step *step) {
    if (step->op->layout != JF_LAYOUT_ANY)
        return step->op->layout == JF_LAYOUT_CHANNELS_LAST;
    for (size_t i = 0; i < step->input_count; i++) {
        const jf_value *input = step->inputs[i];
        if (input && jf_input_in(step->op->layout_inputs, i) && input->only_channels_last &&
            input->shape.rank == step->outputs[0]->shape.rank)
            return true;
    }
    return false;
}

static jf_status rewrite(rewriter *r, jf_step *step) {
    const bool moves = goes_channels_last(step);
    const int rank = step->outputs[0]->shape.rank;
    for (size_t i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && moves && jf_input_in(step->op->layout_inputs, i))
            JF_TRY(use_twin(r, &step->inputs[i], rank));
        else if (step->inputs[i])
            JF_TRY(use_plain(r, step->inputs[i]));
    }
    if (!moves)
        return append(r, step);
    for (size_t i = 0; i < step->output_count; i++) {
        step->outputs[i]->only_channels_last = true;
        step->outputs[i] = new_twin(r, step->outputs[i], rank);
        if (!step->outputs[i])
            return jf_fail_memory(r->err);
    }
    const unsigned axes = step->axes;
    step->axes = 0;
    for (int place = 0; place < rank; place++)
        step->axes |= (unsigned)jf_has_axis(axes, graph_axis(place, rank)) << place;
    return append(r, step);
}

jf_status jf_plan_choose_layouts(jf_plan *plan, const jf_context *context, jf_error *err) {
    rewriter r = {plan, context, err};
    const jf_step_list before = plan->steps;
    plan->steps = (jf_step_list){0};
    jf_status status = JF_OK;
    for (size_t s = 0; status == JF_OK && s < before.count; s++)
        status = rewrite(&r, before.items[s]);
    for (size_t i = 0; status == JF_OK && i < plan->output_count; i++)
        status = use_plain(&r, plan->outputs[i]);
    free(before.items);
    JF_TRY(status);
    jf_plan_sweep(plan);
    return JF_OK;
}
