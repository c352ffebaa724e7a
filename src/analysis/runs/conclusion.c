/* The public comparison: what it can conclude, and reading the result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_notes.h"
#include "analysis/runs/comparable.h"
#include "analysis/runs/comparison.h"
#include "base/options.h"
#include "base/size.h"

/* The rise that a pass should rule out where no limit is given. A pass may also leave open one that
 * passes the limit by this much, or by the limit itself if that is less. */
static const double SLIGHT_RISE = 0.05;

/* Two runs agree too often by chance to show how much a shared machine varies. */
enum { FEWEST_SHARED_RUNS = 3 };

static bool has_warning(const jf_report *report, const char *text) {
    for (size_t i = 0; i < report->warnings.count; i++)
        if (strcmp(report->warnings.items[i], text) == 0)
            return true;
    return false;
}

static bool warn(jf_comparison *c, const char *start, const char *text) {
    const char *line = jf_arena_printf(&c->arena, "%s%s", start, text);
    return line && jf_array_push(&c->warnings, line);
}

static double rise_to_rule_out(const jf_comparison *c) {
    return c->allowed_rise > 0 ? c->allowed_rise : SLIGHT_RISE;
}

static void withdraw_regressions(jf_comparison *c) {
    c->total.regression = false;
    for (size_t i = 0; i < c->rows.count; i++)
        c->rows.items[i].regression = false;
}

static void find_doubt(jf_comparison *c, bool across_machines) {
    const int runs = JF_MIN(c->base->totals.runs, c->changed->totals.runs);
    const double limit = rise_to_rule_out(c);
    jf_describe_other_hardware(c->base, c->changed, across_machines, c->doubt);
    if (!*c->doubt && c->is_paired && runs < FEWEST_SHARED_RUNS)
        jf_line_append(c->doubt, "Too few runs: it takes at least %d pairs.", FEWEST_SHARED_RUNS);
    if (*c->doubt)
        withdraw_regressions(c);
    if (*c->doubt || jf_comparison_regressed(c))
        return;
    if (runs < FEWEST_SHARED_RUNS && c->by_cpu_time)
        jf_line_append(c->doubt,
                       "Too few runs: an estimate takes at least %d on each side. Use `compare "
                       "--run`, or record with --repeat.",
                       FEWEST_SHARED_RUNS);
    else if (isnan(c->total.change_high))
        jf_line_append(c->doubt, "The base did too little work to compare with.");
    else if (c->total.change_high > limit + fmin(limit, SLIGHT_RISE))
        jf_line_append(c->doubt,
                       "Too few runs, or too varied, to rule out a rise of %.1f%% in the total.",
                       100 * c->total.change_high);
}

static bool warn_about_pass(jf_comparison *c) {
    jf_line line = "";
    if (*c->doubt || jf_comparison_regressed(c) || !(c->total.change_high > rise_to_rule_out(c)))
        return true;
    jf_line_append(line, "The total may have risen by up to %.1f%%; more runs would tell.",
                   100 * c->total.change_high);
    return warn(c, "", line);
}

/* Waiting costs no CPU time, but it does keep a machine on. */
static bool warn_about_waiting(jf_comparison *c) {
    jf_line line = "";
    if (!c->by_cpu_time || jf_comparison_regressed(c) ||
        !(c->seconds_change_low > rise_to_rule_out(c)))
        return true;
    jf_line_append(line, "The new runs take at least %.0f%% longer, which CPU time does not show.",
                   100 * c->seconds_change_low);
    return warn(c, "", line);
}

/* These change the joules of the same code, unlike the commit, which is expected to differ. */
static bool warn_about_settings(jf_comparison *c) {
    const jf_notes *base = &c->base->sources.items[0].summary->notes;
    for (const jf_noted *note = base->items; note < base->items + base->count; note++) {
        const char *other = jf_note_value(&c->changed->sources.items[0].summary->notes, note->name);
        if (!other || strcmp(other, note->value) == 0 ||
            !(strstr(note->name, "governor") || strstr(note->name, "power_limit")))
            continue;
        jf_line line = "";
        jf_line_append(line, "The sides differ in %s: %s, and then %s.", note->name, note->value,
                       other);
        if (!warn(c, "", line))
            return false;
    }
    return true;
}

static bool warn_about_mismatches(jf_comparison *c) {
    bool lines_moved = false;
    for (size_t i = 0; c->base->key == JF_BY_SITE && i < c->rows.count; i++)
        lines_moved |= c->rows.items[i].verdict == JF_ADDED &&
                       c->rows.items[i].new_joules > 0.01 * c->total.new_joules;
    const bool same_point =
        strcmp(c->base->sources.items[0].parameters, c->changed->sources.items[0].parameters) == 0;
    return (!lines_moved || warn(c, "",
                                 "Calls at new sites are not tested. If their lines have only "
                                 "moved, compare by name.")) &&
           (same_point || warn(c, "", "The two sides ran with different parameters."));
}

static bool gather_warnings(jf_comparison *c) {
    bool ok =
        c->base->totals.runs > 1 || c->changed->totals.runs > 1 || *c->doubt || c->by_cpu_time ||
        warn(c, "",
             "With one run on each side, drift between runs cannot be seen, and is taken to be 1%. "
             "A shared machine drifts more; record with --repeat.");
    for (size_t i = 0; ok && i < c->base->warnings.count; i++) {
        const char *text = c->base->warnings.items[i];
        ok = warn(c, has_warning(c->changed, text) ? "" : "Base: ", text);
    }
    for (size_t i = 0; ok && i < c->changed->warnings.count; i++) {
        const char *text = c->changed->warnings.items[i];
        ok = has_warning(c->base, text) || warn(c, "New: ", text);
    }
    return ok;
}

jf_status jf_compare(const jf_report *base, const jf_report *changed,
                     const jf_compare_options *given, jf_comparison **made, jf_error *err) {
    jf_compare_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    if (!(options.allowed_rise >= 0))
        return jf_fail(err, JF_BAD_ARGUMENT, "the allowed rise is %g, and must be 0 or more",
                       options.allowed_rise);
    JF_TRY(jf_check_comparable(base, changed, err));
    jf_comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison)
        return jf_fail_memory(err);
    *comparison =
        (jf_comparison){.base = base, .changed = changed, .allowed_rise = options.allowed_rise};
    const bool is_tested = jf_test_differences(comparison);
    if (is_tested)
        find_doubt(comparison, options.across_machines);
    if (!is_tested || !warn_about_pass(comparison) || !warn_about_waiting(comparison) ||
        !warn_about_settings(comparison) || !warn_about_mismatches(comparison) ||
        !gather_warnings(comparison)) {
        jf_comparison_free(comparison);
        return jf_fail_memory(err);
    }
    *made = comparison;
    return JF_OK;
}

bool jf_comparison_regressed(const jf_comparison *comparison) {
    return comparison->total.regression ||
           (comparison->rows.count > 0 && comparison->rows.items[0].regression);
}

const char *jf_comparison_doubt(const jf_comparison *comparison) {
    return *comparison->doubt ? comparison->doubt : NULL;
}

static bool is_sure_regression(const jf_comparison *c, const jf_difference *d) {
    return d->regression && !(d->change_low <= c->allowed_rise);
}

bool jf_comparison_is_settled(const jf_comparison *comparison) {
    if (!jf_comparison_regressed(comparison))
        return !*comparison->doubt && comparison->total.change_high <= rise_to_rule_out(comparison);
    bool is_sure = is_sure_regression(comparison, &comparison->total);
    for (size_t i = 0; i < comparison->rows.count; i++)
        is_sure |= is_sure_regression(comparison, &comparison->rows.items[i]);
    return is_sure;
}

const jf_difference *jf_comparison_total(const jf_comparison *comparison) {
    return &comparison->total;
}

const jf_difference *jf_comparison_row(const jf_comparison *comparison, size_t index) {
    return index < comparison->rows.count ? &comparison->rows.items[index] : NULL;
}

const char *jf_comparison_warning(const jf_comparison *comparison, size_t index) {
    return index < comparison->warnings.count ? comparison->warnings.items[index] : NULL;
}

void jf_comparison_free(jf_comparison *comparison) {
    if (!comparison)
        return;
    free(comparison->rows.items);
    free(comparison->warnings.items);
    jf_arena_free(&comparison->arena);
    free(comparison);
}
