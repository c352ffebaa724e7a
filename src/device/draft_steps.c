/* The commands of the operators that lie between products. */
#include "device/draft.h"
#include "ops/shared.h"
#include "ops/window.h"
#include "plan/passes.h"

static jf_buffer *result_of(jf_command_draft *draft, const jf_step *step) {
    return jf_draft_result(draft, step->outputs[0], jf_draft_floats_of(draft, step));
}

static jf_strided input_of(jf_command_draft *draft, const jf_step *step, size_t input) {
    jf_value *value = step->inputs[input];
    return value ? jf_dense(jf_draft_stored(draft, value), &value->shape,
                            step->outputs[0]->shape.rank)
                 : (jf_strided){0};
}

static jf_command *map_to_result(jf_command_draft *draft, const jf_step *step,
                                 jf_map_operation operation, jf_strided a, jf_strided b,
                                 jf_strided c) {
    const jf_value *out = step->outputs[0];
    /* These soon outgrow 16 bits, as in a normalisation that is spelt out. */
    const bool grows = operation == JF_MAP_POWER || step->unary.kind == JF_UNARY_EXP ||
                       (operation == JF_MAP_MULTIPLY && a.buffer == b.buffer);
    jf_buffer *result = grows ? jf_draft_result(draft, out, JF_FLOAT32) : result_of(draft, step);
    return jf_draft_map(draft, operation, &out->shape,
                        (jf_strided[]){jf_dense(result, &out->shape, out->shape.rank), a, b, c});
}

static bool draft_copy(jf_command_draft *draft, const jf_step *step, int variant) {
    (void)variant;
    map_to_result(draft, step, JF_MAP_COPY, input_of(draft, step, 0), (jf_strided){0},
                  (jf_strided){0})
        ->unary = step->unary;
    return true;
}

static bool draft_arithmetic(jf_command_draft *draft, const jf_step *step, int operation) {
    if (step->input_count > 2 ||
        (operation >= JF_MAP_DIVIDE && step->inputs[0]->type != JF_FLOAT32) ||
        (operation < JF_MAP_MAXIMUM && step->inputs[0]->type == JF_BOOL))
        return false;
    map_to_result(draft, step, operation, input_of(draft, step, 0), input_of(draft, step, 1),
                  (jf_strided){0});
    return true;
}

static bool draft_is_nan(jf_command_draft *draft, const jf_step *step, int operation) {
    const jf_strided x = input_of(draft, step, 0);
    map_to_result(draft, step, operation, x, x, (jf_strided){0});
    return true;
}

static bool draft_where(jf_command_draft *draft, const jf_step *step, int operation) {
    map_to_result(draft, step, operation, input_of(draft, step, 1), input_of(draft, step, 2),
                  input_of(draft, step, 0));
    return true;
}

static bool draft_batch_norm(jf_command_draft *draft, const jf_step *step, int operation) {
    for (size_t i = 1; i < step->input_count; i++)
        if (step->inputs[i]->known != JF_KNOWN_PER_SESSION)
            return false;
    jf_strided terms[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        const jf_constant constant = {JF_CONSTANT_SCALES + i, NULL, step};
        terms[i].buffer =
            jf_draft_constant(draft, constant, JF_FLOAT32, jf_value_count(step->inputs[1]));
        if (step->axes)
            terms[i].strides.of[__builtin_ctz(step->axes)] = 1;
    }
    map_to_result(draft, step, operation, input_of(draft, step, 0), terms[0], terms[1]);
    return true;
}

static bool draft_transpose(jf_command_draft *draft, const jf_step *step, int operation) {
    const int *order = ((const jf_transpose_params *)step->params)->order;
    const jf_shape *shape = &step->outputs[0]->shape;
    const jf_strides dense = jf_dense_strides(shape, shape->rank);
    const jf_strided from = input_of(draft, step, 0);
    jf_strided permuted = from;
    bool moves = step->inputs[0]->known;
    for (int axis = 0; axis < shape->rank; axis++) {
        permuted.strides.of[axis] = from.strides.of[order[axis]];
        moves |= permuted.strides.of[axis] != dense.of[axis];
    }
    if (moves)
        map_to_result(draft, step, operation, permuted, (jf_strided){0}, (jf_strided){0});
    else
        jf_draft_note(draft, step->outputs[0])->buffer = from.buffer;
    return true;
}

static bool draft_parts(jf_command_draft *draft, const jf_step *step, int joins) {
    const jf_shape *shape = &(joins ? step->outputs[0] : step->inputs[0])->shape;
    jf_strided whole =
        jf_dense(joins ? result_of(draft, step) : jf_draft_stored(draft, step->inputs[0]), shape,
                 shape->rank);
    for (size_t i = 0; i < (joins ? step->input_count : step->output_count); i++) {
        jf_value *value = joins ? step->inputs[i] : step->outputs[i];
        if (jf_value_count(value) == 0)
            continue;
        const jf_strided part = jf_dense(joins ? jf_draft_stored(draft, value)
                                               : jf_draft_result(draft, value, whole.buffer->type),
                                         &value->shape, shape->rank);
        jf_draft_map(draft, JF_MAP_COPY, &value->shape,
                     (jf_strided[JF_C + 1]){joins ? whole : part, joins ? part : whole});
        const jf_axis_split split = jf_split_at(&value->shape, step->axes);
        whole.first += split.length * split.inner;
    }
    return true;
}

static jf_lanes_form *add_lanes(jf_command_draft *draft, const jf_step *step, jf_command_kind kind,
                                jf_buffer *result, size_t input_count) {
    jf_buffer *buffers[JF_OPERANDS] = {result};
    for (size_t i = 0; i < input_count; i++)
        buffers[JF_A + i] = jf_draft_stored(draft, step->inputs[i]);
    const jf_axis_split split = jf_split_at(&step->inputs[0]->shape, step->axes);
    jf_lanes_form *lanes = &jf_draft_command(draft, kind, buffers)->lanes;
    *lanes = (jf_lanes_form){.outer = split.outer, .length = split.length, .inner = split.inner};
    return lanes;
}

static bool draft_gather(jf_command_draft *draft, const jf_step *step, int kind) {
    add_lanes(draft, step, kind, result_of(draft, step), 2)->index_count =
        jf_value_count(step->inputs[1]);
    return true;
}

static bool draft_layer_norm(jf_command_draft *draft, const jf_step *step, int kind) {
    for (size_t i = 1; i <= 2; i++)
        if (step->inputs[i] && !jf_spans_axes(step->inputs[i], &step->inputs[0]->shape, step->axes))
            return false;
    add_lanes(draft, step, kind, result_of(draft, step), 3)->epsilon =
        ((const jf_layer_norm_params *)step->params)->epsilon;
    return step->output_count == 1;
}

static bool draft_softmax(jf_command_draft *draft, const jf_step *step, int kind) {
    return add_lanes(draft, step, kind, result_of(draft, step), 1)->inner == 1;
}

static bool draft_reduce(jf_command_draft *draft, const jf_step *step, int reduction) {
    jf_buffer *result = reduction == JF_REDUCE_SUM
                            ? jf_draft_result(draft, step->outputs[0], JF_FLOAT32)
                            : result_of(draft, step);
    add_lanes(draft, step, JF_COMMAND_REDUCE, result, 1)->reduction = reduction;
    const bool are_neighbours = !((step->axes + (step->axes & (0 - step->axes))) & step->axes);
    return are_neighbours && step->inputs[0]->type == JF_FLOAT32;
}

static struct jf_sliding_axis describe_axis(const jf_window_axis *axis) {
    return (struct jf_sliding_axis){axis->input,    axis->output,     axis->kernel,   axis->stride,
                                    axis->dilation, axis->pad_before, axis->pad_after};
}

/* The params of convolutions and poolings start with their window. */
bool jf_describe_window(const jf_step *step, jf_window_form *form) {
    const jf_window *window = step->params;
    const jf_shape *in = &step->inputs[0]->shape, *out = &step->outputs[0]->shape;
    *form = (jf_window_form){.images = in->dims[0],
                             .channels = in->dims[in->rank - 1],
                             .filters = out->dims[out->rank - 1],
                             .groups = jf_node_integer(step->node, "group", 1),
                             .rows = describe_axis(&window->axes[JF_WINDOW_ROWS]),
                             .columns = describe_axis(&window->axes[JF_WINDOW_COLUMNS])};
    return in->rank <= 4;
}

static bool draft_pool(jf_command_draft *draft, const jf_step *step, int reduction) {
    jf_buffer *buffers[JF_OPERANDS] = {result_of(draft, step),
                                       jf_draft_stored(draft, step->inputs[0])};
    jf_window_form *window = &jf_draft_command(draft, JF_COMMAND_POOL, buffers)->window;
    const bool is_flat = jf_describe_window(step, window);
    window->reduction = reduction;
    window->counts_padding = jf_node_integer(step->node, "count_include_pad", 0);
    return is_flat;
}

static const struct {
    const char *op_name;
    bool (*draft)(jf_command_draft *draft, const jf_step *step, int variant);
    int variant;
} rules[] = {
    {"Add", draft_arithmetic, JF_MAP_ADD},
    {"Sum", draft_arithmetic, JF_MAP_ADD},
    {"Sub", draft_arithmetic, JF_MAP_SUBTRACT},
    {"Mul", draft_arithmetic, JF_MAP_MULTIPLY},
    {"Div", draft_arithmetic, JF_MAP_DIVIDE},
    {"Pow", draft_arithmetic, JF_MAP_POWER},
    {"Max", draft_arithmetic, JF_MAP_MAXIMUM},
    {"Min", draft_arithmetic, JF_MAP_MINIMUM},
    {"Equal", draft_arithmetic, JF_MAP_EQUAL},
    {"Less", draft_arithmetic, JF_MAP_LESS},
    {"LessOrEqual", draft_arithmetic, JF_MAP_LESS_OR_EQUAL},
    {"Greater", draft_arithmetic, JF_MAP_GREATER},
    {"GreaterOrEqual", draft_arithmetic, JF_MAP_GREATER_OR_EQUAL},
    {"And", draft_arithmetic, JF_MAP_MINIMUM},
    {"Or", draft_arithmetic, JF_MAP_MAXIMUM},
    {"Xor", draft_arithmetic, JF_MAP_UNEQUAL},
    {"Not", draft_arithmetic, JF_MAP_EQUAL},
    {"IsNaN", draft_is_nan, JF_MAP_UNEQUAL},
    {"Where", draft_where, JF_MAP_CHOOSE},
    {"BatchNormalization", draft_batch_norm, JF_MAP_MULTIPLY_ADD},
    {"Cast", draft_copy, 0},
    {"CastLike", draft_copy, 0},
    {"Expand", draft_copy, 0},
    {"Transpose", draft_transpose, JF_MAP_COPY},
    {"Concat", draft_parts, true},
    {"Split", draft_parts, false},
    {"Gather", draft_gather, JF_COMMAND_GATHER},
    {"LayerNormalization", draft_layer_norm, JF_COMMAND_LAYER_NORM},
    {"Softmax", draft_softmax, JF_COMMAND_SOFTMAX},
    {"ReduceSum", draft_reduce, JF_REDUCE_SUM},
    {"ReduceMean", draft_reduce, JF_REDUCE_MEAN},
    {"ReduceMax", draft_reduce, JF_REDUCE_MAXIMUM},
    {"GlobalAveragePool", draft_reduce, JF_REDUCE_MEAN},
    {"GlobalMaxPool", draft_reduce, JF_REDUCE_MAXIMUM},
    {"MaxPool", draft_pool, JF_REDUCE_MAXIMUM},
    {"AveragePool", draft_pool, JF_REDUCE_MEAN},
};

static bool suits_device(const jf_value *value) {
    return !value || ((value->type == JF_FLOAT32 || value->type == JF_INT64 ||
                       value->type == JF_INT32 || value->type == JF_BOOL) &&
                      jf_value_count(value) <= INT32_MAX);
}

bool jf_draft_step(jf_command_draft *draft, const jf_step *step) {
    for (size_t i = 0; i < step->input_count; i++)
        if (!suits_device(step->inputs[i]))
            return false;
    for (size_t i = 0; i < step->output_count; i++)
        if (!suits_device(step->outputs[i]) || jf_value_count(step->outputs[i]) == 0)
            return false;
    if (step->is_view) {
        jf_draft_note(draft, step->outputs[0])->buffer = jf_draft_stored(draft, step->inputs[0]);
        return step->inputs[0] && !step->inputs[0]->known && step->output_count == 1;
    }
    if (jf_step_uses_tensor_cores(step))
        return jf_draft_product(draft, step);
    if (step->unary.kind && step->op->layout == JF_LAYOUT_ANY)
        return draft_copy(draft, step, 0);
    for (size_t i = 0; i < JF_COUNT_OF(rules); i++)
        if (jf_step_is(step, rules[i].op_name))
            return rules[i].draft(draft, step, rules[i].variant);
    return false;
}
