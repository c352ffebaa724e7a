/* Infers every shape, folds what is known ahead, and runs the passes over the rest. */
#include "plan/plan.h"

#include <stdlib.h>

#include "base/pages.h"
#include "device/backend.h"
#include "ops/shared.h"
#include "plan/choices.h"
#include "plan/passes.h"

/* Every cached plan keeps its own folded values, so large ones are left to each run. */
enum { MOST_BYTES_FOLDED_BY_CHOICE = 256 * 1024 };

typedef struct {
    jf_planner *planner;
    const jf_context *context;
    jf_plan *plan;
    jf_value *values;      /* One for each edge. */
    size_t foldable_bytes; /* What is left for this plan's own values. */
    jf_error *err;
} builder;

jf_step *jf_plan_new_step(jf_plan *plan, const jf_op *op, const char *name, size_t input_count,
                          size_t output_count) {
    const size_t input_slots = JF_MAX(input_count, JF_MIN_STEP_SLOTS);
    jf_step *step = jf_arena_alloc(&plan->arena, 1, sizeof *step);
    jf_value **slots = jf_arena_alloc(&plan->arena, input_slots + output_count, sizeof(jf_value *));
    void *params = jf_arena_alloc(&plan->arena, 1, op->params_bytes);
    if (!step || !slots || !params || !name)
        return NULL;
    *step = (jf_step){.op = op,
                      .name = name,
                      .type = op->name,
                      .arena = &plan->arena,
                      .inputs = slots,
                      .outputs = slots + input_slots,
                      .input_count = input_count,
                      .output_count = output_count,
                      .params = params};
    return step;
}

bool jf_step_runs(const jf_step *step) {
    for (size_t i = 0; i < step->output_count; i++)
        if (jf_value_count(step->outputs[i]))
            return !step->is_view;
    return false;
}

jf_label jf_check_label(void) {
    return jf_label_get("jouleflow.Monitor.check", NULL, NULL);
}

jf_label jf_step_label(const jf_plan *plan, const jf_step *step) {
    return step->is_check ? jf_check_label() : jf_label_get(step->name, step->type, plan->site);
}

jf_status jf_step_blame(const jf_step *step, jf_status status, jf_error *err) {
    if (status != JF_OK && !step->members)
        jf_error_prefix(err, "node \"%.300s\" (%s)", step->name, step->type);
    return status;
}

static jf_status prepare(jf_step *step, const jf_context *context, jf_error *err) {
    return step->op->prepare && jf_step_runs(step) ? step->op->prepare(step, context, err) : JF_OK;
}

static jf_status allocate_constant(jf_plan *plan, jf_value *value, jf_error *err) {
    void *data = jf_pages_alloc(jf_value_bytes(value));
    if (!data || !jf_array_push(&plan->constants, data)) {
        free(data);
        return jf_fail_memory(err);
    }
    value->known = JF_KNOWN_PER_PLAN;
    value->data = data;
    return JF_OK;
}

jf_status jf_plan_fold(jf_plan *plan, const jf_context *context, jf_step *step, jf_error *err) {
    JF_TRY(prepare(step, context, err));
    if (step->is_view) {
        step->outputs[0]->known = JF_KNOWN_PER_PLAN;
        step->outputs[0]->data = step->inputs[0]->data;
        return JF_OK;
    }
    for (size_t i = 0; i < step->output_count; i++)
        JF_TRY(allocate_constant(plan, step->outputs[i], err));
    if (!jf_step_runs(step))
        return JF_OK;
    jf_context own = *context;
    own.scratch = jf_pages_alloc(jf_step_scratch_bytes(step, context->threads));
    const jf_status status = own.scratch ? step->op->run(step, &own, err) : jf_fail_memory(err);
    free(own.scratch);
    return status;
}

/* Folds a step of weights alone. The first plan computes it, and hands the result to the planner.
 */
static jf_status fold_for_session(builder *b, jf_step *step) {
    const size_t *edges = step->node->outputs;
    bool kept = true;
    for (size_t i = 0; i < step->output_count; i++) {
        if (edges[i] == JF_NO_EDGE)
            continue;
        step->outputs[i]->data = b->planner->edges[edges[i]].folded;
        kept = kept && step->outputs[i]->data;
    }
    const size_t first_constant = b->plan->constants.count;
    if (!kept)
        JF_TRY(jf_plan_fold(b->plan, b->context, step, b->err));
    for (size_t i = 0; i < step->output_count; i++) {
        step->outputs[i]->known = JF_KNOWN_PER_SESSION;
        step->outputs[i]->is_disposable = !step->is_view && edges[i] != JF_NO_EDGE &&
                                          b->planner->edges[edges[i]].reader_count == 1;
        if (kept || step->is_view || edges[i] == JF_NO_EDGE)
            continue;
        b->planner->edges[edges[i]].folded = step->outputs[i]->data;
        b->plan->constants.items[first_constant + i] = NULL;
        *b->planner->foldable_bytes -=
            JF_MIN(*b->planner->foldable_bytes, jf_value_bytes(step->outputs[i]));
    }
    return JF_OK;
}

/* Large weights would take twice the time and the memory if they were transposed or dequantised
 * before they are packed. So that waits until the product has had its chance to do without. */
static bool can_defer(const builder *b, const jf_step *step) {
    const size_t edge = step->node->outputs[0];
    return edge != JF_NO_EDGE && b->planner->edges[edge].reader_count == 1 &&
           b->planner->edges[edge].is_weights_of_product &&
           (jf_step_is(step, "Transpose") || jf_step_is(step, "DequantizeLinear"));
}

/* Computes a step's deferred weights, unless it can read them through a transpose. */
static jf_status settle_weights(builder *b, const jf_step *step) {
    jf_value *weights = step->inputs[JF_PRODUCT_B];
    jf_step *deferred = weights ? weights->deferred : NULL;
    if (!deferred || (jf_op_multiplies(step->op) && weights->shape.rank == 2 &&
                      jf_step_is(deferred, "Transpose") &&
                      ((const jf_transpose_params *)deferred->params)->order[0] == 1))
        return JF_OK;
    weights->deferred = NULL;
    return jf_step_blame(deferred, fold_for_session(b, deferred), b->err);
}

static jf_status connect(builder *b, jf_step *step) {
    const jf_node *node = step->node;
    for (size_t i = 0; i < step->input_count; i++) {
        jf_value *input = node->inputs[i] == JF_NO_EDGE ? NULL : &b->values[node->inputs[i]];
        if (input && !input->known && jf_input_in(step->op->shape_inputs, i))
            return jf_fail(b->err, JF_UNSUPPORTED,
                           "its shape depends on \"%s\", which cannot be computed ahead",
                           input->name);
        if (input && input->type == JF_STRING && !step->op->takes_strings)
            return jf_fail(b->err, JF_UNSUPPORTED, "string is not supported, as in \"%s\"",
                           input->name);
        step->inputs[i] = input;
    }
    for (size_t i = 0; i < step->output_count; i++) {
        step->outputs[i] = node->outputs[i] != JF_NO_EDGE
                               ? &b->values[node->outputs[i]]
                               : jf_arena_alloc(&b->plan->arena, 1, sizeof(jf_value));
        if (!step->outputs[i])
            return jf_fail_memory(b->err);
        if (!step->outputs[i]->name)
            step->outputs[i]->name = step->name;
    }
    return JF_OK;
}

/* What a step's outputs have in common. */
typedef struct {
    size_t bytes;
    bool decides_shape, from_input, are_kept;
} output_facts;

static output_facts survey_outputs(const builder *b, const jf_step *step) {
    output_facts all = {0};
    for (size_t i = 0; i < step->output_count; i++) {
        all.bytes += step->is_view ? 0 : jf_value_bytes(step->outputs[i]);
        if (step->node->outputs[i] == JF_NO_EDGE)
            continue;
        const jf_edge_facts *edge = &b->planner->edges[step->node->outputs[i]];
        all.decides_shape |= edge->decides_shape;
        all.from_input |= edge->from_input;
        all.are_kept |= edge->folded != NULL;
    }
    return all;
}

/* Work on an input is folded only where a shape needs it. Otherwise repeated runs on one input
 * would skip that work, and their joules would leave it out. */
static jf_status decide_folding(builder *b, const jf_step *step, jf_known known, bool *folds) {
    const output_facts outputs = survey_outputs(b, step);
    const bool is_for_plan = known == JF_KNOWN_PER_PLAN;
    const bool is_wanted = !is_for_plan || outputs.decides_shape || step->is_view ||
                           (!outputs.from_input && outputs.bytes <= MOST_BYTES_FOLDED_BY_CHOICE);
    const bool fits = is_for_plan
                          ? outputs.bytes <= b->foldable_bytes
                          : outputs.are_kept || outputs.bytes <= *b->planner->foldable_bytes;
    if (outputs.decides_shape && !fits)
        return jf_fail(b->err, JF_UNSUPPORTED,
                       "a shape depends on it, but computing more than %d GiB ahead is not "
                       "supported",
                       JF_FOLDABLE_BYTES >> 30);
    *folds = is_wanted && fits;
    b->foldable_bytes -= *folds && is_for_plan ? outputs.bytes : 0;
    return JF_OK;
}

/* What earlier plans have folded and packed for the session is of the type that they saw. */
static jf_status check_borrowed_type(builder *b, const jf_step *step) {
    jf_type *first = &b->planner->edges[step->node->outputs[0]].borrowed_type;
    if (*first && *first != step->outputs[0]->type)
        return jf_fail(b->err, JF_BAD_MODEL, "its type was %s, and is now %s", jf_type_name(*first),
                       jf_type_name(step->outputs[0]->type));
    *first = step->outputs[0]->type;
    return JF_OK;
}

static jf_status add_step(builder *b, jf_step *step) {
    JF_TRY(connect(b, step));
    JF_TRY(step->op->infer(step, b->err));
    for (size_t i = 0; i < step->output_count; i++)
        JF_TRY(jf_shape_check(&step->outputs[i]->shape, b->err));

    jf_known known = step->op->reads_only_shapes ? JF_KNOWN_PER_PLAN : JF_KNOWN_PER_SESSION;
    for (size_t i = 0; i < step->input_count && !step->op->reads_only_shapes; i++)
        if (step->inputs[i])
            known = JF_MIN(known, step->inputs[i]->known);
    if (step->outputs[0]->data) {
        step->outputs[0]->known = known;
        return JF_OK;
    }
    if (known == JF_KNOWN_PER_SESSION && step->op->type_inputs)
        JF_TRY(check_borrowed_type(b, step));
    if (known == JF_KNOWN_PER_SESSION && can_defer(b, step)) {
        step->outputs[0]->known = known;
        step->outputs[0]->deferred = step;
        return JF_OK;
    }
    bool folds = false;
    if (known && step->op->layout != JF_LAYOUT_CHANNELS_LAST)
        JF_TRY(decide_folding(b, step, known, &folds));
    if (!folds) {
        for (size_t i = 0; i < step->output_count; i++)
            step->outputs[i]->producer = step;
        return jf_array_push(&b->plan->steps, step) ? JF_OK : jf_fail_memory(b->err);
    }
    JF_TRY(settle_weights(b, step));
    return known == JF_KNOWN_PER_SESSION ? fold_for_session(b, step)
                                         : jf_plan_fold(b->plan, b->context, step, b->err);
}

static jf_status add_node(builder *b, const jf_node *node, const jf_op *op) {
    const size_t outputs = 1 + JF_MIN(node->output_count - 1, op->extra_outputs);
    jf_step *step = jf_plan_new_step(b->plan, op, node->name, node->input_count, outputs);
    if (!step)
        return jf_fail_memory(b->err);
    step->node = node;
    step->opset = b->planner->graph->opset;
    jf_step_choose(step, b->context);
    return jf_step_blame(step, add_step(b, step), b->err);
}

static jf_status add_values(builder *b, const jf_tensor *const *inputs) {
    const jf_graph *graph = b->planner->graph;
    jf_plan *plan = b->plan;
    plan->input_count = graph->inputs.count;
    plan->output_count = graph->outputs.count;
    plan->inputs = jf_arena_alloc(&plan->arena, plan->input_count, sizeof(jf_value *));
    plan->outputs = jf_arena_alloc(&plan->arena, plan->output_count, sizeof(jf_value *));
    b->values = jf_arena_alloc(&plan->arena, graph->edges.count, sizeof *b->values);
    if (!plan->inputs || !plan->outputs || !b->values)
        return jf_fail_memory(b->err);
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_tensor *constant = graph->edges.items[i].constant;
        if (constant)
            b->values[i] = (jf_value){.type = constant->type,
                                      .shape = constant->shape,
                                      .known = JF_KNOWN_PER_SESSION,
                                      .data = constant->data,
                                      .is_disposable = b->planner->edges[i].is_own_constant &&
                                                       b->planner->edges[i].reader_count == 1};
        b->values[i].name = graph->edges.items[i].name;
    }
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i] = &b->values[graph->outputs.items[i].edge];
    for (size_t i = 0; i < plan->input_count; i++) {
        const size_t edge = graph->inputs.items[i].edge;
        jf_value *input = plan->inputs[i] = &b->values[edge];
        input->type = inputs[i]->type;
        input->shape = inputs[i]->shape;
        if (b->planner->edges[edge].decides_shape) {
            JF_TRY(allocate_constant(plan, input, b->err));
            memcpy(input->data, inputs[i]->data, jf_value_bytes(input));
            if (input->type == JF_STRING &&
                !jf_strings_keep(input->data, jf_value_count(input), &plan->arena))
                return jf_fail_memory(b->err);
        }
    }
    return JF_OK;
}

void jf_plan_sweep(jf_plan *plan) {
    jf_step **steps = plan->steps.items;
    for (size_t s = 0; s < plan->steps.count; s++) {
        for (size_t i = 0; steps[s] && i < steps[s]->output_count; i++) {
            steps[s]->outputs[i]->producer = steps[s];
            steps[s]->outputs[i]->reader_count = 0;
        }
    }
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i]->reader_count++;
    for (size_t s = plan->steps.count; s-- > 0;) {
        bool needed = steps[s] && steps[s]->is_check;
        for (size_t i = 0; steps[s] && i < steps[s]->output_count; i++)
            needed |= steps[s]->outputs[i]->reader_count > 0;
        for (size_t i = 0; needed && i < steps[s]->input_count; i++)
            if (steps[s]->inputs[i])
                steps[s]->inputs[i]->reader_count++;
        if (!needed)
            steps[s] = NULL;
    }
    size_t kept = 0;
    for (size_t s = 0; s < plan->steps.count; s++)
        if (steps[s])
            steps[kept++] = steps[s];
    plan->steps.count = kept;
}

static jf_status build(builder *b, const jf_tensor *const *inputs) {
    const jf_graph *graph = b->planner->graph;
    jf_plan *plan = b->plan;
    JF_TRY(add_values(b, inputs));
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (b->planner->ops[i])
            JF_TRY(add_node(b, &graph->nodes.items[i], b->planner->ops[i]));
    jf_plan_sweep(plan);
    if (b->planner->fuses) {
        JF_TRY(jf_plan_use_bytes(plan, b->err));
        JF_TRY(jf_plan_fuse_patterns(plan, b->err));
        JF_TRY(jf_plan_fuse_epilogues(plan, b->err));
    }
    JF_TRY(jf_plan_choose_layouts(plan, b->context, b->err));
    for (size_t s = 0; s < plan->steps.count; s++) {
        jf_step *step = plan->steps.items[s];
        jf_step_choose(step, b->context);
        JF_TRY(settle_weights(b, step));
    }
    if (b->context->form == JF_PLAN_TWINNED)
        JF_TRY(jf_plan_add_twins(plan, b->context, b->err));
    if (b->context->backend)
        JF_TRY(jf_plan_place_on_device(plan, b->context, b->err));
    for (size_t s = 0; s < plan->steps.count; s++) {
        jf_step *step = plan->steps.items[s];
        JF_TRY(jf_step_blame(step, prepare(step, b->context, b->err), b->err));
    }
    JF_TRY(jf_plan_form_waves(plan, b->context->threads, b->err));
    return jf_plan_place_values(plan, b->context->threads, b->err);
}

jf_status jf_plan_create(jf_planner *planner, const jf_context *context,
                         const jf_tensor *const *inputs, jf_plan **plan, jf_error *err) {
    *plan = calloc(1, sizeof **plan);
    if (!*plan)
        return jf_fail_memory(err);
    (*plan)->site = context->site;
    const jf_status status =
        build(&(builder){planner, context, *plan, NULL, JF_FOLDABLE_BYTES, err}, inputs);
    if (status != JF_OK) {
        jf_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

void jf_plan_free(jf_plan *plan) {
    if (!plan)
        return;
    for (size_t s = 0; s < plan->steps.count; s++)
        if (plan->steps.items[s] && plan->steps.items[s]->op->release)
            plan->steps.items[s]->op->release(plan->steps.items[s]);
    for (size_t i = 0; i < plan->constants.count; i++)
        free(plan->constants.items[i]);
    free(plan->constants.items);
    free(plan->steps.items);
    jf_arena_free(&plan->arena);
    free(plan);
}

bool jf_plan_fits(const jf_plan *plan, const jf_tensor *const *inputs) {
    for (size_t i = 0; i < plan->input_count; i++) {
        const jf_value *planned = plan->inputs[i];
        if (planned->type != inputs[i]->type ||
            !jf_shape_equal(&planned->shape, &inputs[i]->shape) ||
            (planned->known && !jf_elements_equal(planned->type, planned->data, inputs[i]->data,
                                                  jf_value_count(planned))))
            return false;
    }
    return true;
}
