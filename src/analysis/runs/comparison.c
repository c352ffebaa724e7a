#include "analysis/runs/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/isolation.h"
#include "analysis/job_figures.h"
#include "analysis/runs/comparable.h"
#include "analysis/runs/significance.h"
#include "analysis/statistics.h"

/* The chance of any false alarm between equal jobs. The promise is 5%, and the rest is for runs
 * whose spread is not quite normal. */
static const double FALSE_ALARM_RATE = 0.04;

/* The same for paired runs, which are looked at up to nine times as they come in. */
static const double PAIRED_FALSE_ALARM_RATE = 0.01;

/* A lone run does not show how runs differ. It is taken to be off by its sensor's error, by what
 * the variation of its calls implies, and by this share for the state of the machine. */
static const double ASSUMED_DRIFT_SHARE = 0.01;

/* In its place for an estimate: the machines that have no sensor are mostly shared ones. */
static const double ASSUMED_SHARED_DRIFT_SHARE = 0.1;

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
    jf_moments compared_j; /* The joules; or net joules, which in an estimate follow CPU time. */
    double joules, net_joules, calls;
    double sensor_error_j, variation_j; /* Standard errors of one run. */
    double call_j;                      /* What one more call would add. */
    double *of_run_j, *net_of_run_j;    /* Only for paired runs. */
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
    double drift_share;
    double *differences, *bases; /* Room for a number from each pair. */
    jf_arena scratch;
} comparer;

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

static double amount_of(const comparer *c, const jf_report *run) {
    return *run->totals.unit ? run->totals.unit_amount
           : c->result->unit ? jf_inferences_of(run)
                             : 1;
}

static bool add_energy(comparer *c, figures *side, size_t run, jf_energy energy, double amount,
                       double runs) {
    jf_moments_add(&side->compared_j,
                   (c->result->by_cpu_time ? energy.net_joules : energy.joules) / amount);
    side->joules += energy.joules / amount / runs;
    side->net_joules += energy.net_joules / amount / runs;
    if (!c->result->is_paired)
        return true;
    if (!side->of_run_j && !(JF_ARENA_FILL(&c->scratch, side->of_run_j, (size_t)runs) &&
                             JF_ARENA_FILL(&c->scratch, side->net_of_run_j, (size_t)runs)))
        return false;
    side->of_run_j[run] = energy.joules / amount;
    side->net_of_run_j[run] = energy.net_joules / amount;
    return true;
}

static bool add_run(comparer *c, int side, size_t index) {
    const jf_report *run = c->reports[side]->sources.items[index].summary;
    const double amount = amount_of(c, run), runs = (double)c->reports[side]->sources.count;
    const double share = 1 / amount / runs;
    double total_variation_j2 = 0;
    for (size_t i = 0; i < run->rows.count; i++) {
        const jf_row *row = &run->rows.items[i];
        if (!is_tested(row))
            continue;
        uint32_t number;
        if (!jf_row_number(&c->keys, 0, row->name, row->site, &number) ||
            (number == c->rows.count &&
             !jf_array_push(&c->rows, (subject){.name = row->name, .site = row->site})))
            return false;
        figures *of_row = &c->rows.items[number].sides[side];
        if (!add_energy(c, of_row, index, row->own, amount, runs))
            return false;
        of_row->calls += share * row->calls;
        of_row->sensor_error_j += share * row->error_joules;
        of_row->variation_j += share * variation_j(row);
        total_variation_j2 += jf_square(variation_j(row));
    }
    figures *total = &c->total.sides[side];
    total->sensor_error_j += share * run->totals.error_joules;
    total->variation_j += share * sqrt(total_variation_j2);
    return add_energy(c, total, index, jf_job_energy(run), amount, runs);
}

/* A job that runs for a set time may fit in one call more or less. */
static void allow_for_one_more_call(comparer *c, subject *row) {
    figures *sides = row->sides;
    if (c->result->unit || sides[0].calls < 2 || sides[1].calls < 2 ||
        sides[0].calls == sides[1].calls)
        return;
    for (int side = 0; side < 2; side++) {
        sides[side].call_j = sides[side].compared_j.mean / sides[side].calls;
        c->total.sides[side].call_j += sides[side].call_j;
    }
}

static jf_sampled_mean mean_of(const figures *own, const figures *other, double drift_share) {
    const jf_moments *joules = &own->compared_j;
    if (joules->count > 1)
        return (jf_sampled_mean){joules->mean, joules->count, jf_moments_deviation(joules),
                                 joules->count - 1};
    const double assumed_j = hypot(hypot(own->sensor_error_j, own->variation_j),
                                   hypot(own->call_j, drift_share * joules->mean));
    const double others_j = jf_moments_deviation(&other->compared_j);
    return others_j > assumed_j
               ? (jf_sampled_mean){joules->mean, 1, others_j, other->compared_j.count - 1}
               : (jf_sampled_mean){joules->mean, 1, assumed_j, LONE_RUN_FREEDOM};
}

static jf_sampled_mean as_the_sensor_allows(const figures *side) {
    return (jf_sampled_mean){side->compared_j.mean, side->compared_j.count, side->sensor_error_j,
                             LONE_RUN_FREEDOM};
}

/* A change, as a share of a base that is NaN where it is too small for that. */
typedef struct {
    jf_test_result test;
    double base, net_change;
} change;

static change test_groups(const comparer *c, const figures *base, const figures *changed) {
    return (change){
        jf_t_test(mean_of(base, changed, c->drift_share), mean_of(changed, base, c->drift_share)),
        base->compared_j.mean, changed->net_joules / base->net_joules - 1};
}

/* Each pair is scaled by its own totals, which takes out how fast the machine was at the time. The
 * result is in joules again. */
static change test_series(const comparer *c, const double *base_j, const double *changed_j,
                          const double *base_total_j, const double *changed_total_j) {
    size_t count = 0;
    jf_moments scale_j = {0};
    for (size_t i = 0; i < c->reports[0]->sources.count; i++) {
        const double pair_j = (base_total_j[i] + changed_total_j[i]) / 2;
        if (!(pair_j > 0) || isnan(changed_j[i] - base_j[i]))
            continue;
        c->differences[count] = (changed_j[i] - base_j[i]) / pair_j;
        c->bases[count++] = base_j[i] / pair_j;
        jf_moments_add(&scale_j, pair_j);
    }
    if (count < 2)
        return (change){{NAN, NAN, NAN}, NAN, NAN};
    const jf_test_result test = jf_paired_test(c->differences, count);
    const double base = jf_trimmed_mean(c->bases, count);
    return (change){{test.difference * scale_j.mean, test.margin * scale_j.mean, test.p_value},
                    base * scale_j.mean,
                    test.difference / base};
}

static change test_pairs(const comparer *c, const figures *base, const figures *changed) {
    const figures *totals = c->total.sides;
    const change net = test_series(c, base->net_of_run_j, changed->net_of_run_j,
                                   totals[0].net_of_run_j, totals[1].net_of_run_j);
    if (c->result->by_cpu_time)
        return net;
    const change all =
        test_series(c, base->of_run_j, changed->of_run_j, totals[0].of_run_j, totals[1].of_run_j);
    return (change){all.test, all.base, net.net_change};
}

/* A few runs can agree by chance, so a change must also stand out from the sensor's own error. */
static change test_change(const comparer *c, const figures *base, const figures *changed) {
    change found =
        c->result->is_paired ? test_pairs(c, base, changed) : test_groups(c, base, changed);
    jf_sampled_mean sides[] = {as_the_sensor_allows(base), as_the_sensor_allows(changed)};
    sides[1].mean = sides[0].mean + found.test.difference;
    const jf_test_result sensor = jf_t_test(sides[0], sides[1]);
    if (!isnan(found.test.difference))
        found.test = (jf_test_result){found.test.difference, fmax(found.test.margin, sensor.margin),
                                      fmax(found.test.p_value, sensor.p_value)};
    return found;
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
    const jf_verdict verdict = base->compared_j.count == 0      ? JF_ADDED
                               : changed->compared_j.count == 0 ? JF_REMOVED
                                                                : JF_NO_CLEAR_CHANGE;
    for (int side = 0; side < 2; side++)
        jf_moments_pad(&s->sides[side].compared_j, (double)c->reports[side]->sources.count);
    const double watts_per_cpu =
        c->result->by_cpu_time ? c->reports[0]->sources.items[0].summary->net_watts_per_cpu : NAN;
    jf_difference result = {.name = s->name,
                            .site = s->site,
                            .base_joules = base->joules,
                            .new_joules = changed->joules,
                            .base_calls = base->calls,
                            .new_calls = changed->calls,
                            .verdict = verdict,
                            .base_cpu_seconds = base->net_joules / watts_per_cpu,
                            .new_cpu_seconds = changed->net_joules / watts_per_cpu};
    result.change = result.change_low = result.change_high = result.net_change = NAN;
    result.effect_size = result.p_value = result.adjusted_p_value = NAN;
    if (verdict != JF_NO_CLEAR_CHANGE || isnan(result.base_joules + result.new_joules))
        return result;
    const change found = test_change(c, base, changed);
    if (found.base > 0) {
        result.change = found.test.difference / found.base;
        result.change_low = (found.test.difference - found.test.margin) / found.base;
        result.change_high = (found.test.difference + found.test.margin) / found.base;
    }
    if (base->net_joules > LEAST_NET_SHARE * fabs(result.base_joules) && !c->result->by_cpu_time)
        result.net_change = found.net_change;
    result.effect_size = hedges_g(&base->compared_j, &changed->compared_j);
    result.p_value = found.test.p_value;
    return result;
}

/* What is compared, on the new side or the base. */
static double figure_of(const jf_difference *d, bool is_new) {
    if (isnan(d->base_cpu_seconds))
        return is_new ? d->new_joules : d->base_joules;
    return is_new ? d->new_cpu_seconds : d->base_cpu_seconds;
}

static double rise_of(const jf_difference *d) {
    return figure_of(d, true) - figure_of(d, false);
}

static void judge(const jf_comparison *comparison, jf_difference *d) {
    if (!(d->adjusted_p_value <
          (comparison->is_paired ? PAIRED_FALSE_ALARM_RATE : FALSE_ALARM_RATE)))
        return;
    const double rise = isnan(d->change) ? copysign(INFINITY, rise_of(d)) : d->change;
    d->verdict = rise > 0 ? JF_HIGHER : JF_LOWER;
    d->regression = rise > 0 && fmax(rise, d->net_change) > comparison->allowed_rise &&
                    figure_of(d, true) >= LEAST_GATED_SHARE * figure_of(&comparison->total, true);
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
    const double x = fabs(rise_of(a)), y = fabs(rise_of(b));
    if (a_rank != b_rank)
        return b_rank - a_rank;
    return x > y ? -1 : x < y ? 1 : strcmp(a->name, b->name);
}

static bool test_lengths(comparer *c) {
    const size_t count = c->reports[0]->sources.count;
    double *seconds[2];
    for (int side = 0; side < 2; side++) {
        if (!JF_ARENA_FILL(&c->scratch, seconds[side], count))
            return false;
        for (size_t i = 0; i < count; i++) {
            const jf_report *run = c->reports[side]->sources.items[i].summary;
            seconds[side][i] = run->totals.seconds / amount_of(c, run);
        }
    }
    const change found = test_series(c, seconds[0], seconds[1], seconds[0], seconds[1]);
    c->result->seconds_change_low = (found.test.difference - found.test.margin) / found.base;
    return true;
}

static bool test_all(comparer *c) {
    jf_comparison *result = c->result;
    const size_t pairs = c->reports[0]->sources.count;
    if (result->is_paired && !(JF_ARENA_FILL(&c->scratch, c->differences, pairs) &&
                               JF_ARENA_FILL(&c->scratch, c->bases, pairs) && test_lengths(c)))
        return false;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < c->reports[side]->sources.count; i++)
            if (!add_run(c, side, i))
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
    const jf_report *base = comparison->base, *changed = comparison->changed;
    comparison->unit = *base->totals.unit ? base->totals.unit
                       : jf_runs_are_of_models(base) && jf_runs_are_of_models(changed) ? "inference"
                                                                                       : NULL;
    comparison->is_paired = jf_runs_are_paired(base, changed);
    comparison->by_cpu_time = jf_rests_on_cpu_time(base->sources.items[0].summary);
    comparison->seconds_change_low = NAN;
    comparer c = {.result = comparison,
                  .reports = {base, changed},
                  .total = {.name = "", .site = ""},
                  .drift_share =
                      comparison->by_cpu_time ? ASSUMED_SHARED_DRIFT_SHARE : ASSUMED_DRIFT_SHARE};
    const bool ok = test_all(&c);
    free(c.rows.items);
    jf_text_set_free(&c.keys);
    jf_arena_free(&c.scratch);
    return ok;
}
