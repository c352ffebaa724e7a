/* Resize and Upsample, in float64, one axis after another. */
#include <math.h>
#include <string.h>

#include "ops/widen.h"

enum { X, REGION, SCALES, SIZES };
enum { NEAREST, LINEAR, CUBIC };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL, BY_DIRECTION };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, CROP, HALF_PIXEL_FOR_NEAREST };

typedef struct {
    int axis;
    int64_t input, output;
    double scale, start, end; /* The last two bound the region, from 0 to 1. */
} resized_axis;

typedef struct {
    int mode, rounding, transform, count;
    bool antialias, excludes_outside, of_integers;
    double cubic, fill;
    resized_axis axes[JF_MAX_RANK];
    size_t buffer_elements; /* Of the largest result between two axes. */
} resize_params;

/* Where an element of the output lies in the input. */
static double locate(const resize_params *p, const resized_axis *a, double at) {
    const double last = (double)(a->input - 1), steps = (double)(a->output - 1);
    const double centred = (at + 0.5) / a->scale - 0.5;
    switch (p->transform) {
    case SYMMETRIC:
        return (double)a->input / 2 * (1 - (double)a->output / (a->scale * (double)a->input)) +
               centred;
    case PYTORCH:
        return a->output > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return a->output > 1 ? at * last / steps : 0;
    case ASYMMETRIC:
        return at / a->scale;
    case CROP:
        return a->start * last + (a->output > 1 ? at * (a->end - a->start) * last / steps
                                                : (a->end - a->start) * last / 2);
    case HALF_PIXEL_FOR_NEAREST:
        return (at + 0.5) / a->scale;
    default:
        return centred;
    }
}

static double weight_at(const resize_params *p, double distance) {
    const double x = fabs(distance), a = p->cubic;
    if (p->mode != CUBIC)
        return x < 1 ? 1 - x : 0;
    return x <= 1  ? ((a + 2) * x - (a + 3)) * x * x + 1
           : x < 2 ? a * (((x - 5) * x + 8) * x - 4)
                   : 0;
}

static double round_place(int rounding, double place) {
    /* A tie must not be lost to the rounding of the scale, which is a float32. */
    const double tie = nearbyint(2 * place) / 2;
    if (fabs(place - tie) < fmin(6e-8 * (fabs(place) + 1), 1e-4))
        place = tie;
    return rounding == ROUND_PREFER_FLOOR  ? ceil(place - 0.5)
           : rounding == ROUND_PREFER_CEIL ? floor(place + 0.5)
           : rounding == FLOOR             ? floor(place)
                                           : ceil(place);
}

typedef struct {
    const resize_params *p;
    const resized_axis *axis;
    jf_axis_split split;
    const double *from;
    double *to;
} axis_job;

/* Makes the elements at one place along the axis, for one outer position. */
static void interpolate(const axis_job *job, double place, const double *from, double *to) {
    const resize_params *p = job->p;
    const size_t inner = job->split.inner;
    const int64_t last = job->axis->input - 1;
    if (p->mode == NEAREST) {
        const int old_rounding = job->axis->scale < 1 ? CEIL : FLOOR;
        const int64_t at =
            (int64_t)round_place(p->rounding == BY_DIRECTION ? old_rounding : p->rounding, place);
        memcpy(to, from + (size_t)JF_MAX(JF_MIN(at, last), 0) * inner, inner * sizeof *to);
        return;
    }
    const double squeeze = p->antialias ? JF_MIN(job->axis->scale, 1) : 1;
    const double reach = (p->mode == CUBIC ? 2 : 1) / squeeze;
    double total = 0;
    memset(to, 0, inner * sizeof *to);
    for (int64_t at = (int64_t)floor(place - reach) + 1; (double)at < place + reach; at++) {
        const double weight = weight_at(p, ((double)at - place) * squeeze);
        if (weight == 0 || (p->excludes_outside && (at < 0 || at > last)))
            continue;
        const double *row = from + (size_t)JF_MAX(JF_MIN(at, last), 0) * inner;
        for (size_t i = 0; i < inner; i++)
            to[i] += weight * row[i];
        total += weight;
    }
    for (size_t i = 0; total != 1 && total != 0 && i < inner; i++)
        to[i] /= total;
}

static void resize_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const axis_job *job = context;
    const size_t inner = job->split.inner, output = (size_t)job->axis->output;
    for (size_t row = begin; row < end; row++) {
        const double place = locate(job->p, job->axis, (double)(row % output));
        double *to = job->to + row * inner;
        if (job->p->transform != CROP || (place >= 0 && place <= (double)(job->axis->input - 1)))
            interpolate(job, place, job->from + row / output * job->split.length * inner, to);
        else
            for (size_t i = 0; i < inner; i++)
                to[i] = job->p->fill;
    }
}

static jf_status resize_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const resize_params *p = step->params;
    const jf_value *y = step->outputs[0];
    jf_shape shape = step->inputs[X]->shape;
    const double *from = step->inputs[X]->data;
    double *out = y->data;
    if (p->count == 0)
        memcpy(out, from, jf_value_bytes(y));
    for (int i = 0; i < p->count; i++) {
        const resized_axis *axis = &p->axes[i];
        double *to =
            i + 1 == p->count ? out : (double *)context->scratch + i % 2 * p->buffer_elements;
        axis_job job = {p, axis, jf_split_at(&shape, 1U << axis->axis), from, to};
        jf_parallel_for(context->pool, job.split.outer * (size_t)axis->output,
                        JF_ELEMENTS_PER_PIECE / job.split.inner, resize_rows, &job);
        shape.dims[axis->axis] = axis->output;
        from = to;
    }
    const size_t rounded = p->of_integers ? jf_value_count(y) : 0;
    for (size_t i = 0; i < rounded; i++)
        out[i] = nearbyint(out[i]);
    return JF_OK;
}

static jf_status read_attributes(const jf_step *step, jf_error *err) {
    resize_params *p = step->params;
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const char *const transforms[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",   "align_corners",
        "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn", NULL};
    JF_TRY(jf_node_choice(step->node, "mode", modes, &p->mode, err));
    JF_TRY(jf_node_choice(step->node, "nearest_mode", roundings, &p->rounding, err));
    JF_TRY(jf_node_choice(step->node, "coordinate_transformation_mode", transforms, &p->transform,
                          err));
    if (step->opset < 11) {
        p->transform = ASYMMETRIC;
        p->rounding = BY_DIRECTION;
    }
    p->antialias = jf_node_integer(step->node, "antialias", 0);
    p->excludes_outside = jf_node_integer(step->node, "exclude_outside", 0);
    p->cubic = jf_node_real(step->node, "cubic_coeff_a", -0.75F);
    p->fill = jf_node_real(step->node, "extrapolation_value", 0);
    return JF_OK;
}

static bool is_given(const jf_step *step, size_t input) {
    return step->inputs[input] && jf_value_count(step->inputs[input]);
}

static jf_status read_reals(const jf_step *step, size_t input, size_t count, double *reals,
                            jf_error *err) {
    JF_TRY(jf_require_shape(step, input, (jf_shape){1, {(int64_t)count}}, err));
    jf_convert(step->inputs[input]->type, step->inputs[input]->data, count, JF_FLOAT64, reals);
    return JF_OK;
}

/* Before opset 11 the scales are input 1, and before opset 9 an attribute. */
static jf_status read_old_scales(const jf_step *step, size_t count, double *scales, jf_error *err) {
    const jf_attribute *listed = jf_node_attribute(step->node, "scales");
    if (step->inputs[1])
        return read_reals(step, 1, count, scales, err);
    if (!listed || listed->real_count != count)
        return jf_fail(err, JF_BAD_MODEL, "it needs a scale for each axis");
    jf_convert(JF_FLOAT32, listed->reals, count, JF_FLOAT64, scales);
    return JF_OK;
}

/* Fills in the scale and the output of each axis. */
static jf_status size_axes(const jf_step *step, resized_axis *axes, size_t count, jf_error *err) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    int policy;
    JF_TRY(jf_node_choice(step->node, "keep_aspect_ratio_policy", policies, &policy, err));
    const bool is_old = step->opset < 11, by_size = !is_old && is_given(step, SIZES);
    if (!is_old && by_size == is_given(step, SCALES))
        return jf_fail(err, JF_BAD_MODEL, "it needs either scales or sizes");
    double given[JF_MAX_RANK], common = NAN;
    JF_TRY(is_old ? read_old_scales(step, count, given, err)
                  : read_reals(step, by_size ? SIZES : SCALES, count, given, err));
    for (size_t i = 0; i < count; i++) {
        axes[i].scale = by_size ? given[i] / (double)axes[i].input : given[i];
        common = policy == NOT_LARGER ? fmin(common, axes[i].scale) : fmax(common, axes[i].scale);
    }
    for (size_t i = 0; i < count; i++) {
        double size = by_size ? given[i] : (float)(given[i] * (double)axes[i].input);
        if (by_size && policy != STRETCH) {
            axes[i].scale = common;
            size = common * (double)axes[i].input + 0.5;
        } else if (axes[i].scale == 1) {
            size = (double)axes[i].input;
        }
        if (!(size >= 0 && size < 0x1p40) || (size >= 1 && axes[i].input == 0))
            return jf_fail(err, JF_BAD_MODEL, "axis %d cannot go from %" PRId64 " to %g",
                           axes[i].axis, axes[i].input, size);
        axes[i].output = (int64_t)size;
    }
    return JF_OK;
}

static jf_status resize_infer(jf_step *step, jf_error *err) {
    resize_params *p = step->params;
    const jf_value *x = step->inputs[X];
    p->of_integers = jf_type_kind(x->type) != 'f';
    if (p->of_integers && jf_type_bytes(x->type) > 4)
        return jf_fail(err, JF_UNSUPPORTED, "64-bit integers are not supported");
    JF_TRY(read_attributes(step, err));
    const jf_integers listed = jf_attribute_integers(step, "axes");
    unsigned distinct;
    JF_TRY(jf_resolve_axes(listed, x->shape.rank, &distinct, err));
    const size_t count = listed.count ? listed.count : (size_t)x->shape.rank;
    const bool crops = p->transform == CROP && is_given(step, REGION);
    double region[2 * JF_MAX_RANK];
    if (crops)
        JF_TRY(read_reals(step, REGION, 2 * count, region, err));
    resized_axis axes[JF_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        int axis;
        JF_TRY(jf_resolve_axis(listed.count ? listed.items[i] : (int64_t)i, x->shape.rank, &axis,
                               err));
        axes[i] = (resized_axis){axis, x->shape.dims[axis], .start = crops ? region[i] : 0,
                                 .end = crops ? region[count + i] : 1};
    }
    JF_TRY(size_axes(step, axes, count, err));
    jf_shape shape = x->shape;
    for (size_t i = count; i-- > 0;) {
        if (axes[i].scale == 1 && axes[i].start == 0 && axes[i].end == 1)
            continue;
        if (p->count)
            p->buffer_elements = JF_MAX(p->buffer_elements, jf_shape_count(&shape));
        p->axes[p->count++] = axes[i];
        shape.dims[axes[i].axis] = axes[i].output;
        JF_TRY(jf_shape_check(&shape, err));
    }
    step->scratch_bytes = (p->count > 2 ? 2 : 1) * p->buffer_elements * sizeof(double);
    jf_set_output(step, &shape);
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

static jf_status upsample_infer(jf_step *step, jf_error *err) {
    return step->opset < 11
               ? resize_infer(step, err)
               : jf_fail(err, JF_UNSUPPORTED, "it is not supported after opset 10; Resize is");
}

const jf_op jf_resize_ops[] = {
    {"Upsample", 1, 2, upsample_infer, resize_run, .params_bytes = sizeof(resize_params),
     .shape_inputs = JF_INPUT(1)},
    {"Resize", 1, 4, resize_infer, resize_run, .params_bytes = sizeof(resize_params),
     .shape_inputs = JF_INPUT(REGION) | JF_INPUT(SCALES) | JF_INPUT(SIZES)},
    {0},
};
