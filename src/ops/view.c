/* Operators that give the same elements another shape, and so cost nothing to run. */
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

static jf_status set_view(jf_step *step, const jf_shape *shape) {
    step->is_view = true;
    return jf_set_output(step, shape);
}

static jf_status identity_infer(jf_step *step, jf_error *err) {
    (void)err;
    return set_view(step, &step->inputs[0]->shape);
}

static bool is_zero(const jf_value *value) {
    return value && jf_value_count(value) == 1 &&
           jf_number_real(jf_type_kind(value->type), jf_number_at(value->type, value->data, 0)) ==
               0;
}

/* It is a view unless it has a mask to fill. */
static jf_status dropout_infer(jf_step *step, jf_error *err) {
    const jf_value *x = step->inputs[0], *ratio = step->inputs[1], *training = step->inputs[2];
    if (training && !is_zero(training) && !is_zero(ratio))
        return jf_fail(err, JF_UNSUPPORTED, "training mode is not supported");
    if (step->output_count == 1)
        return identity_infer(step, err);
    step->outputs[1]->type = step->opset < 10 ? x->type : JF_BOOL;
    step->outputs[1]->shape = x->shape;
    return jf_set_output(step, &x->shape);
}

static jf_status dropout_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *mask = step->outputs[1];
    jf_number one;
    jf_numbers_store('u', &(jf_number){.natural = 1}, 1, mask->type, &one, 0);
    jf_fill(&one, jf_type_bytes(mask->type), jf_value_count(mask), mask->data);
    memcpy(step->outputs[0]->data, step->inputs[0]->data, jf_value_bytes(step->inputs[0]));
    return JF_OK;
}

static jf_status reshape_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_integers list;
    JF_TRY(jf_step_integers(step, 1, "shape", &list, err));
    if (list.count > JF_MAX_RANK)
        return jf_fail(err, JF_UNSUPPORTED, "the rank would be above %d", JF_MAX_RANK);
    const bool zero_copies = !jf_node_integer(step->node, "allowzero", 0);
    jf_shape asked = {.rank = (int)list.count}, to = asked;
    int open_axis = -1;
    bool valid = true;
    for (int axis = 0; axis < to.rank; axis++) {
        to.dims[axis] = asked.dims[axis] = list.items[axis];
        if (to.dims[axis] == -1 && open_axis < 0) {
            open_axis = axis;
            to.dims[axis] = 1;
        } else if (to.dims[axis] == 0 && zero_copies) {
            valid = valid && axis < from->rank;
            to.dims[axis] = from->dims[axis];
        }
    }
    valid = valid && jf_shape_check(&to, NULL) == JF_OK;
    if (valid && open_axis >= 0) {
        const size_t others = jf_shape_count(&to);
        valid = others > 0;
        to.dims[open_axis] = valid ? (int64_t)(jf_shape_count(from) / others) : 0;
    }
    if (!valid || jf_shape_count(&to) != jf_shape_count(from))
        return jf_fail(err, JF_BAD_MODEL, "cannot reshape %s to %s", jf_shape_format(from).text,
                       jf_shape_format(&asked).text);
    return set_view(step, &to);
}

static jf_status flatten_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    const int64_t given = jf_node_integer(step->node, "axis", 1);
    int axis = from->rank;
    if (given != from->rank)
        JF_TRY(jf_resolve_axis(given, from->rank, &axis, err));
    return set_view(step, &(jf_shape){2,
                                      {(int64_t)jf_shape_span(from, 0, axis),
                                       (int64_t)jf_shape_span(from, axis, from->rank)}});
}

static jf_status squeeze_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_integers list;
    unsigned axes;
    JF_TRY(jf_step_integers(step, 1, "axes", &list, err));
    JF_TRY(jf_resolve_axes(list, from->rank, &axes, err));
    jf_shape to = {0};
    for (int axis = 0; axis < from->rank; axis++) {
        if (list.count ? !jf_has_axis(axes, axis) : from->dims[axis] != 1)
            to.dims[to.rank++] = from->dims[axis];
        else if (from->dims[axis] != 1)
            return jf_fail(err, JF_BAD_MODEL, "axis %d of %s is not 1", axis,
                           jf_shape_format(from).text);
    }
    return set_view(step, &to);
}

static jf_status unsqueeze_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_integers list;
    JF_TRY(jf_step_integers(step, 1, "axes", &list, err));
    if (list.count > (size_t)(JF_MAX_RANK - from->rank))
        return jf_fail(err, JF_UNSUPPORTED, "the rank would be above %d", JF_MAX_RANK);
    jf_shape to = {.rank = from->rank + (int)list.count};
    unsigned axes;
    JF_TRY(jf_resolve_axes(list, to.rank, &axes, err));
    for (int axis = 0, source = 0; axis < to.rank; axis++)
        to.dims[axis] = jf_has_axis(axes, axis) ? 1 : from->dims[source++];
    return set_view(step, &to);
}

const jf_op jf_view_ops[] = {
    {"Identity", 1, 1, identity_infer, .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0),
     .takes_strings = true},
    {"Dropout", 1, 3, dropout_infer, dropout_run, .extra_outputs = 1, .shape_inputs = ~JF_INPUT(0)},
    {"Reshape", 2, 2, reshape_infer, .shape_inputs = JF_INPUT(1), .takes_strings = true},
    {"Flatten", 1, 1, flatten_infer, .run = NULL, .takes_strings = true},
    {"Squeeze", 1, 2, squeeze_infer, .shape_inputs = JF_INPUT(1), .takes_strings = true},
    {"Unsqueeze", 1, 2, unsqueeze_infer, .shape_inputs = JF_INPUT(1), .takes_strings = true},
    {0},
};
