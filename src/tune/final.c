#include "tune/final.h"

#include <math.h>
#include <stdlib.h>

#include "device/backend.h"
#include "runtime/tuned_plan.h"
#include "tune/judge.h"
#include "tune/race.h"

enum { MOST_FINALISTS = 2 + JF_PRECISION_COUNT };

/* In service only the relative error is known. Under another metric, it may reach this many times
 * what it was on the held-out samples. */
static const double SERVICE_MARGIN = 2;

/* A race is no finer than this, so a mix must win by more to be sure that it is no worse. */
static const double LEAST_MIXED_SAVING = 0.02;

/* To see no disagreement in n rows shows, at 95%, only that its share is under this over n. */
static const double UNSEEN_DISAGREEMENTS = 3;

typedef struct {
    jf_variant *variants[MOST_FINALISTS];
    jf_tune_result results[MOST_FINALISTS];
    size_t count;
    bool lacked_time; /* To judge or to measure one that might have won. */
} final;

static void enter(final *f, jf_variant *variant, const char *name, bool fits) {
    const jf_setting *s = &variant->setting;
    f->variants[f->count] = variant;
    f->results[f->count++] = (jf_tune_result){name, jf_session_device(s->platform), s->threads,
                                              s->batch, .is_within_budget = fits};
}

static bool is_like_before(const jf_tuner *t, jf_setting setting) {
    return setting.platform == t->before->setting.platform &&
           setting.threads == t->before->setting.threads && setting.batch == 1;
}

static jf_status enter_precision(jf_tuner *t, final *f, jf_setting setting,
                                 jf_precision precision) {
    const bool is_exact = precision == JF_PRECISION_FP32;
    if (is_exact ? is_like_before(t, setting)
                 : jf_time_left_s(t, 1) < jf_judging_s(t, setting.batch)) {
        f->lacked_time |= !is_exact && !(setting.misfits >> precision & 1);
        return JF_OK;
    }
    /* The setting's own was judged on the tuning samples, but perhaps in another batch. */
    const bool bears_out =
        precision == setting.precision && setting.batch == JF_MAX(t->options.batch, 1);
    setting.precision = precision;
    jf_variant *variant;
    JF_TRY(jf_tuner_add_variant(t, setting, &variant));
    if (!is_exact || setting.platform != t->before->setting.platform)
        JF_TRY(jf_judge(t, variant, true));
    if (!is_exact && !variant->held_out.is_complete && jf_time_left_s(t, 1) < 0)
        f->lacked_time = true;
    else
        enter(f, variant, jf_precision_name(precision),
              is_exact || (!(setting.misfits >> precision & 1) &&
                           jf_errors_fit(t, &variant->held_out, bears_out)));
    return JF_OK;
}

static jf_status enter_precisions(jf_tuner *t, final *f, jf_setting setting) {
    jf_precision precisions[1 + JF_PRECISION_COUNT] = {JF_PRECISION_FP32};
    const size_t count = 1 + jf_tuner_precisions(t, setting.platform, precisions + 1);
    for (size_t i = 0; i < count; i++)
        JF_TRY(enter_precision(t, f, setting, precisions[i]));
    return JF_OK;
}

static bool is_single_precision(const jf_variant *mixed, jf_precision *precision) {
    const jf_choices *choices = &mixed->choices;
    *precision = choices->listed.items[0].precision;
    for (size_t i = 0; i < choices->listed.count; i++)
        if (choices->listed.items[i].precision != *precision ||
            choices->listed.items[i].kernel != JF_KERNEL_AUTO)
            return false;
    return true;
}

static bool is_entered(const final *f, const jf_variant *mixed) {
    jf_precision precision;
    for (size_t i = 0; i < f->count && is_single_precision(mixed, &precision); i++)
        if (f->variants[i]->setting.precision == precision && f->results[i].is_within_budget)
            return true;
    return false;
}

static bool may_win(const jf_tuner *t, const jf_tune_result *result) {
    return result->is_within_budget &&
           (!t->options.devices || t->options.devices >> result->device & 1) &&
           (!t->options.batch || result->batch == t->options.batch);
}

/* With nothing measured, it is the last that is allowed, which the earlier steps favour. */
static size_t winner_of(const jf_tuner *t, const final *f, const jf_variant *mixed) {
    size_t winner = 0;
    double least = INFINITY;
    for (size_t i = 0; i < f->count; i++) {
        const double cost =
            jf_cost_of(t, f->variants[i]) * (f->variants[i] == mixed ? 1 + LEAST_MIXED_SAVING : 1);
        if (may_win(t, &f->results[i]) && cost <= least) {
            winner = i;
            least = cost;
        }
    }
    return winner;
}

static jf_status make_plan(jf_tuner *t, const jf_variant *winner, double error) {
    const jf_setting *s = &winner->setting;
    const jf_choices *choices = &winner->choices;
    jf_choice *listed;
    if (!JF_ARENA_FILL(&t->tuning->arena, listed, choices->listed.count))
        return jf_fail_memory(t->err);
    size_t count = 0;
    for (size_t i = 0; i < choices->listed.count; i++) {
        listed[count] = jf_choices_get(choices, choices->listed.items[i].node);
        const bool is_repeat = count > 0 && strcmp(listed[count].node, listed[count - 1].node) == 0;
        count += !is_repeat && (listed[count].precision != s->precision ||
                                listed[count].kernel != JF_KERNEL_AUTO);
    }
    const double budget = fmax(t->options.max_error, 0);
    const double seen = SERVICE_MARGIN * winner->held_out.worst_relative;
    const jf_tuned_plan plan = {.model_name = t->options.model_name,
                                .model_fingerprint = "",
                                .cpu = "",
                                .gpu = s->platform->backend ? jf_backend_name(s->platform->backend)
                                                            : "",
                                .goal = t->options.goal,
                                .metric = t->options.metric,
                                .max_error = budget,
                                .error = error,
                                .service_error = t->options.metric == JF_METRIC_RELATIVE ? budget
                                                 : isfinite(seen)                        ? seen
                                                                                         : 0,
                                .device = jf_session_device(s->platform),
                                .isa = jf_session_isa(s->platform),
                                .threads = s->threads,
                                .batch = s->batch,
                                .precision = s->precision,
                                .choices = listed,
                                .choice_count = count,
                                .results = t->tuning->results.items,
                                .result_count = t->tuning->results.count,
                                .is_estimated = t->tuning->is_estimated,
                                .counts_net = t->tuning->counts_net};
    return jf_tuned_plan_create(&plan, t->graph, &t->tuning->plan, t->err);
}

static jf_status add_warnings(jf_tuner *t, const jf_variant *winner, bool lacked_time) {
    const bool is_narrow = jf_choices_reduce(&winner->choices);
    if (lacked_time)
        JF_TRY(jf_tuner_warn(t, "The time ran out before every precision could be compared, so "
                                "there may be a cheaper plan."));
    else if (isinf(jf_cost_of(t, winner)))
        JF_TRY(jf_tuner_warn(
            t, "The sensors gave no joules for the plan, so it is not known to be the cheapest."));
    if (t->tuning->is_estimated)
        JF_TRY(jf_tuner_warn(t,
                             "No CPU sensor can be read here, so these joules are an estimate from "
                             "CPU time%s; see `jouleflow sensors`.",
                             t->options.goal == JF_GOAL_ENERGY ? ", and the plan was tuned on it"
                                                               : ""));
    if (is_narrow && t->options.metric == JF_METRIC_TOP1 &&
        winner->held_out.rows * t->options.max_error < UNSEEN_DISAGREEMENTS)
        JF_TRY(jf_tuner_warn(t,
                             "%.0f held-out answers are too few to show that under %g of them "
                             "would differ; that takes %.0f.",
                             winner->held_out.rows, t->options.max_error,
                             ceil(UNSEEN_DISAGREEMENTS / t->options.max_error)));
    return JF_OK;
}

jf_status jf_hold_final(jf_tuner *t, jf_setting setting, jf_variant *mixed) {
    final f = {0};
    enter(&f, t->before, "before", true);
    JF_TRY(enter_precisions(t, &f, setting));
    if (mixed && !is_entered(&f, mixed))
        enter(&f, mixed, "mixed", true);

    /* If the time is short, the narrowest of those that may win are the ones to measure. */
    jf_variant *order[MOST_FINALISTS];
    jf_variant_list entrants = {order, 0, MOST_FINALISTS};
    for (int wins = 1; wins >= 0; wins--)
        for (size_t i = f.count; i-- > 0;)
            if (may_win(t, &f.results[i]) == wins)
                order[entrants.count++] = f.variants[i];
    JF_TRY(jf_race(t, entrants, 1, true));

    const size_t winner = winner_of(t, &f, mixed);
    for (size_t i = 0; i < f.count; i++) {
        const jf_variant *variant = f.variants[i];
        jf_tune_result *result = &f.results[i];
        result->joules = variant->joules;
        result->seconds = variant->seconds;
        result->cpu_seconds = variant->cpu_seconds;
        result->latency_s = variant->seconds * variant->setting.batch;
        /* The others are what the errors are measured from. */
        result->error = variant->held_out.count ? jf_errors_figure(t, &variant->held_out) : 0;
        result->is_chosen = i == winner;
        f.lacked_time |= may_win(t, result) && isnan(variant->seconds);
        if (!jf_array_push(&t->tuning->results, *result))
            return jf_fail_memory(t->err);
    }
    JF_TRY(add_warnings(t, f.variants[winner], f.lacked_time));
    return make_plan(t, f.variants[winner], f.results[winner].error);
}
