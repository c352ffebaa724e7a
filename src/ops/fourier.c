/* DFT and STFT, in float64. A last axis of 2 holds the real and the imaginary part. */
#include <math.h>

#include "ops/widen.h"

enum { DFT_LENGTH = 1, DFT_AXIS };
enum { FRAME_STEP = 1, WINDOW, FRAME_LENGTH };

typedef struct {
    double real, imaginary;
} complex_number;

/* Each lane of the input gives some frames, and each frame gives some bins. A DFT has one frame. */
typedef struct {
    jf_axis_split lanes; /* Without the last axis. */
    size_t length, bins, frames, frame_step;
    size_t input_parts, output_parts;
    bool inverts, has_window;
    complex_number *roots; /* Of unity, in the direction of the transform. */
} fourier_params;

/* Splits the transform by the least prime factor of its length. The input and the roots are both
 * read in steps of stride, and spare has room for that factor. */
// NOLINTNEXTLINE(misc-no-recursion): each level at least halves the length.
static void transform(const fourier_params *p, const complex_number *x, size_t stride,
                      complex_number *out, complex_number *spare) {
    const size_t length = p->length / stride;
    size_t factor = 2;
    while (factor * factor <= length && length % factor)
        factor++;
    if (factor * factor > length)
        factor = JF_MAX(length, 1);
    const size_t rest = length / factor;
    for (size_t i = 0; i < factor; i++) {
        if (rest == 1)
            out[i] = x[i * stride];
        else
            transform(p, x + i * stride, stride * factor, out + i * rest, spare);
    }
    for (size_t first = 0; first < rest; first++) {
        for (size_t i = 0; i < factor; i++)
            spare[i] = out[first + i * rest];
        for (size_t bin = first; bin < length; bin += rest) {
            complex_number sum = spare[0];
            for (size_t i = 1, turn = 0; i < factor; i++) {
                turn += bin * stride;
                turn -= turn >= p->length ? p->length : 0;
                const complex_number a = spare[i], b = p->roots[turn];
                sum.real += a.real * b.real - a.imaginary * b.imaginary;
                sum.imaginary += a.real * b.imaginary + a.imaginary * b.real;
            }
            out[bin] = sum;
        }
    }
}

static void load_frame(const jf_step *step, size_t lane, size_t frame, complex_number *x) {
    const fourier_params *p = step->params;
    const double *from = step->inputs[0]->data;
    const double *window = p->has_window ? step->inputs[WINDOW]->data : NULL;
    const bool mirrors = p->output_parts == 1;
    for (size_t i = 0; i < p->length; i++) {
        const bool is_mirrored = mirrors && 2 * i > p->length;
        const size_t at = frame * p->frame_step + (is_mirrored ? p->length - i : i);
        x[i] = (complex_number){0};
        if (at >= p->lanes.length)
            continue;
        const size_t place = (jf_lane_start(p->lanes, lane) + at * p->lanes.inner) * p->input_parts;
        const double weight = window ? window[i] : 1;
        x[i].real = weight * from[place];
        if (p->input_parts == 2)
            x[i].imaginary = (is_mirrored ? -weight : weight) * from[place + 1];
    }
}

static void transform_frames(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const fourier_params *p = job->step->params;
    complex_number *x = jf_thread_scratch(job->step, job->context, thread), *y = x + p->length;
    const jf_axis_split results = {p->lanes.outer, p->frames * p->bins, p->lanes.inner};
    const double divisor = p->inverts ? (double)p->length : 1;
    for (size_t item = begin; item < end; item++) {
        const size_t lane = item / p->frames, frame = item % p->frames;
        load_frame(job->step, lane, frame, x);
        transform(p, x, 1, y, y + p->length);
        for (size_t bin = 0; bin < p->bins; bin++) {
            const size_t at =
                jf_lane_start(results, lane) + (frame * p->bins + bin) * results.inner;
            double *out = (double *)job->step->outputs[0]->data + at * p->output_parts;
            out[0] = y[bin].real / divisor;
            if (p->output_parts == 2)
                out[1] = y[bin].imaginary / divisor;
        }
    }
}

static jf_status fourier_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const fourier_params *p = step->params;
    jf_step_parallel(step, context, p->lanes.outer * p->lanes.inner * p->frames, 16 * p->length,
                     transform_frames);
    return JF_OK;
}

static jf_status fourier_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    fourier_params *p = step->params;
    if (!JF_ARENA_FILL(step->arena, p->roots, p->length))
        return jf_fail_memory(err);
    for (size_t i = 0; i < p->length; i++) {
        const double angle = (p->inverts ? 2 : -2) * M_PI * (double)i / (double)p->length;
        p->roots[i] = (complex_number){cos(angle), sin(angle)};
    }
    step->thread_scratch_bytes = 3 * p->length * sizeof(complex_number);
    return JF_OK;
}

static jf_status describe_signal(jf_step *step, jf_shape shape, int64_t given_axis, int *axis,
                                 jf_error *err) {
    fourier_params *p = step->params;
    JF_TRY(jf_require_floats(step, JF_INPUT(0), err));
    JF_TRY(jf_resolve_axis(given_axis, shape.rank, axis, err));
    p->input_parts = (size_t)shape.dims[--shape.rank];
    if (*axis == shape.rank || p->input_parts < 1 || p->input_parts > 2)
        return jf_fail(err, JF_BAD_MODEL,
                       "a signal needs a last axis of 1 or 2 after its own axis");
    p->lanes = jf_split_at(&shape, 1U << *axis);
    p->frames = 1;
    p->output_parts = 2;
    return JF_OK;
}

/* The length is that of an input if it is present. */
static jf_status set_length(jf_step *step, size_t input, int64_t length, bool is_onesided,
                            jf_error *err) {
    fourier_params *p = step->params;
    if (step->inputs[input])
        JF_TRY(jf_step_integer(step, input, "the length", &length, err));
    if (length < 1 || length > INT32_MAX)
        return jf_fail(err, JF_BAD_MODEL, "a transform cannot have length %" PRId64, length);
    if (is_onesided && p->input_parts != (p->inverts ? 2U : 1U))
        return jf_fail(err, JF_BAD_MODEL, "a one-sided transform needs a %s input",
                       p->inverts ? "complex" : "real");
    p->length = (size_t)length;
    p->bins = is_onesided && !p->inverts ? p->length / 2 + 1 : p->length;
    return JF_OK;
}

static jf_status dft_infer(jf_step *step, jf_error *err) {
    fourier_params *p = step->params;
    int64_t given_axis = step->opset < 20 ? jf_node_integer(step->node, "axis", 1) : -2;
    int axis;
    if (step->inputs[DFT_AXIS])
        JF_TRY(jf_step_integer(step, DFT_AXIS, "axis", &given_axis, err));
    JF_TRY(describe_signal(step, step->inputs[0]->shape, given_axis, &axis, err));
    const bool is_onesided = jf_node_integer(step->node, "onesided", 0);
    p->inverts = jf_node_integer(step->node, "inverse", 0);
    jf_shape shape = step->inputs[0]->shape;
    if (is_onesided && p->inverts) {
        p->output_parts = 1;
        shape.dims[axis] = 2 * (shape.dims[axis] - 1);
    }
    JF_TRY(set_length(step, DFT_LENGTH, shape.dims[axis], is_onesided, err));
    shape.dims[axis] = (int64_t)p->bins;
    shape.dims[shape.rank - 1] = (int64_t)p->output_parts;
    jf_set_output(step, &shape);
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

static jf_status stft_infer(jf_step *step, jf_error *err) {
    fourier_params *p = step->params;
    const jf_shape *x = &step->inputs[0]->shape;
    int axis;
    int64_t frame_step;
    if (x->rank != 2 && x->rank != 3)
        return jf_fail(err, JF_BAD_MODEL, "the rank is %d, but must be 2 or 3", x->rank);
    /* PyTorch exports a real signal without the last axis. */
    const jf_shape signal = {3, {x->dims[0], x->dims[1], x->rank == 3 ? x->dims[2] : 1}};
    JF_TRY(describe_signal(step, signal, 1, &axis, err));
    JF_TRY(jf_step_integer(step, FRAME_STEP, "frame_step", &frame_step, err));
    const jf_value *window = step->inputs[WINDOW];
    p->has_window = window;
    JF_TRY(set_length(step, FRAME_LENGTH, window ? (int64_t)jf_value_count(window) : x->dims[1],
                      jf_node_integer(step->node, "onesided", 1), err));
    const int64_t length = (int64_t)p->length;
    JF_TRY(jf_require_shape(step, WINDOW, (jf_shape){1, {length}}, err));
    if (frame_step < 1 || length > x->dims[1])
        return jf_fail(err, JF_BAD_MODEL,
                       "frames of %" PRId64 " in steps of %" PRId64 " do not fit %" PRId64
                       " samples",
                       length, frame_step, x->dims[1]);
    p->frame_step = (size_t)frame_step;
    p->frames = (p->lanes.length - p->length) / p->frame_step + 1;
    jf_set_output(step, &(jf_shape){4, {x->dims[0], (int64_t)p->frames, (int64_t)p->bins, 2}});
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

const jf_op jf_fourier_ops[] = {
    {"DFT", 1, 3, dft_infer, fourier_run, fourier_prepare, .params_bytes = sizeof(fourier_params),
     .shape_inputs = JF_INPUT(DFT_LENGTH) | JF_INPUT(DFT_AXIS)},
    {"STFT", 2, 4, stft_infer, fourier_run, fourier_prepare, .params_bytes = sizeof(fourier_params),
     .shape_inputs = JF_INPUT(FRAME_STEP) | JF_INPUT(FRAME_LENGTH)},
    {0},
};
