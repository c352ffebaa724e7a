#include "analysis/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/isolation.h"
#include "analysis/job_figures.h"
#include "analysis/significance.h"
#include "analysis/statistics.h"

/* The chance of any false alarm between equal jobs. The promise is 5%, and the rest is for runs
 * whose spread is not quite normal. */
static const double FALSE_ALARM_RATE = 0.04;

/* A lone run does not show how runs differ. It is taken to be off by its sensor's error, by what
 * the variation of its calls implies, and by this share for the state of the machine. */
static const double ASSUMED_DRIFT_SHARE = 0.01;

/* For a row with too few calls to show their variation. */
static const double ASSUMED_VARIATION_SHARE = 0.05;

/* That of the batches in which the variation was judged. */
static const double LONE_RUN_FREEDOM = 19;

/* The allowance for false alarms is shared out: a fifth to the total, and the rest mostly by
 * joules, so that hundreds of tiny calls cannot hide a change in a large one. */
static const double TOTAL_WEIGHT = 0.25, EVEN_WEIGHT = 0.1;

/* A rise in a call with less of the total than this is shown, and fails no gate. */
static const double LEAST_GATED_SHARE = 0.01;

/* In a row that is mostly idle power, a change of its net joules is no fair share of anything. */
static const double LEAST_NET_SHARE = 0.25;

/* One side's figures for a row, or for the total. */
typedef struct {
    jf_moments joules;
    double net_joules, calls;
    double sensor_error_j, variation_j; /* Standard errors of one run. */
    double call_j;                      /* What one more call would add. */
} figures;

typedef struct {
    const char *name, *site;
    figures sides[2];
} subject;

typedef struct {
    jf_comparison *result;
    const jf_report *reports[2];
    jf_text_set keys;
    JF_ARRAY(subject) rows;
    subject total;
    jf_arena scratch;
} comparer;

static bool counts_inferences(const jf_report *report) {
    for (size_t i = 0; i < report->sources.count; i++)
        if (!(jf_inferences_of(report->sources.items[i].summary) > 0))
            return false;
    return true;
}

/* The others count only through the total, if at all. */
static bool is_tested(const jf_row *row) {
    return jf_row_is_job(row) && strcmp(row->name, "(unattributed)") != 0 &&
           strcmp(row->name, "(idle)") != 0 && strcmp(row->name, JF_TAIL_NAME) != 0;
}

/* A call's power is taken to vary as much as its length. */
static double variation_j(const jf_row *row) {
    const double share = M_SQRT2 * row->own_seconds_error / row->own_seconds;
    return fabs(row->own.joules) * (isnan(share) ? ASSUMED_VARIATION_SHARE : share);
}

static bool add_run(comparer *c, int side, const jf_report *run) {
    const double scale = c->result->per_inference ? 1 / jf_inferences_of(run) : 1;
    const double share = scale / (double)c->reports[side]->sources.count;
    double total_variation_j2 = 0;
    for (size_t i = 0; i < run->rows.count; i++) {
        const jf_row *row = &run->rows.items[i];
        if (!is_tested(row))
            continue;
        uint32_t number;
        if (!jf_row_number(&c->keys, &c->scratch, 0, row->name, row->site, &number) ||
            (number == c->rows.count &&
             !jf_array_push(&c->rows, (subject){.name = row->name, .site = row->site})))
            return false;
        figures *of_row = &c->rows.items[number].sides[side];
        jf_moments_add(&of_row->joules, scale * row->own.joules);
        of_row->net_joules += share * row->own.net_joules;
        of_row->calls += share * row->calls;
        of_row->sensor_error_j += share * row->error_joules;
        of_row->variation_j += share * variation_j(row);
        total_variation_j2 += jf_square(variation_j(row));
    }
    figures *total = &c->total.sides[side];
    const jf_energy job = jf_job_energy(run);
    jf_moments_add(&total->joules, scale * job.joules);
    total->net_joules += share * job.net_joules;
    total->sensor_error_j += share * run->totals.error_joules;
    total->variation_j += share * sqrt(total_variation_j2);
    return true;
}

/* A job that runs for a set time may fit in one call more or less. */
static void allow_for_one_more_call(comparer *c, subject *row) {
    figures *sides = row->sides;
    if (c->result->per_inference || sides[0].calls < 2 || sides[1].calls < 2 ||
        sides[0].calls == sides[1].calls)
        return;
    for (int side = 0; side < 2; side++) {
        sides[side].call_j = sides[side].joules.mean / sides[side].calls;
        c->total.sides[side].call_j += sides[side].call_j;
    }
}

static jf_sampled_mean mean_of(const figures *own, const figures *other) {
    const jf_moments *joules = &own->joules;
    if (joules->count > 1)
        return (jf_sampled_mean){joules->mean, joules->count, jf_moments_deviation(joules),
                                 joules->count - 1};
    const double assumed_j = hypot(hypot(own->sensor_error_j, own->variation_j),
                                   hypot(own->call_j, ASSUMED_DRIFT_SHARE * joules->mean));
    const double others_j = jf_moments_deviation(&other->joules);
    return others_j > assumed_j
               ? (jf_sampled_mean){joules->mean, 1, others_j, other->joules.count - 1}
               : (jf_sampled_mean){joules->mean, 1, assumed_j, LONE_RUN_FREEDOM};
}

static jf_sampled_mean as_the_sensor_allows(const figures *side) {
    return (jf_sampled_mean){side->joules.mean, side->joules.count, side->sensor_error_j,
                             LONE_RUN_FREEDOM};
}

/* A few runs can agree by chance, so a change must also stand out from the sensor's own error. */
static jf_test_result test_change(const figures *base, const figures *changed) {
    const jf_test_result runs = jf_t_test(mean_of(base, changed), mean_of(changed, base));
    const jf_test_result sensor =
        jf_t_test(as_the_sensor_allows(base), as_the_sensor_allows(changed));
    return (jf_test_result){runs.difference, fmax(runs.margin, sensor.margin),
                            fmax(runs.p_value, sensor.p_value)};
}

static double hedges_g(const jf_moments *base, const jf_moments *changed) {
    const double freedom = base->count + changed->count - 2;
    const double deviation = sqrt((base->squares + changed->squares) / freedom);
    return base->count > 1 && changed->count > 1 && deviation > 0
               ? (1 - 3 / (4 * freedom - 1)) * (changed->mean - base->mean) / deviation
               : NAN;
}

static jf_difference test_subject(const comparer *c, subject *s) {
    figures *base = &s->sides[0], *changed = &s->sides[1];
    const jf_verdict verdict = base->joules.count == 0      ? JF_ADDED
                               : changed->joules.count == 0 ? JF_REMOVED
                                                            : JF_NO_CLEAR_CHANGE;
    for (int side = 0; side < 2; side++)
        jf_moments_pad(&s->sides[side].joules, (double)c->reports[side]->sources.count);
    jf_difference result = {s->name,
                            s->site,
                            base->joules.mean,
                            changed->joules.mean,
                            base->calls,
                            changed->calls,
                            NAN,
                            NAN,
                            NAN,
                            NAN,
                            NAN,
                            NAN,
                            verdict,
                            false,
                            NAN};
    if (verdict != JF_NO_CLEAR_CHANGE || isnan(result.base_joules + result.new_joules))
        return result;
    const jf_test_result test = test_change(base, changed);
    if (result.base_joules > 0) {
        result.change = test.difference / result.base_joules;
        result.change_low = (test.difference - test.margin) / result.base_joules;
        result.change_high = (test.difference + test.margin) / result.base_joules;
    }
    if (base->net_joules > LEAST_NET_SHARE * fabs(result.base_joules))
        result.net_change = changed->net_joules / base->net_joules - 1;
    result.effect_size = hedges_g(&base->joules, &changed->joules);
    result.p_value = test.p_value;
    return result;
}

static void judge(const jf_comparison *comparison, jf_difference *d) {
    if (!(d->adjusted_p_value < FALSE_ALARM_RATE))
        return;
    d->verdict = d->new_joules > d->base_joules ? JF_HIGHER : JF_LOWER;
    const bool is_large = d->new_joules > (1 + comparison->allowed_rise) * d->base_joules ||
                          d->net_change > comparison->allowed_rise;
    d->regression = d->verdict == JF_HIGHER && is_large &&
                    d->new_joules >= LEAST_GATED_SHARE * comparison->total.new_joules;
}

static bool adjust_and_judge(comparer *c) {
    jf_comparison *result = c->result;
    jf_weighted_test *tests;
    if (!JF_ARENA_FILL(&c->scratch, tests, result->rows.count + 1))
        return false;
    tests[0] =
        (jf_weighted_test){result->total.p_value, TOTAL_WEIGHT, &result->total.adjusted_p_value};
    size_t count = 1;
    const double whole_j = result->total.base_joules + result->total.new_joules;
    for (size_t i = 0; i < result->rows.count; i++) {
        jf_difference *row = &result->rows.items[i];
        const double share =
            whole_j > 0 ? fmax(row->base_joules + row->new_joules, 0) / whole_j : 0;
        const double weight = (1 - EVEN_WEIGHT) * share + EVEN_WEIGHT / (double)result->rows.count;
        if (!isnan(row->p_value))
            tests[count++] = (jf_weighted_test){row->p_value, weight, &row->adjusted_p_value};
    }
    jf_holm_adjust(tests, count);
    judge(result, &result->total);
    for (size_t i = 0; i < result->rows.count; i++)
        judge(result, &result->rows.items[i]);
    return true;
}

static int compare_differences(const void *left, const void *right) {
    const jf_difference *a = left, *b = right;
    const int a_rank = a->regression + (a->verdict == JF_HIGHER || a->verdict == JF_LOWER);
    const int b_rank = b->regression + (b->verdict == JF_HIGHER || b->verdict == JF_LOWER);
    const double x = fabs(a->new_joules - a->base_joules), y = fabs(b->new_joules - b->base_joules);
    if (a_rank != b_rank)
        return b_rank - a_rank;
    return x > y ? -1 : x < y ? 1 : strcmp(a->name, b->name);
}

static bool test_all(comparer *c) {
    jf_comparison *result = c->result;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < c->reports[side]->sources.count; i++)
            if (!add_run(c, side, c->reports[side]->sources.items[i].summary))
                return false;
    for (size_t i = 0; i < c->rows.count; i++) {
        allow_for_one_more_call(c, &c->rows.items[i]);
        if (!jf_array_push(&result->rows, test_subject(c, &c->rows.items[i])))
            return false;
    }
    result->total = test_subject(c, &c->total);
    if (!adjust_and_judge(c))
        return false;
    if (result->rows.count > 0)
        qsort(result->rows.items, result->rows.count, sizeof(jf_difference), compare_differences);
    return true;
}

bool jf_test_differences(jf_comparison *comparison) {
    comparison->per_inference =
        counts_inferences(comparison->base) && counts_inferences(comparison->changed);
    comparer c = {.result = comparison,
                  .reports = {comparison->base, comparison->changed},
                  .total = {.name = "", .site = ""}};
    const bool ok = test_all(&c);
    free(c.rows.items);
    jf_text_set_free(&c.keys);
    jf_arena_free(&c.scratch);
    return ok;
}
