#include "analysis/runs/per_unit.h"

#include <math.h>
#include <string.h>

#include "analysis/counts.h"
#include "analysis/runs/energy_mean.h"
#include "analysis/runs/parameters.h"
#include "base/text.h"

enum { MOST_LISTED_COUNTS = 12 };

static const jf_energy UNKNOWN = {NAN, NAN, NAN, NAN};

static jf_status fail_without_count(jf_report *report, const jf_source *source, jf_error *err) {
    const jf_report *run = source->summary;
    const char *unit = report->totals.unit, *list = "";
    for (size_t i = 0; list && i < run->counts.count && i < MOST_LISTED_COUNTS; i++)
        list = jf_arena_printf(&report->arena, "%s%s%s (%.15g)", list, i ? ", " : "",
                               run->counts.items[i].name, run->counts.items[i].amount);
    const char *which = jf_source_title(report, source);
    if (!list || !which)
        return jf_fail_memory(err);
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "%s counted no %s%s; %s%s%s. Count them with jf.count, or give their number as "
                   "%s=N",
                   which, unit, run->totals.is_stretch ? " in that stretch" : "",
                   *list ? "the counts are " : "there are no counts", list,
                   run->counts.count > MOST_LISTED_COUNTS ? " and more" : "", unit);
}

/* A counted name may hold an equals sign itself. */
static jf_status parse_unit(jf_report *report, const char *per, jf_error *err) {
    jf_totals *totals = &report->totals;
    const char *equals = isnan(jf_counted_amount(report, per)) ? strrchr(per, '=') : NULL;
    const int length = (int)(equals ? (size_t)(equals - per) : strlen(per));
    if (length == 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "\"%s\" names no unit of work, such as tokens", per);
    const char *name = jf_arena_printf(&report->arena, "%.*s", length, per);
    totals->unit = name ? jf_text_valid_utf8(&report->arena, name) : NULL;
    if (!totals->unit)
        return jf_fail_memory(err);
    totals->unit_amount_is_given = equals;
    if (!equals)
        return JF_OK;
    totals->unit_amount = jf_parameter_number(
        &(jf_parameter){.value = equals + 1, .value_length = strlen(equals + 1)});
    if (!isnormal(totals->unit_amount) || totals->unit_amount < 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "the number of %s must be above zero, not \"%s\"",
                       name, equals + 1);
    const double own = jf_counted_amount(report, name);
    if (own > 0 && own != totals->unit_amount)
        jf_report_warn(report,
                       "The figures per unit take it that a run did %.15g %s in all, as given, "
                       "but the job counted %.15g. Leave out \"%s\" to use its count.",
                       totals->unit_amount, totals->unit, own, equals);
    return JF_OK;
}

static jf_status find_amounts(jf_report *report, jf_error *err) {
    jf_totals *totals = &report->totals;
    if (!totals->unit_amount_is_given)
        totals->unit_amount = jf_counted_amount(report, totals->unit);
    for (size_t i = 0; i < report->sources.count; i++) {
        jf_report *run = report->sources.items[i].summary;
        run->totals.unit = totals->unit;
        run->totals.unit_amount_is_given = totals->unit_amount_is_given;
        run->totals.unit_amount = totals->unit_amount_is_given
                                      ? totals->unit_amount
                                      : jf_counted_amount(run, totals->unit);
        if (!(run->totals.unit_amount > 0))
            return fail_without_count(report, &report->sources.items[i], err);
    }
    return JF_OK;
}

static jf_energy divided(jf_energy energy, double amount) {
    return (jf_energy){energy.joules / amount, energy.net_joules / amount,
                       energy.net_joules_low / amount, energy.net_joules_high / amount};
}

/* All the runs' joules over all their units. Each run is first moved along that ratio to the mean
 * amount, so that what differs between runs is their cost per unit, and not their size. */
static jf_energy ratio_of_runs(const jf_report *report, const jf_energy *energies,
                               bool errors_are_common) {
    double amount = 0, net_j = 0, runs = 0;
    bool can_be_negative = false;
    for (size_t i = 0; i < report->sources.count; i++) {
        if (isnan(energies[i].joules))
            continue;
        amount += report->sources.items[i].summary->totals.unit_amount;
        net_j += energies[i].net_joules;
        can_be_negative |= energies[i].net_joules_low < 0;
        runs++;
    }
    if (runs == 0)
        return UNKNOWN;
    jf_energy_mean mean = {0};
    for (size_t i = 0; i < report->sources.count; i++) {
        const double excess = report->sources.items[i].summary->totals.unit_amount - amount / runs;
        const double excess_j = excess * net_j / amount;
        const jf_energy run = energies[i];
        jf_energy_mean_add(&mean, (jf_energy){run.joules, run.net_joules - excess_j,
                                              run.net_joules_low - excess_j,
                                              run.net_joules_high - excess_j});
    }
    mean.can_be_negative = can_be_negative;
    return divided(jf_energy_mean_of(&mean, errors_are_common), amount / runs);
}

static void divide_plainly(jf_report *report) {
    jf_totals *totals = &report->totals;
    totals->per_unit = divided(totals->energy, totals->unit_amount);
    totals->seconds_per_unit = totals->seconds / totals->unit_amount;
    for (jf_row *row = report->rows.items; row < report->rows.items + report->rows.count; row++) {
        row->own_per_unit = divided(row->own, totals->unit_amount);
        row->inclusive_per_unit = divided(row->inclusive, totals->unit_amount);
    }
}

static bool amounts_differ(const jf_report *report) {
    const jf_source *runs = report->sources.items;
    for (size_t i = 1; i < report->sources.count; i++)
        if (runs[i].summary->totals.unit_amount != runs[0].summary->totals.unit_amount)
            return true;
    return false;
}

static bool divide_unequal_runs(jf_report *report, jf_arena *scratch) {
    const size_t runs = report->sources.count;
    jf_energy *totals, *own, *inclusive; /* The last two hold a row's runs side by side. */
    if (!JF_ARENA_FILL(scratch, totals, runs) ||
        !JF_ARENA_FILL(scratch, own, runs * report->rows.count) ||
        !JF_ARENA_FILL(scratch, inclusive, runs * report->rows.count))
        return false;
    for (size_t i = 0; i < runs; i++) {
        const jf_report *run = report->sources.items[i].summary;
        totals[i] = run->totals.energy;
        for (size_t r = 0; isnan(totals[i].joules) && r < report->rows.count; r++)
            own[r * runs + i] = inclusive[r * runs + i] = UNKNOWN;
        for (const jf_row *row = run->rows.items; row < run->rows.items + run->rows.count; row++) {
            own[(row->id - 1) * runs + i] = row->own;
            inclusive[(row->id - 1) * runs + i] = row->inclusive;
        }
    }
    report->totals.per_unit = ratio_of_runs(report, totals, report->totals.estimated);
    for (jf_row *row = report->rows.items; row < report->rows.items + report->rows.count; row++) {
        const bool errors_are_common = report->totals.estimated || !row->resolved;
        if (isnan(row->own.joules))
            continue;
        row->own_per_unit = ratio_of_runs(report, own + (row->id - 1) * runs, errors_are_common);
        row->inclusive_per_unit =
            ratio_of_runs(report, inclusive + (row->id - 1) * runs, errors_are_common);
    }
    return true;
}

jf_status jf_divide_by_unit(jf_report *report, const char *per, jf_error *err) {
    if (per) {
        JF_TRY(parse_unit(report, per, err));
        JF_TRY(find_amounts(report, err));
    }
    divide_plainly(report);
    for (size_t i = 0; i < report->sources.count; i++)
        divide_plainly(report->sources.items[i].summary);
    jf_arena scratch = {0};
    const bool ok = !per || !amounts_differ(report) || divide_unequal_runs(report, &scratch);
    jf_arena_free(&scratch);
    return ok ? JF_OK : jf_fail_memory(err);
}
