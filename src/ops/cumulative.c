/* Running totals along an axis. */
#include <math.h>

#include "ops/infer.h"
#include "ops/numbers.h"

static jf_status cumulative_infer(jf_step *step, jf_error *err) {
    int64_t given = jf_node_integer(step->node, "axis", 0);
    int axis;
    if (step->op->variant == JF_LOG_ADD_EXP)
        JF_TRY(jf_require_kinds(step->inputs[0], "f", "floats", err));
    else
        JF_TRY(jf_step_integer(step, 1, "axis", &given, err));
    JF_TRY(jf_set_axis(step, given, &axis, err));
    return jf_set_output(step, &step->inputs[0]->shape);
}

static void accumulate_lanes(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *x = step->inputs[0];
    const jf_axis_split split = jf_split_at(&x->shape, step->axes);
    const jf_arithmetic operation = step->op->variant;
    const bool excludes = jf_node_integer(step->node, "exclusive", 0);
    const bool reverses = jf_node_integer(step->node, "reverse", 0);
    const char kind = jf_type_kind(x->type);
    jf_number identity = {.natural = operation == JF_MULTIPLY};
    if (kind == 'f')
        identity.real = operation == JF_LOG_ADD_EXP ? -INFINITY : (double)identity.natural;
    for (size_t lane = begin; lane < end; lane++) {
        const size_t first = jf_lane_start(split, lane);
        jf_number total = identity;
        for (size_t i = 0; i < split.length; i++) {
            const size_t place = first + (reverses ? split.length - 1 - i : i) * split.inner;
            const jf_number before = total;
            total = jf_calculate(operation, kind, total, jf_number_at(x->type, x->data, place));
            jf_numbers_store(kind, excludes ? &before : &total, 1, x->type, step->outputs[0]->data,
                             (ptrdiff_t)place);
        }
    }
}

static jf_status cumulative_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[0]->shape, step->axes);
    jf_step_parallel(step, context, split.outer * split.inner, split.length, accumulate_lanes);
    return JF_OK;
}

#define CUMULATIVE(operation)                                                                      \
    cumulative_infer, cumulative_run, .variant = (operation), .shape_inputs = JF_INPUT(1)

const jf_op jf_cumulative_ops[] = {
    {"CumSum", 2, 2, CUMULATIVE(JF_ADD)},
    {"CumProd", 2, 2, CUMULATIVE(JF_MULTIPLY)},
    {"LogCumSumExp", 1, 1, CUMULATIVE(JF_LOG_ADD_EXP)},
    {0},
};
