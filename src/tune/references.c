#include "tune/references.h"

#include <math.h>
#include <stdlib.h>

#include "ops/difference.h"
#include "tune/judge.h"

/* Agreement is a count, and needs far more samples than a distance does. */
enum { MOST_REFERENCES = 256, MOST_TOP1_REFERENCES = 8192, MOST_REFERENCE_BYTES = 1 << 30 };

/* About how often a search goes through half of the samples. */
enum { JUDGINGS = 12 };

/* A batch is summed in another order, or by another kernel, and differs by rounding alone. */
static const double MOST_BATCHING_ERROR = 1e-3;

/* NaNs are the same in any precision, and so are the zeros that come of zeros. */
static bool can_show_error(const jf_tuner *t, jf_tensor *const *outputs) {
    bool shows = false;
    for (size_t o = 0; o < t->graph->outputs.count; o++) {
        const jf_tensor *output = outputs[o];
        if (JF_FAULT_NAN & jf_faults_in(t->platforms[0]->level.kernels, output->type, output->data,
                                        jf_shape_count(&output->shape)))
            return false;
        shows |= jf_type_kind(output->type) != 'f' ||
                 jf_tensor_difference(output, output).want_squares > 0;
    }
    return shows;
}

static jf_status keep_outputs(jf_tuner *t, size_t *bytes) {
    jf_tensor **kept = calloc(t->graph->outputs.count + 1, sizeof(jf_tensor *));
    if (!kept || !jf_array_push(&t->references, kept)) {
        free(kept);
        return jf_fail_memory(t->err);
    }
    for (size_t o = 0; o < t->graph->outputs.count; o++) {
        kept[o] = t->before->outputs[o];
        t->before->outputs[o] = NULL;
        *bytes += jf_tensor_bytes(kept[o]);
    }
    return JF_OK;
}

static void divide_samples(jf_tuner *t, size_t count) {
    t->samples.count = count;
    t->tuning->held_out_samples = count / 2;
    t->tuning->tuning_samples = count - count / 2;
}

/* The first run also plans and packs, so it counts only if it is the only one. */
static jf_status run_next(jf_tuner *t, size_t runs) {
    const size_t sample = t->references.count;
    JF_TRY(jf_tuner_tell(t, "running sample %zu in fp32", sample + 1));
    const int64_t start_ns = jf_now_ns();
    const jf_status status =
        jf_variant_run_samples(t->before, &t->samples, jf_one_sample(sample), false, t->err);
    if (status != JF_OK && t->samples.count > 1)
        jf_error_prefix(t->err, "sample %zu", t->samples.order[sample]);
    t->run_s += (jf_seconds(jf_now_ns() - start_ns) - t->run_s) / (double)JF_MAX(runs, 1);
    return status;
}

static jf_status time_metric(jf_tuner *t) {
    const int64_t start_ns = jf_now_ns();
    jf_errors unused = {0};
    JF_TRY(jf_add_errors(t, t->references.items[0], 0, &unused));
    t->metric_s = jf_seconds(jf_now_ns() - start_ns);
    return JF_OK;
}

jf_status jf_make_references(jf_tuner *t, double until_share) {
    const size_t most =
        t->options.metric == JF_METRIC_TOP1 ? MOST_TOP1_REFERENCES : MOST_REFERENCES;
    size_t bytes = 0, useless = 0;
    for (size_t runs = 0, kept = 0; kept < JF_MIN(t->samples.count, most);
         kept = t->references.count) {
        const double owed_s = t->run_s + (double)kept * t->metric_s;
        const bool has_time = jf_time_left_s(t, kept < 2 ? 4 * until_share : until_share) > owed_s;
        if (kept > 0 && runs >= 2 && (!has_time || bytes > MOST_REFERENCE_BYTES))
            break;
        if (jf_samples_repeats(&t->samples, kept)) {
            jf_samples_drop(&t->samples, kept);
            continue;
        }
        JF_TRY(run_next(t, runs++));
        const bool is_useless = !can_show_error(t, t->before->outputs);
        useless += is_useless;
        if (is_useless && (kept > 0 || (t->samples.count > 1 && has_time))) {
            jf_samples_drop(&t->samples, kept);
            continue;
        }
        JF_TRY(keep_outputs(t, &bytes));
        if (is_useless)
            break;
        if (kept == 0)
            JF_TRY(time_metric(t));
    }
    divide_samples(t, t->references.count);
    if (useless && t->options.max_error > 0)
        JF_TRY(jf_tuner_warn(
            t, "%zu of the samples gave NaNs or only zeros in fp32, which can show no error.",
            useless));
    if (t->references.count < 2 && t->options.max_error > 0)
        JF_TRY(jf_tuner_warn(t, "Without two different samples, none can be held out to check an "
                                "error on, so everything stays in fp32. Give a few dozen real "
                                "ones, along the first axis of each input."));
    return JF_OK;
}

void jf_thin_references(jf_tuner *t, double sample_s) {
    t->run_s = fmax(t->run_s, sample_s);
    const double fitting = 2 * jf_time_left_s(t, 1) / (JUDGINGS * (t->run_s + t->metric_s));
    if (fitting < (double)t->samples.count && t->samples.count > 4)
        divide_samples(t, (size_t)fmax(fitting, 4));
}

jf_status jf_find_batching_obstacle(jf_tuner *t, const char **obstacle) {
    *obstacle = "the first axis of the model's inputs is fixed";
    if (!t->samples.can_batch)
        return JF_OK;
    *obstacle =
        "this model does not give a batch's samples the outputs that it gives them one by one";
    const jf_status status =
        jf_variant_run_samples(t->before, &t->samples, (jf_batch){0, 1, 2}, false, NULL);
    if (status != JF_OK)
        return status == JF_NO_MEMORY ? jf_fail_memory(t->err) : JF_OK;
    for (size_t o = 0; o < t->graph->outputs.count; o++) {
        for (size_t i = 0; i < 2; i++) {
            const jf_tensor part = jf_batch_part(t->before->outputs[o], i, 2);
            if (jf_relative_error(jf_tensor_difference(
                    &part, t->references.items[i % t->samples.count][o])) > MOST_BATCHING_ERROR)
                return JF_OK;
        }
    }
    *obstacle = NULL;
    return JF_OK;
}
