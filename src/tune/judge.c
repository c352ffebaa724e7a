#include "tune/judge.h"

#include <math.h>
#include <stdlib.h>

#include "ops/difference.h"
#include "ops/numbers.h"

/* Agreement is a count, and needs far more samples than a distance does. */
enum { MOST_REFERENCES = 256, MOST_TOP1_REFERENCES = 8192, MOST_REFERENCE_BYTES = 1 << 30 };

/* A fresh input may be worse than all that were seen: by this factor at least, and at most. */
static const double LEAST_MARGIN = 1.05, MOST_MARGIN = 2;

/* A batch is summed in another order, or by another kernel, and differs by rounding alone. */
static const double MOST_BATCHING_ERROR = 1e-3;

jf_status jf_make_references(jf_tuner *t, double until_share) {
    const size_t outputs = t->graph->outputs.count;
    const size_t most = JF_MIN(t->samples.count, t->options.metric == JF_METRIC_TOP1 ? MOST_TOP1_REFERENCES : MOST_REFERENCES);
    size_t bytes = 0;
    t->run_s = INFINITY;
    for (size_t i = 0; i < most && (i < 2 || (jf_time_left_s(t, until_share) > t->run_s && bytes < MOST_REFERENCE_BYTES)); i++) {
        JF_TRY(jf_tuner_tell(t, "running sample %zu in fp32", i + 1));
        const int64_t start_ns = jf_now_ns();
        JF_TRY(jf_variant_run_samples(t->before, &t->samples, i, 1, false, t->err));
        t->run_s = fmin(t->run_s, jf_seconds(jf_now_ns() - start_ns));
        jf_tensor **kept = calloc(outputs + 1, sizeof(jf_tensor *));
        if (!kept || !jf_array_push(&t->references, kept)) {
            free(kept);
            return jf_fail_memory(t->err);
        }
        for (size_t o = 0; o < outputs; o++) {
            kept[o] = t->before->outputs[o];
            t->before->outputs[o] = NULL;
            bytes += jf_tensor_bytes(kept[o]);
        }
    }
    t->tuning->held_out_samples = t->references.count / 2;
    t->tuning->tuning_samples = t->references.count - t->references.count / 2;
    return JF_OK;
}

double jf_relative_error_of(const jf_tuner *t, const jf_variant *variant, size_t sample) {
    double worst = 0;
    for (size_t o = 0; o < t->graph->outputs.count; o++)
        worst = fmax(worst, jf_relative_error(jf_tensor_difference(variant->outputs[o], t->references.items[sample][o])));
    return worst;
}

static double cosine_distance(const jf_tensor *got, const jf_tensor *want) {
    const jf_difference sums = jf_tensor_difference(got, want);
    const double cosine = sums.products / sqrt(sums.got_squares * sums.want_squares);
    return sums.error_squares == 0 ? 0 : isfinite(sums.error_squares) && isfinite(cosine) ? fmax(1 - cosine, 0) : INFINITY;
}

/* The width, where a NaN leaves no answer. */
static size_t largest_at(const jf_tensor *tensor, size_t first, size_t width) {
    size_t place = 0;
    double largest = -INFINITY;
    for (size_t i = 0; i < width; i++) {
        const double x = jf_number_at(tensor->type, tensor->data, first + i).real;
        if (isnan(x))
            return width;
        place = x > largest ? i : place;
        largest = fmax(largest, x);
    }
    return place;
}

/* Reals are scores along the last axis, and a lone one has no rivals. Other types are answers. */
static double disagreement(const jf_tensor *got, const jf_tensor *want, size_t *rows) {
    const bool are_scores = jf_type_kind(want->type) == 'f';
    const size_t width = are_scores && want->shape.rank ? (size_t)want->shape.dims[want->shape.rank - 1] : 1;
    *rows = are_scores && width < 2 ? 0 : jf_shape_count(&want->shape) / width;
    if (got->type != want->type || !jf_shape_equal(&got->shape, &want->shape))
        return 1;
    size_t differing = 0;
    for (size_t row = 0; row < *rows; row++) {
        const size_t offset = row * jf_type_bytes(want->type);
        differing += are_scores ? largest_at(got, row * width, width) != largest_at(want, row * width, width)
                                : !jf_elements_equal(want->type, (char *)got->data + offset, (char *)want->data + offset, 1);
    }
    return differing ? (double)differing / (double)*rows : 0;
}

static jf_status add_sample(jf_tuner *t, const jf_variant *variant, size_t sample, jf_errors *errors) {
    jf_tensor *const *want = t->references.items[sample];
    const jf_metric metric = t->options.metric;
    const double relative = jf_relative_error_of(t, variant, sample);
    double error = metric == JF_METRIC_RELATIVE ? relative : 0;
    size_t most_rows = 0;
    for (size_t o = 0, rows = 0; o < t->graph->outputs.count; o++, most_rows = JF_MAX(most_rows, rows)) {
        if (metric == JF_METRIC_COSINE)
            error = fmax(error, cosine_distance(variant->outputs[o], want[o]));
        else if (metric == JF_METRIC_TOP1)
            error = fmax(error, disagreement(variant->outputs[o], want[o], &rows));
    }
    if (metric == JF_METRIC_TOP1 && !most_rows)
        return jf_fail(t->err, JF_BAD_ARGUMENT, "top-1 agreement needs an output with several scores in its last axis, or with labels");
    if (metric == JF_METRIC_CALLBACK)
        error = t->options.error_function(t->options.error_context, (const jf_tensor *const *)variant->outputs,
                                          (const jf_tensor *const *)want, t->graph->outputs.count);
    if (isnan(error))
        return jf_fail(t->err, JF_INTERRUPTED, "the error function gave NaN");
    if (error < 0)
        return jf_fail(t->err, JF_BAD_ARGUMENT, "the error function gave %g, but an error is 0 or more", error);
    *errors = (jf_errors){errors->count + 1, fmax(errors->worst, error), errors->sum + error,
                          errors->squares + error * error, fmax(errors->worst_relative, relative),
                          errors->rows + (double)most_rows};
    return JF_OK;
}

static size_t samples_of(const jf_tuner *t, bool held_out) {
    return held_out ? t->tuning->held_out_samples : t->tuning->tuning_samples;
}

static bool is_hopeless(const jf_tuner *t, const jf_errors *errors, size_t sample_count) {
    return (t->options.metric == JF_METRIC_TOP1 ? errors->sum / (double)sample_count : errors->worst) > t->options.max_error;
}

jf_status jf_judge(jf_tuner *t, jf_variant *variant, bool on_held_out) {
    enum { FEWEST_TO_REPORT = 4 };
    jf_errors *errors = on_held_out ? &variant->held_out : &variant->tuned_on;
    const size_t count = samples_of(t, on_held_out);
    *errors = (jf_errors){0};
    for (size_t i = 0; i < count; i++) {
        if (is_hopeless(t, errors, count) && (!on_held_out || (i >= FEWEST_TO_REPORT && t->options.metric != JF_METRIC_TOP1)))
            break;
        JF_TRY(jf_tuner_tell(t, "checking the error on %s samples", on_held_out ? "held-out" : "the tuning"));
        const size_t sample = 2 * i + on_held_out;
        JF_TRY(jf_variant_run_samples(variant, &t->samples, sample, 1, false, t->err));
        JF_TRY(add_sample(t, variant, sample, errors));
    }
    return JF_OK;
}

double jf_errors_figure(const jf_tuner *t, const jf_errors *errors) {
    return !errors->count ? NAN : t->options.metric == JF_METRIC_TOP1 ? errors->sum / (double)errors->count : errors->worst;
}

/* What was tuned on must leave room for the spread between samples, the more so the fewer they are.
 * What was held out then only has to bear that out. */
bool jf_errors_fit(const jf_tuner *t, const jf_errors *errors, bool are_held_out) {
    const double n = (double)errors->count, mean = errors->sum / n;
    if (!errors->count || errors->count < samples_of(t, are_held_out))
        return false;
    if (t->options.metric == JF_METRIC_TOP1)
        return mean <= t->options.max_error;
    const double deviation = n > 1 ? sqrt(fmax(errors->squares - n * mean * mean, 0) / (n - 1)) : INFINITY;
    const double likely_worst = are_held_out ? 0 : fmin(mean + (3 + 12 / n) * deviation, MOST_MARGIN * errors->worst);
    return fmax(likely_worst, LEAST_MARGIN * errors->worst) <= t->options.max_error;
}

static bool is_pair_of(const jf_tensor *joined, const jf_tensor *first, const jf_tensor *second) {
    jf_tensor half = *joined;
    if (half.shape.rank == 0 || half.shape.dims[0] % 2)
        return false;
    half.shape.dims[0] /= 2;
    const double first_error = jf_relative_error(jf_tensor_difference(&half, first));
    half.data = (char *)half.data + jf_tensor_bytes(&half);
    return fmax(first_error, jf_relative_error(jf_tensor_difference(&half, second))) <= MOST_BATCHING_ERROR;
}

jf_status jf_judge_batching(jf_tuner *t, bool *works) {
    *works = t->samples.can_batch;
    jf_error failure;
    const jf_status status = *works ? jf_variant_run_samples(t->before, &t->samples, 0, 2, false, &failure) : JF_OK;
    if (status == JF_NO_MEMORY)
        return jf_fail_memory(t->err);
    *works &= status == JF_OK;
    for (size_t o = 0; *works && o < t->graph->outputs.count; o++)
        *works = is_pair_of(t->before->outputs[o], t->references.items[0][o], t->references.items[1 % t->references.count][o]);
    return JF_OK;
}
