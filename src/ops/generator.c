/* Operators whose output comes from attributes and shapes. */
#include <math.h>

#include "ops/infer.h"
#include "ops/shared.h"

static jf_status set_constant(jf_step *step, jf_type type, jf_shape shape, const void *data) {
    jf_value *out = step->outputs[0];
    out->type = type;
    out->shape = shape;
    out->data = (void *)data;
    return JF_OK;
}

static jf_shape list_shape(size_t count) {
    return (jf_shape){1, {(int64_t)count}};
}

static jf_status constant_infer(jf_step *step, jf_error *err) {
    const jf_node *node = step->node;
    const jf_attribute *a = jf_node_attribute(node, "value");
    if (a && a->tensor)
        return set_constant(step, a->tensor->type, a->tensor->shape, a->tensor->data);
    if ((a = jf_node_attribute(node, "value_float")))
        return set_constant(step, JF_FLOAT32, (jf_shape){0}, &a->real);
    if ((a = jf_node_attribute(node, "value_floats")))
        return set_constant(step, JF_FLOAT32, list_shape(a->real_count), a->reals);
    if ((a = jf_node_attribute(node, "value_int")))
        return set_constant(step, JF_INT64, (jf_shape){0}, &a->integer);
    if ((a = jf_node_attribute(node, "value_ints")))
        return set_constant(step, JF_INT64, list_shape(a->integer_count), a->integers);
    if ((a = jf_node_attribute(node, "value_strings")))
        return set_constant(step, JF_STRING, list_shape(a->text_count), a->texts);
    if (!(a = jf_node_attribute(node, "value_string")))
        return jf_fail(err, JF_UNSUPPORTED, "a value that is not dense is not supported");
    *(jf_string *)step->params = (jf_string){a->text, a->text_length};
    return set_constant(step, JF_STRING, (jf_shape){0}, step->params);
}

static int64_t clamp_axis(int64_t axis, int rank) {
    return axis < 0 ? JF_MAX(axis + rank, 0) : JF_MIN(axis, rank);
}

static jf_status shape_infer(jf_step *step, jf_error *err) {
    (void)err;
    jf_shape *shape = step->params;
    *shape = step->inputs[0]->shape;
    const int64_t start = clamp_axis(jf_node_integer(step->node, "start", 0), shape->rank);
    const int64_t end = clamp_axis(jf_node_integer(step->node, "end", shape->rank), shape->rank);
    return set_constant(step, JF_INT64, list_shape((size_t)JF_MAX(end - start, 0)),
                        shape->dims + start);
}

static jf_status size_infer(jf_step *step, jf_error *err) {
    (void)err;
    int64_t *size = step->params;
    *size = (int64_t)jf_value_count(step->inputs[0]);
    return set_constant(step, JF_INT64, (jf_shape){0}, size);
}

static jf_status fill_infer(jf_step *step, jf_error *err) {
    static const float zero = 0;
    jf_value *element = step->params, *out = step->outputs[0];
    *element = (jf_value){.type = JF_FLOAT32, .data = (void *)&zero};
    const jf_attribute *given = jf_node_attribute(step->node, "value");
    if (given && (!given->tensor || given->tensor->type == JF_STRING ||
                  jf_shape_count(&given->tensor->shape) != 1))
        return jf_fail(err, JF_BAD_MODEL, "value must be a tensor of one number");
    if (given)
        *element = (jf_value){.type = given->tensor->type, .data = given->tensor->data};
    out->type = element->type;
    jf_integers dims;
    JF_TRY(jf_step_integers(step, 0, "shape", &dims, err));
    return jf_shape_set(&out->shape, (int64_t)dims.count, dims.items, err);
}

static jf_status fill_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_copy_broadcast(context->pool, step->params, step->outputs[0]);
    return JF_OK;
}

enum { START, LIMIT, DELTA, RANGE_INPUTS };

static double count_integers(int64_t start, int64_t limit, int64_t delta) {
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    const uint64_t distance = (uint64_t)JF_MAX(start, limit) - (uint64_t)JF_MIN(start, limit);
    const uint64_t count = (distance - 1) / (delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta) + 1;
    return (double)count;
}

static jf_status range_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_same_type(step, 0, err));
    jf_number *given = step->params;
    const jf_type type = step->inputs[0]->type;
    const char kind = jf_type_kind(type);
    for (int i = 0; i < RANGE_INPUTS; i++) {
        if (jf_value_count(step->inputs[i]) != 1 || (kind != 'f' && kind != 'i'))
            return jf_fail(err, JF_BAD_MODEL, "its inputs must be signed scalars");
        jf_numbers_load(type, step->inputs[i]->data, 0, 1, 1, &given[i]);
    }
    if (jf_number_real(kind, given[DELTA]) == 0)
        return jf_fail(err, JF_BAD_MODEL, "delta is 0");
    const double count =
        kind == 'f'
            ? ceil((given[LIMIT].real - given[START].real) / given[DELTA].real)
            : count_integers(given[START].integer, given[LIMIT].integer, given[DELTA].integer);
    if (!(count < 0x1p62))
        return jf_fail(err, JF_BAD_MODEL, "it would have %g elements", count);
    return jf_set_output(step, &(jf_shape){1, {(int64_t)fmax(count, 0)}});
}

static jf_status range_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_number *given = step->params;
    const jf_value *out = step->outputs[0];
    const char kind = jf_type_kind(out->type);
    for (int64_t i = 0; i < out->shape.dims[0]; i++) {
        jf_number x = {.natural = given[START].natural + (uint64_t)i * given[DELTA].natural};
        if (kind == 'f')
            x.real = given[START].real + (double)i * given[DELTA].real;
        jf_numbers_store(kind, &x, 1, out->type, out->data, i);
    }
    return JF_OK;
}

static jf_status set_number_type(jf_step *step, const char *attribute, jf_type otherwise,
                                 jf_error *err) {
    JF_TRY(jf_type_from_onnx(jf_node_integer(step->node, attribute, otherwise),
                             &step->outputs[0]->type, err));
    return jf_require_kinds(step->outputs[0], "fiub", "numbers", err);
}

static jf_status eye_infer(jf_step *step, jf_error *err) {
    step->outputs[0]->shape = step->inputs[0]->shape;
    if (step->outputs[0]->shape.rank != 2)
        return jf_fail(err, JF_BAD_MODEL, "the rank is %d, but must be 2",
                       step->outputs[0]->shape.rank);
    JF_TRY(set_number_type(step, "dtype", step->inputs[0]->type, err));
    step->inputs[0] = NULL;
    step->input_count = 0;
    return JF_OK;
}

static jf_status eye_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *out = step->outputs[0];
    const int64_t k = jf_node_integer(step->node, "k", 0), columns = out->shape.dims[1];
    jf_fill(jf_zero_of(out->type), jf_type_bytes(out->type), jf_value_count(out), out->data);
    for (int64_t row = 0; row < out->shape.dims[0]; row++)
        if (k >= -row && k < columns - row)
            jf_numbers_store('u', &(jf_number){.natural = 1}, 1, out->type, out->data,
                             row * columns + row + k);
    return JF_OK;
}

enum { HANN, HAMMING, BLACKMAN };

static jf_status taper_infer(jf_step *step, jf_error *err) {
    step->outputs[0]->shape.rank = 1;
    JF_TRY(jf_step_integer(step, 0, "size", &step->outputs[0]->shape.dims[0], err));
    return set_number_type(step, "output_datatype", JF_FLOAT32, err);
}

static jf_status taper_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *out = step->outputs[0];
    const int64_t size = out->shape.dims[0];
    const int64_t period = size - !jf_node_integer(step->node, "periodic", 1);
    double terms[] = {0.5, 0.5, 0};
    if (step->op->variant == HAMMING) {
        const bool is_old = step->opset < 29;
        terms[0] = is_old ? 25.0 / 46 : jf_node_real(step->node, "alpha", 0.54F);
        terms[1] = is_old ? 21.0 / 46 : jf_node_real(step->node, "beta", 0.46F);
    } else if (step->op->variant == BLACKMAN) {
        terms[0] = 0.42;
        terms[2] = 0.08;
    }
    for (int64_t i = 0; i < size; i++) {
        const double angle = 2 * M_PI * (double)i / (double)period;
        const jf_number x = {.real = terms[0] - terms[1] * cos(angle) + terms[2] * cos(2 * angle)};
        jf_numbers_store('f', &x, 1, out->type, out->data, i);
    }
    return JF_OK;
}

#define TAPER(kind) 1, 1, taper_infer, taper_run, .variant = (kind), .shape_inputs = JF_ALL_INPUTS

const jf_op jf_generator_ops[] = {
    {"Constant", 0, 0, constant_infer, .params_bytes = sizeof(jf_string)},
    {"Shape", 1, 1, shape_infer, .params_bytes = sizeof(jf_shape), .reads_only_shapes = true,
     .takes_strings = true},
    {"Size", 1, 1, size_infer, .params_bytes = sizeof(int64_t), .reads_only_shapes = true,
     .takes_strings = true},
    {"ConstantOfShape", 1, 1, fill_infer, fill_run, .params_bytes = sizeof(jf_value),
     .shape_inputs = JF_ALL_INPUTS},
    {"Range", 3, 3, range_infer, range_run, .params_bytes = RANGE_INPUTS * sizeof(jf_number),
     .shape_inputs = JF_ALL_INPUTS},
    {"EyeLike", 1, 1, eye_infer, eye_run, .reads_only_shapes = true},
    {"HannWindow", TAPER(HANN)},
    {"HammingWindow", TAPER(HAMMING)},
    {"BlackmanWindow", TAPER(BLACKMAN)},
    {0},
};
