#include "tune/profile.h"

#include <math.h>
#include <stdlib.h>

#include "ops/winograd.h"
#include "tune/judge.h"

enum { MOST_ROUNDS = 21, CHECKED_SAMPLES = 2, MOST_GAIN_SAMPLES = 4, HISTORY_POINTS = 64 };

/* Interruptions only ever add time, so the fast runs are the true ones. */
static const double TYPICAL_PERCENTILE = 25;

/* Of Winograd's method in fp32, which the monitor does not check. */
static const double WINOGRAD_ERROR = 3e-6;

static bool has_convolution(const jf_tuner *t) {
    for (const jf_subject *s = jf_monitor_whole(t->before->monitor); s; s = jf_subject_next(s))
        if (strncmp(s->state.type, "Conv", strlen("Conv")) == 0)
            return true;
    return false;
}

static void list_methods(const jf_tuner *t, jf_profile *profile) {
    jf_precision precisions[1 + JF_PRECISION_COUNT] = {JF_PRECISION_FP32};
    const size_t count = 1 + jf_tuner_precisions(t, profile->setting.platform, precisions + 1);
    const bool has_kernels = !profile->setting.platform->backend && has_convolution(t);
    for (size_t i = 0; i < count; i++) {
        const bool varies = has_kernels && jf_winograd_takes(jf_level_multiplier(
                                               &profile->setting.platform->level, precisions[i]));
        for (jf_kernel_choice kernel = JF_KERNEL_AUTO;
             kernel <= (varies ? JF_KERNEL_WINOGRAD : JF_KERNEL_AUTO); kernel++)
            profile->methods[profile->method_count++] = (jf_choice){NULL, precisions[i], kernel};
    }
}

static double percentile_of(jf_monitor *monitor, const jf_subject *subject, jf_history_kind kind,
                            double percent) {
    jf_history_point points[HISTORY_POINTS];
    return jf_history_percentile(
        points, jf_monitor_history(monitor, subject, kind, points, HISTORY_POINTS), percent);
}

static void read_errors(jf_profile *profile, size_t method, jf_monitor *monitor) {
    const jf_choice way = profile->methods[method];
    for (jf_profiled *p = profile->products.items;
         p < profile->products.items + profile->products.count; p++) {
        const jf_subject *subject = jf_monitor_look_up(monitor, p->name);
        if (way.precision == JF_PRECISION_FP32)
            p->errors[method] = way.kernel == JF_KERNEL_WINOGRAD ? WINOGRAD_ERROR : 0;
        else
            p->errors[method] =
                subject ? percentile_of(monitor, subject, JF_HISTORY_ERROR, 100) : NAN;
    }
}

static void read_times(jf_profile *profile, size_t method, jf_monitor *monitor) {
    const jf_choice way = profile->methods[method];
    profile->run_s = fmin(profile->run_s, percentile_of(monitor, monitor->whole, JF_HISTORY_LATENCY,
                                                        TYPICAL_PERCENTILE));
    for (jf_profiled *p = profile->products.items;
         p < profile->products.items + profile->products.count; p++) {
        const jf_subject *subject = jf_monitor_look_up(monitor, p->name);
        const bool applies =
            subject && subject->state.precision == way.precision && !isnan(p->errors[method]) &&
            (way.kernel == JF_KERNEL_AUTO || subject->is_winograd != p->is_winograd);
        if (way.kernel == JF_KERNEL_AUTO)
            p->is_winograd = subject && subject->is_winograd;
        /* One in a loop runs several times. */
        p->seconds[method] =
            !applies ? NAN
                     : percentile_of(monitor, subject, JF_HISTORY_LATENCY, TYPICAL_PERCENTILE) *
                           (double)subject->state.runs / (double)monitor->runs;
    }
}

static jf_status list_products(jf_tuner *t, jf_profile *profile) {
    const jf_choices *choices = &t->before->choices;
    for (size_t i = 0; i < choices->listed.count; i++) {
        const char *name = choices->listed.items[i].node;
        const bool is_repeat = i > 0 && strcmp(name, choices->listed.items[i - 1].node) == 0;
        if (!is_repeat && !jf_array_push(&profile->products, (jf_profiled){name, .gain = 1}))
            return jf_fail_memory(t->err);
    }
    return JF_OK;
}

static jf_status add_method_variant(jf_tuner *t, const jf_profile *profile, size_t method,
                                    jf_variant **variant) {
    jf_setting setting = profile->setting;
    setting.precision = profile->methods[method].precision;
    setting.kernel = profile->methods[method].kernel;
    return jf_tuner_add_variant(t, setting, variant);
}

/* Errors come from runs of their own, since their twins disturb the caches. */
static jf_status find_errors(jf_tuner *t, jf_profile *profile, size_t method) {
    jf_variant *variant;
    JF_TRY(add_method_variant(t, profile, method, &variant));
    const size_t samples =
        variant->setting.precision == JF_PRECISION_FP32
            ? 0
            : JF_MIN(profile->setting.batch > 1 ? 1 : CHECKED_SAMPLES, t->tuning->tuning_samples);
    for (size_t i = 0; i < samples; i++) {
        JF_TRY(jf_tuner_tell(t, "finding each operator's error in %s",
                             jf_precision_name(variant->setting.precision)));
        JF_TRY(jf_variant_run_samples(variant, &t->samples,
                                      (jf_batch){2 * i, 2, (size_t)profile->setting.batch}, true,
                                      t->err));
    }
    read_errors(profile, method, variant->monitor);
    jf_tuner_drop(t, variant);
    return JF_OK;
}

static jf_status find_times(jf_tuner *t, jf_profile *profile, double until_share) {
    jf_variant *variants[JF_MOST_METHODS];
    for (size_t m = 0; m < profile->method_count; m++)
        JF_TRY(add_method_variant(t, profile, m, &variants[m]));
    double round_s = 0;
    for (int round = 0;
         round < MOST_ROUNDS && (round < 2 || jf_time_left_s(t, until_share) > round_s); round++) {
        const int64_t start_ns = jf_now_ns();
        for (size_t m = 0; m < profile->method_count; m++) {
            JF_TRY(jf_tuner_tell(t, "timing each operator in %zu ways", profile->method_count));
            JF_TRY(jf_variant_run_samples(variants[m], &t->samples,
                                          (jf_batch){0, 2, (size_t)profile->setting.batch}, false,
                                          t->err));
        }
        round_s = jf_seconds(jf_now_ns() - start_ns);
    }
    for (size_t m = 0; m < profile->method_count; m++) {
        read_times(profile, m, variants[m]->monitor);
        jf_tuner_drop(t, variants[m]);
    }
    return JF_OK;
}

jf_status jf_profile_make(jf_tuner *t, jf_setting setting, double until_share,
                          jf_profile *profile) {
    *profile = (jf_profile){.setting = setting, .run_s = INFINITY};
    list_methods(t, profile);
    if (profile->method_count == 1)
        return JF_OK;
    const double least_s_per_sample =
        (double)profile->method_count * (2 + CHECKED_SAMPLES) * t->run_s;
    /* Many rounds in a smaller batch rank the methods better than a few in the plan's, or none. */
    while (profile->setting.batch > 1 &&
           jf_time_left_s(t, until_share) < 3 * profile->setting.batch * least_s_per_sample)
        profile->setting.batch /= 2;
    if (jf_time_left_s(t, until_share) < least_s_per_sample)
        return jf_tuner_warn(t, "There was no time to try the operators one by one; a longer time "
                                "limit may find a cheaper plan.");
    JF_TRY(list_products(t, profile));
    for (size_t m = 0; m < profile->method_count; m++)
        JF_TRY(find_errors(t, profile, m));
    return find_times(t, profile, until_share);
}

typedef struct {
    jf_profiled *product;
    double saving_s, squares, samples;
} probe;

static int larger_saving_first(const void *left, const void *right) {
    const double a = ((const probe *)left)->saving_s, b = ((const probe *)right)->saving_s;
    return (a < b) - (a > b);
}

static jf_status run_probe(jf_tuner *t, jf_variant *variant, jf_choice way, size_t sample,
                           probe *p) {
    way.node = p->product->name;
    JF_TRY(jf_tuner_tell(t, "finding how far the error of \"%.60s\" carries", way.node));
    JF_TRY(jf_choices_set(&variant->choices, way, t->err));
    JF_TRY(jf_variant_run_samples(variant, &t->samples, jf_one_sample(sample), false, t->err));
    p->squares += pow(jf_relative_error_of(t, variant->outputs, sample), 2);
    p->samples++;
    return jf_choices_set(&variant->choices,
                          (jf_choice){way.node, JF_PRECISION_FP32, JF_KERNEL_AUTO}, t->err);
}

static jf_status find_gains(jf_tuner *t, jf_profile *profile, double until_share, probe *probes) {
    const size_t last = profile->method_count - 1;
    size_t count = 0;
    double own_squares = 0;
    for (jf_profiled *p = profile->products.items;
         p < profile->products.items + profile->products.count; p++) {
        if (isnan(p->seconds[last]) || !(p->errors[last] > 0) || isinf(p->errors[last]))
            continue;
        own_squares += p->errors[last] * p->errors[last];
        probes[count++] = (probe){p, .saving_s = p->seconds[0] - p->seconds[last]};
    }
    if (!count)
        return JF_OK;
    qsort(probes, count, sizeof *probes, larger_saving_first);

    jf_variant *all, *one;
    JF_TRY(add_method_variant(t, profile, last, &all));
    JF_TRY(jf_variant_run_samples(all, &t->samples, jf_one_sample(0), false, t->err));
    const double usual_gain = jf_relative_error_of(t, all->outputs, 0) / sqrt(own_squares);
    jf_tuner_drop(t, all);
    JF_TRY(add_method_variant(t, profile, 0, &one));
    const size_t runs = count * JF_MIN(MOST_GAIN_SAMPLES, t->tuning->tuning_samples);
    for (size_t run = 0; run < runs && jf_time_left_s(t, until_share) > t->run_s; run++)
        JF_TRY(run_probe(t, one, profile->methods[last], 2 * (run / count), &probes[run % count]));
    jf_tuner_drop(t, one);
    for (const probe *p = probes; p < probes + count; p++)
        p->product->gain =
            p->samples > 0 ? sqrt(p->squares / p->samples) / p->product->errors[last] : usual_gain;
    return JF_OK;
}

jf_status jf_profile_find_gains(jf_tuner *t, jf_profile *profile, double until_share) {
    probe *probes = calloc(profile->products.count + 1, sizeof *probes);
    const jf_status status =
        probes ? find_gains(t, profile, until_share, probes) : jf_fail_memory(t->err);
    free(probes);
    return status;
}
