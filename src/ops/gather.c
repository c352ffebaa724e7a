/* Operators that read the elements that indices point to. */
#include "ops/gather.h"

#include <math.h>
#include <string.h>

#include "ops/numbers.h"

static void append_dims(int64_t *dims, int64_t *rank, const jf_shape *shape, int begin, int end) {
    for (int axis = begin; axis < end; axis++)
        dims[(*rank)++] = shape->dims[axis];
}

/* The shape whose axes from begin up to end have given way to those of another. */
static jf_status splice(const jf_shape *shape, int begin, int end, const jf_shape *other,
                        jf_shape *result, jf_error *err) {
    int64_t dims[2 * JF_MAX_RANK], rank = 0;
    append_dims(dims, &rank, shape, 0, begin);
    append_dims(dims, &rank, other, 0, other->rank);
    append_dims(dims, &rank, shape, end, shape->rank);
    return jf_shape_set(result, rank, dims, err);
}

static jf_status gather_infer(jf_step *step, jf_error *err) {
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", 0), &axis, err));
    JF_TRY(jf_require_indices(step->inputs[1], err));
    step->outputs[0]->type = step->inputs[0]->type;
    return splice(&step->inputs[0]->shape, axis, axis + 1, &step->inputs[1]->shape,
                  &step->outputs[0]->shape, err);
}

static void gather_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *from = step->inputs[0], *indices = step->inputs[1];
    const jf_axis_split split = jf_split_at(&from->shape, step->axes);
    const size_t count = jf_value_count(indices),
                 row_bytes = split.inner * jf_type_bytes(from->type);
    for (size_t i = begin; i < end; i++) {
        const size_t row = i / count * split.length + jf_place_at(indices, i % count, split.length);
        memcpy((char *)step->outputs[0]->data + i * row_bytes,
               (const char *)from->data + row * row_bytes, row_bytes);
    }
}

static jf_status gather_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_axis_split split = jf_split_at(&step->inputs[0]->shape, step->axes);
    JF_TRY(jf_check_indices(step->inputs[1], &(int64_t){(int64_t)split.length}, 1, err));
    jf_step_parallel(step, context, split.outer * jf_value_count(step->inputs[1]), split.inner,
                     gather_rows);
    return JF_OK;
}

static jf_status fail_to_fit(const jf_step *step, jf_error *err) {
    return jf_fail(err, JF_BAD_MODEL, "indices %s do not fit %s",
                   jf_shape_format(&step->inputs[1]->shape).text,
                   jf_shape_format(&step->inputs[0]->shape).text);
}

jf_status jf_infer_elements(jf_step *step, jf_shape *picked, jf_error *err) {
    const jf_shape *data = &step->inputs[0]->shape;
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", 0), &axis, err));
    JF_TRY(jf_require_indices(step->inputs[1], err));
    *picked = step->inputs[1]->shape;
    bool fits = picked->rank == data->rank;
    for (int i = 0; fits && i < data->rank; i++)
        fits = i == axis || picked->dims[i] <= data->dims[i];
    return fits ? JF_OK : fail_to_fit(step, err);
}

typedef struct {
    const jf_job *job;
    jf_pick_visitor *visit;
    jf_axis_split split;
} element_walk;

enum { PICKED, DATA };

static void visit_elements(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                           size_t length) {
    const element_walk *walk = context;
    for (size_t i = 0; i < length; i++) {
        const size_t picked = (size_t)offsets[PICKED] + i;
        const size_t place = jf_place_at(walk->job->step->inputs[1], picked, walk->split.length);
        walk->visit(walk->job, offsets[DATA] + i * steps[DATA] + place * walk->split.inner, picked,
                    1);
    }
}

jf_status jf_visit_elements(const jf_job *job, jf_pick_visitor *visit, jf_error *err) {
    const jf_shape *data = &job->step->inputs[0]->shape, *picked = &job->step->inputs[1]->shape;
    element_walk walk = {job, visit, jf_split_at(data, job->step->axes)};
    JF_TRY(jf_check_indices(job->step->inputs[1], &(int64_t){(int64_t)walk.split.length}, 1, err));
    jf_strides strides[JF_WALK_OPERANDS] = {[PICKED] = jf_dense_strides(picked, data->rank),
                                            [DATA] = jf_dense_strides(data, data->rank)};
    strides[DATA].of[__builtin_ctz(job->step->axes)] = 0;
    jf_walk(NULL, picked, strides, visit_elements, &walk);
    return JF_OK;
}

jf_status jf_infer_tuples(jf_step *step, int64_t batch_rank, jf_shape *picked, jf_error *err) {
    const jf_shape *data = &step->inputs[0]->shape;
    jf_shape tuples = step->inputs[1]->shape;
    JF_TRY(jf_require_indices(step->inputs[1], err));
    bool fits = batch_rank >= 0 && batch_rank < tuples.rank &&
                tuples.dims[tuples.rank - 1] <= data->rank - batch_rank;
    for (int axis = 0; fits && axis < batch_rank; axis++)
        fits = tuples.dims[axis] == data->dims[axis];
    if (!fits)
        return fail_to_fit(step, err);
    const int end = (int)(batch_rank + tuples.dims[--tuples.rank]);
    return splice(data, 0, end, &tuples, picked, err);
}

jf_status jf_visit_tuples(const jf_job *job, int batch_rank, jf_pick_visitor *visit,
                          jf_error *err) {
    const jf_value *indices = job->step->inputs[1];
    const jf_shape *data = &job->step->inputs[0]->shape;
    const int last = indices->shape.rank - 1, length = (int)indices->shape.dims[last];
    const int64_t *dims = data->dims + batch_rank;
    JF_TRY(jf_check_indices(indices, dims, (size_t)length, err));
    const size_t count = jf_shape_span(&indices->shape, 0, last);
    const size_t per_batch = jf_shape_span(&indices->shape, batch_rank, last);
    const size_t slice = jf_shape_span(data, batch_rank + length, data->rank);
    for (size_t tuple = 0; tuple < count; tuple++) {
        size_t place = tuple / per_batch;
        for (int i = 0; i < length; i++)
            place = place * dims[i] + jf_place_at(indices, tuple * length + i, (size_t)dims[i]);
        visit(job, place * slice, tuple * slice, slice);
    }
    return JF_OK;
}

static void fetch(const jf_job *job, size_t in_data, size_t in_picked, size_t count) {
    const jf_value *out = job->step->outputs[0];
    const size_t width = jf_type_bytes(out->type);
    memcpy((char *)out->data + in_picked * width,
           (const char *)job->step->inputs[0]->data + in_data * width, count * width);
}

static jf_status elements_infer(jf_step *step, jf_error *err) {
    step->outputs[0]->type = step->inputs[0]->type;
    return jf_infer_elements(step, &step->outputs[0]->shape, err);
}

static jf_status elements_run(const jf_step *step, const jf_context *context, jf_error *err) {
    return jf_visit_elements(&(jf_job){step, context}, fetch, err);
}

static jf_status tuples_infer(jf_step *step, jf_error *err) {
    step->outputs[0]->type = step->inputs[0]->type;
    return jf_infer_tuples(step, jf_node_integer(step->node, "batch_dims", 0),
                           &step->outputs[0]->shape, err);
}

static jf_status tuples_run(const jf_step *step, const jf_context *context, jf_error *err) {
    return jf_visit_tuples(&(jf_job){step, context},
                           (int)jf_node_integer(step->node, "batch_dims", 0), fetch, err);
}

static jf_status one_hot_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_shape depth = {.rank = 1};
    int axis;
    JF_TRY(jf_require_kinds(step->inputs[0], "fiu", "numbers as indices", err));
    JF_TRY(jf_step_integer(step, 1, "depth", &depth.dims[0], err));
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", -1), from->rank + 1, &axis, err));
    if (jf_value_count(step->inputs[2]) != 2)
        return jf_fail(err, JF_BAD_MODEL, "values must be two: off and on");
    step->axes = 1U << axis;
    step->outputs[0]->type = step->inputs[2]->type;
    return splice(from, axis, axis, &depth, &step->outputs[0]->shape, err);
}

static jf_status one_hot_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    const jf_value *indices = step->inputs[0], *out = step->outputs[0];
    const jf_axis_split split = jf_split_at(&out->shape, step->axes);
    const size_t width = jf_type_bytes(out->type);
    const char *off = step->inputs[2]->data, kind = jf_type_kind(indices->type);
    jf_fill(off, width, jf_value_count(out), out->data);
    for (size_t lane = 0; lane < split.outer * split.inner; lane++) {
        /* A double holds every index that is in range, and no other turns into one of those. */
        double index =
            trunc(jf_number_real(kind, jf_number_at(indices->type, indices->data, lane)));
        index += index < 0 && step->opset >= 11 ? (double)split.length : 0;
        if (index >= 0 && index < (double)split.length)
            memcpy((char *)out->data +
                       (jf_lane_start(split, lane) + (size_t)index * split.inner) * width,
                   off + width, width);
    }
    return JF_OK;
}

const jf_op jf_gather_ops[] = {
    {"Gather", 2, 2, gather_infer, gather_run, .takes_strings = true},
    {"GatherElements", 2, 2, elements_infer, elements_run, .takes_strings = true},
    {"GatherND", 2, 2, tuples_infer, tuples_run, .takes_strings = true},
    {"OneHot", 3, 3, one_hot_infer, one_hot_run, .shape_inputs = JF_INPUT(1),
     .takes_strings = true},
    {0},
};
