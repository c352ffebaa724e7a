/* GridSample, in float64. */
#include <math.h>

#include "ops/widen.h"

enum { X, GRID };
enum { LINEAR, NEAREST, CUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_AXES = 3, MOST_TAPS_PER_AXIS = 4, MOST_TAPS = 4 * 4 * 4 };

typedef struct {
    int mode, padding;
    bool aligns_corners;
} sample_params;

typedef struct {
    size_t offset;
    double weight;
} tap;

/* The pixel that stands for a whole-numbered place. Negative where the padding is zeros. */
static double padded(const sample_params *p, double at, double size) {
    if (p->padding == ZEROS)
        return at < size ? at : -1;
    if (p->padding == BORDER || size == 1)
        return fmin(fmax(at, 0), size - 1);
    const double period = 2 * (size - p->aligns_corners);
    at = fmod(at < 0 ? -at - !p->aligns_corners : at, period);
    return at < size ? at : period - at - !p->aligns_corners;
}

static double cubic_weight(double x) {
    const double a = -0.75;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

/* Returns how many there are. A coordinate of NaN has one, which makes the result NaN. */
static size_t axis_taps(const sample_params *p, double coordinate, double size, tap *taps) {
    if (isnan(coordinate)) {
        taps[0] = (tap){0, NAN};
        return 1;
    }
    const double unit = (fmin(fmax(coordinate, -0x1p40), 0x1p40) + 1) / 2;
    const double place = p->aligns_corners ? unit * (size - 1) : unit * size - 0.5;
    const int width = p->mode == NEAREST ? 1 : p->mode == LINEAR ? 2 : MOST_TAPS_PER_AXIS;
    /* Rounding to float32 first keeps the ties that the grid was meant to have. */
    const double first =
        p->mode == NEAREST ? nearbyintf((float)place) : floor(place) - (p->mode == CUBIC);
    size_t count = 0;
    for (int i = 0; i < width; i++) {
        const double at = padded(p, first + i, size), distance = fabs(first + i - place);
        const double weight = p->mode == CUBIC ? cubic_weight(distance) : 1 - distance;
        if (at >= 0)
            taps[count++] = (tap){(size_t)at, p->mode == NEAREST ? 1 : weight};
    }
    return count;
}

/* The coordinates start with the last axis. */
static size_t find_taps(const sample_params *p, const jf_shape *x, const double *coordinates,
                        tap *taps) {
    size_t count = 1;
    taps[0] = (tap){0, 1};
    for (int axis = 2; axis < x->rank; axis++) {
        tap along[MOST_TAPS_PER_AXIS];
        const size_t size = (size_t)x->dims[axis];
        const size_t width = axis_taps(p, coordinates[x->rank - 1 - axis], (double)size, along);
        for (size_t i = count * width; i-- > 0;) {
            const tap outer = taps[i / width], own = along[i % width];
            taps[i] = (tap){outer.offset * size + own.offset, outer.weight * own.weight};
        }
        count *= width;
    }
    return count;
}

static void sample_points(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_shape *shape = &step->inputs[X]->shape;
    const size_t channels = (size_t)shape->dims[1], plane = jf_shape_span(shape, 2, shape->rank);
    const size_t points = jf_shape_span(&step->outputs[0]->shape, 2, shape->rank);
    const double *x = step->inputs[X]->data, *grid = step->inputs[GRID]->data;
    double *out = step->outputs[0]->data;
    for (size_t point = begin; point < end; point++) {
        tap taps[MOST_TAPS];
        const size_t count =
            find_taps(step->params, shape, grid + point * (size_t)(shape->rank - 2), taps);
        for (size_t c = point / points * channels, last = c + channels; c < last; c++) {
            double sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += taps[i].weight * x[c * plane + taps[i].offset];
            out[c * points + point % points] = sum;
        }
    }
}

static jf_status sample_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const size_t channels = (size_t)step->inputs[X]->shape.dims[1];
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]) / channels, 4 * channels,
                     sample_points);
    return JF_OK;
}

static jf_status sample_infer(jf_step *step, jf_error *err) {
    static const char *const modes[] = {"linear", "nearest", "cubic", NULL};
    static const char *const old_modes[] = {"bilinear", "nearest", "bicubic", NULL};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    sample_params *p = step->params;
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    JF_TRY(jf_node_choice(step->node, "mode", step->opset < 20 ? old_modes : modes, &p->mode, err));
    JF_TRY(jf_node_choice(step->node, "padding_mode", paddings, &p->padding, err));
    p->aligns_corners = jf_node_integer(step->node, "align_corners", 0);
    const jf_shape *grid = &step->inputs[GRID]->shape;
    jf_shape shape = step->inputs[X]->shape;
    const int axes = shape.rank - 2;
    if (axes < 1 || axes > MOST_AXES)
        return jf_fail(err, JF_UNSUPPORTED, "rank %d is not supported, only 3 to 5", shape.rank);
    if (grid->rank != shape.rank || grid->dims[0] != shape.dims[0] ||
        grid->dims[axes + 1] != axes || jf_shape_span(&shape, 2, shape.rank) == 0)
        return jf_fail(err, JF_BAD_MODEL, "a grid %s cannot sample %s", jf_shape_format(grid).text,
                       jf_shape_format(&shape).text);
    for (int i = 0; i < axes; i++)
        shape.dims[2 + i] = grid->dims[1 + i];
    jf_set_output(step, &shape);
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

const jf_op jf_grid_sample_ops[] = {
    {"GridSample", 2, 2, sample_infer, sample_run, .params_bytes = sizeof(sample_params)},
    {0},
};
