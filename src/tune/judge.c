#include "tune/judge.h"

#include <math.h>
#include <stdlib.h>

#include "ops/difference.h"
#include "ops/numbers.h"

/* A fresh input may be worse than all that were seen: by this factor at least, and at most. */
static const double LEAST_MARGIN = 1.05, MOST_MARGIN = 2;

double jf_relative_error_of(const jf_tuner *t, jf_tensor *const *got, size_t sample) {
    double worst = 0;
    for (size_t o = 0; o < t->graph->outputs.count; o++) {
        const jf_difference difference =
            jf_tensor_difference(got[o], t->references.items[sample][o]);
        worst = fmax(worst,
                     isfinite(difference.error_squares) ? jf_relative_error(difference) : INFINITY);
    }
    return worst;
}

static double cosine_distance(const jf_tensor *got, const jf_tensor *want) {
    const jf_difference sums = jf_tensor_difference(got, want);
    const double cosine = sums.products / sqrt(sums.got_squares * sums.want_squares);
    return sums.error_squares == 0                            ? 0
           : isfinite(sums.error_squares) && isfinite(cosine) ? fmax(1 - cosine, 0)
                                                              : INFINITY;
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
    const size_t width =
        are_scores && want->shape.rank ? (size_t)want->shape.dims[want->shape.rank - 1] : 1;
    *rows = are_scores && width < 2 ? 0 : jf_shape_count(&want->shape) / width;
    if (got->type != want->type || !jf_shape_equal(&got->shape, &want->shape))
        return 1;
    size_t differing = 0;
    for (size_t row = 0; row < *rows; row++) {
        const size_t offset = row * jf_type_bytes(want->type);
        differing +=
            are_scores ? largest_at(got, row * width, width) != largest_at(want, row * width, width)
                       : !jf_elements_equal(want->type, (char *)got->data + offset,
                                            (char *)want->data + offset, 1);
    }
    return differing ? (double)differing / (double)*rows : 0;
}

jf_status jf_add_errors(jf_tuner *t, jf_tensor *const *got, size_t sample, jf_errors *errors) {
    jf_tensor *const *want = t->references.items[sample];
    const jf_metric metric = t->options.metric;
    const double relative = jf_relative_error_of(t, got, sample);
    double error = metric == JF_METRIC_RELATIVE ? relative : 0;
    size_t most_rows = 0;
    for (size_t o = 0, rows = 0; o < t->graph->outputs.count;
         o++, most_rows = JF_MAX(most_rows, rows)) {
        if (metric == JF_METRIC_COSINE)
            error = fmax(error, cosine_distance(got[o], want[o]));
        else if (metric == JF_METRIC_TOP1)
            error = fmax(error, disagreement(got[o], want[o], &rows));
    }
    if (metric == JF_METRIC_TOP1 && !most_rows)
        return jf_fail(
            t->err, JF_BAD_ARGUMENT,
            "top-1 agreement needs an output with several scores in its last axis, or with labels");
    if (metric == JF_METRIC_CALLBACK)
        error = t->options.error_function(t->options.error_context, (const jf_tensor *const *)got,
                                          (const jf_tensor *const *)want, t->graph->outputs.count);
    if (isnan(error))
        return jf_fail(t->err, JF_INTERRUPTED, "the error function gave NaN");
    if (error < 0)
        return jf_fail(t->err, JF_BAD_ARGUMENT,
                       "the error function gave %g, but an error is 0 or more", error);
    *errors = (jf_errors){errors->count + 1,
                          fmax(errors->worst, error),
                          errors->sum + error,
                          errors->squares + error * error,
                          fmax(errors->worst_relative, relative),
                          errors->rows + (double)most_rows,
                          false};
    return JF_OK;
}

static bool is_hopeless(const jf_tuner *t, const jf_errors *errors, size_t sample_count) {
    return (t->options.metric == JF_METRIC_TOP1 ? errors->sum / (double)sample_count
                                                : errors->worst) > t->options.max_error;
}

/* The variant has just run a batch, in which the sample has this index. */
static jf_status add_part(jf_tuner *t, const jf_variant *variant, size_t index, size_t sample,
                          jf_errors *errors) {
    const size_t count = t->graph->outputs.count;
    jf_arena arena = {0};
    jf_tensor *parts, **got;
    const bool has_room = JF_ARENA_FILL(&arena, parts, count) && JF_ARENA_FILL(&arena, got, count);
    for (size_t o = 0; has_room && o < count; o++) {
        parts[o] = jf_batch_part(variant->outputs[o], index, (size_t)variant->setting.batch);
        got[o] = &parts[o];
    }
    const jf_status status =
        has_room ? jf_add_errors(t, got, sample, errors) : jf_fail_memory(t->err);
    jf_arena_free(&arena);
    return status;
}

jf_status jf_judge(jf_tuner *t, jf_variant *variant, bool on_held_out) {
    enum { FEWEST_TO_REPORT = 4 };
    jf_errors *errors = on_held_out ? &variant->held_out : &variant->tuned_on;
    const size_t count = on_held_out ? t->tuning->held_out_samples : t->tuning->tuning_samples;
    const size_t batch = (size_t)variant->setting.batch;
    const size_t fewest = !on_held_out                          ? 0
                          : t->options.metric == JF_METRIC_TOP1 ? count
                                                                : FEWEST_TO_REPORT;
    *errors = (jf_errors){0};
    for (size_t i = 0; i < count; i++) {
        if ((i >= fewest && is_hopeless(t, errors, count)) || jf_time_left_s(t, 1) < 0)
            return JF_OK;
        JF_TRY(jf_tuner_tell(t, "checking the error on %s samples",
                             on_held_out ? "held-out" : "the tuning"));
        const size_t sample = 2 * i + on_held_out;
        if (i % batch == 0)
            JF_TRY(jf_variant_run_samples(variant, &t->samples, (jf_batch){sample, 2, batch}, false,
                                          t->err));
        JF_TRY(add_part(t, variant, i % batch, sample, errors));
    }
    errors->is_complete = count > 0;
    return JF_OK;
}

double jf_errors_figure(const jf_tuner *t, const jf_errors *errors) {
    return !errors->count                        ? NAN
           : t->options.metric == JF_METRIC_TOP1 ? errors->sum / (double)errors->count
                                                 : errors->worst;
}

/* There must be room for the spread between samples, the more so the fewer they are. */
bool jf_errors_fit(const jf_tuner *t, const jf_errors *errors, bool bears_out) {
    const double n = (double)errors->count, mean = errors->sum / n;
    if (!errors->is_complete)
        return false;
    if (t->options.metric == JF_METRIC_TOP1)
        return mean <= t->options.max_error;
    const double deviation =
        n > 1 ? sqrt(fmax(errors->squares - n * mean * mean, 0) / (n - 1)) : INFINITY;
    const double likely_worst =
        bears_out ? 0 : fmin(mean + (3 + 12 / n) * deviation, MOST_MARGIN * errors->worst);
    return fmax(likely_worst, LEAST_MARGIN * errors->worst) <= t->options.max_error;
}
