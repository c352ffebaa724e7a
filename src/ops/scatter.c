/* Operators that copy a tensor, with updates where indices point. */
#include <string.h>

#include "ops/gather.h"
#include "ops/numbers.h"

enum { DATA, INDICES, UPDATES };
enum { ELEMENTS, TUPLES };
enum { REPLACE, ADD, MULTIPLY, MAXIMUM, MINIMUM, MEAN };

/* A mean so far. Of integers, it is kept as the floor and the remainder, which cannot overflow. */
typedef struct {
    long double sum;
    uint64_t floor_key, remainder, count;
} running_mean;

static void add_to_mean(running_mean *mean, char kind, jf_number x) {
    const uint64_t count = ++mean->count;
    if (kind == 'f') {
        mean->sum += x.real;
        return;
    }
    const uint64_t key = jf_number_key(kind, x);
    if (key >= mean->floor_key) {
        const uint64_t above = key - mean->floor_key, rest = mean->remainder + above % count;
        mean->floor_key += above / count + rest / count;
        mean->remainder = rest % count;
    } else {
        const uint64_t below = mean->floor_key - key;
        const bool borrows = mean->remainder < below % count;
        mean->floor_key -= below / count + borrows;
        mean->remainder += (borrows ? count : 0) - below % count;
    }
}

static jf_number mean_with(running_mean *mean, char kind, jf_number original, jf_number update) {
    if (mean->count == 0)
        add_to_mean(mean, kind, original);
    add_to_mean(mean, kind, update);
    if (kind == 'f')
        return (jf_number){.real = (double)(mean->sum / (long double)mean->count)};
    /* The key of an integer's key is the integer. */
    return (jf_number){.natural = jf_number_key(kind, (jf_number){.natural = mean->floor_key})};
}

static void update(const jf_job *job, size_t in_data, size_t in_updates, size_t count) {
    static const jf_arithmetic operations[] = {
        [ADD] = JF_ADD, [MULTIPLY] = JF_MULTIPLY, [MAXIMUM] = JF_MAXIMUM, [MINIMUM] = JF_MINIMUM};
    const jf_value *updates = job->step->inputs[UPDATES], *out = job->step->outputs[0];
    const int reduction = *(const int *)job->step->params;
    const size_t width = jf_type_bytes(out->type);
    if (reduction == REPLACE) {
        memcpy((char *)out->data + in_data * width,
               (const char *)updates->data + in_updates * width, count * width);
        return;
    }
    const char kind = jf_type_kind(out->type);
    running_mean *means = (void *)job->context->scratch;
    for (size_t i = 0; i < count; i++) {
        const jf_number old = jf_number_at(out->type, out->data, in_data + i);
        const jf_number x = jf_number_at(out->type, updates->data, in_updates + i);
        const jf_number result = reduction == MEAN
                                     ? mean_with(&means[in_data + i], kind, old, x)
                                     : jf_calculate(operations[reduction], kind, old, x);
        jf_numbers_store(kind, &result, 1, out->type, out->data, (ptrdiff_t)(in_data + i));
    }
}

static jf_status set_updated(jf_step *step, const jf_value *updates, const jf_shape *wanted,
                             jf_error *err) {
    const jf_value *data = step->inputs[DATA];
    if (updates->type != data->type || !jf_shape_equal(&updates->shape, wanted))
        return jf_fail(err, JF_BAD_MODEL, "its updates are %s %s, but must be %s %s",
                       jf_type_name(updates->type), jf_shape_format(&updates->shape).text,
                       jf_type_name(data->type), jf_shape_format(wanted).text);
    step->overwritable = JF_INPUT(DATA);
    return jf_set_output(step, &data->shape);
}

static void copy_data(const jf_step *step) {
    const jf_value *data = step->inputs[DATA];
    if (step->outputs[0]->data != data->data)
        memcpy(step->outputs[0]->data, data->data, jf_value_bytes(data));
}

static jf_status scatter_infer(jf_step *step, jf_error *err) {
    static const char *const reductions[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    int *reduction = step->params;
    JF_TRY(jf_node_choice(step->node, "reduction", reductions, reduction, err));
    if (*reduction != REPLACE)
        JF_TRY(jf_require_kinds(step->inputs[DATA], *reduction == MEAN ? "fiu" : "fiub",
                                "numbers in a reduction", err));
    if (*reduction == MEAN)
        step->scratch_bytes = jf_value_count(step->inputs[DATA]) * sizeof(running_mean);
    jf_shape picked;
    JF_TRY(step->op->variant == TUPLES ? jf_infer_tuples(step, 0, &picked, err)
                                       : jf_infer_elements(step, &picked, err));
    return set_updated(step, step->inputs[UPDATES], &picked, err);
}

static jf_status scatter_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_job job = {step, context};
    copy_data(step);
    if (step->scratch_bytes)
        memset(context->scratch, 0, step->scratch_bytes);
    return step->op->variant == TUPLES ? jf_visit_tuples(&job, 0, update, err)
                                       : jf_visit_elements(&job, update, err);
}

/* TensorScatter writes new entries into a key-value cache, from a start for each of the batch. */
static jf_status cache_infer(jf_step *step, jf_error *err) {
    const jf_value *entries = step->inputs[1], *starts = step->inputs[2];
    jf_shape wanted = step->inputs[DATA]->shape;
    int axis;
    JF_TRY(jf_node_choice(step->node, "mode", (const char *const[]){"linear", "circular", NULL},
                          step->params, err));
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", -2), &axis, err));
    if (axis == 0)
        return jf_fail(err, JF_BAD_MODEL, "axis may not be the batch's");
    if (starts && (jf_require_indices(starts, NULL) != JF_OK ||
                   jf_value_count(starts) != (size_t)wanted.dims[0]))
        return jf_fail(err, JF_BAD_MODEL, "it needs a write index for each of the batch");
    wanted.dims[axis] = JF_MIN(wanted.dims[axis], entries->shape.dims[axis]);
    return set_updated(step, entries, &wanted, err);
}

static jf_status cache_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    const jf_value *entries = step->inputs[1], *starts = step->inputs[2], *out = step->outputs[0];
    const jf_axis_split split = jf_split_at(&out->shape, step->axes);
    const size_t count = jf_split_at(&entries->shape, step->axes).length;
    const size_t bytes = split.inner * jf_type_bytes(out->type);
    const size_t per_batch = split.outer / (size_t)out->shape.dims[0];
    const bool is_circular = *(const int *)step->params;
    const int64_t room = (int64_t)split.length;
    copy_data(step);
    for (size_t outer = 0; outer < split.outer; outer++) {
        const int64_t start = starts ? jf_index_at(starts, outer / per_batch) : 0;
        if (!is_circular && (start < 0 || start > room - (int64_t)count))
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "%zu entries from %" PRId64 " do not fit a cache of %" PRId64, count,
                           start, room);
        for (size_t i = 0; i < count; i++) {
            const size_t place = ((size_t)(start % room + room) + i) % split.length;
            memcpy((char *)out->data + (outer * split.length + place) * bytes,
                   (const char *)entries->data + (outer * count + i) * bytes, bytes);
        }
    }
    return JF_OK;
}

#define SCATTER(kind)                                                                              \
    3, 3, scatter_infer, scatter_run, .params_bytes = sizeof(int), .variant = (kind),              \
                                      .takes_strings = true

const jf_op jf_scatter_ops[] = {
    {"Scatter", SCATTER(ELEMENTS)},
    {"ScatterElements", SCATTER(ELEMENTS)},
    {"ScatterND", SCATTER(TUPLES)},
    {"TensorScatter", 2, 3, cache_infer, cache_run, .params_bytes = sizeof(int),
     .takes_strings = true},
    {0},
};
