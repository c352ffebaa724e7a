/* The public comparison: what may be compared, and reading the result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/comparison.h"
#include "base/line.h"
#include "base/options.h"

/* Doubt about a smaller rise than this needs no warning. */
static const double SLIGHT_RISE = 0.05;

typedef enum { NOT_COVERED, MEASURED, ESTIMATED } coverage;

static coverage coverage_of(const jf_report *run, jf_sensor_kind kind) {
    coverage found = NOT_COVERED;
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_sensor_info *info = run->sensors.items[i].info;
        if (info->in_total && info->kind == kind && found != ESTIMATED)
            found = info->estimated ? ESTIMATED : MEASURED;
    }
    return found;
}

static jf_status check_alike(const jf_source *first, const jf_source *run, jf_error *err) {
    static const char *const words[] = {
        [NOT_COVERED] = "not covered", [MEASURED] = "measured", [ESTIMATED] = "estimated"};
    if (!run->complete)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s has no complete run: its job failed, or was cut short", run->path);
    if (isnan(run->summary->totals.energy.joules))
        return jf_fail(err, JF_BAD_ARGUMENT, "%s has a run with no energy reading", run->path);
    for (jf_sensor_kind kind = JF_KIND_CPU; kind <= JF_KIND_OTHER; kind++) {
        const coverage a = coverage_of(first->summary, kind), b = coverage_of(run->summary, kind);
        if (a != b)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "cannot compare %s: the %s is %s in %s, and %s in %s",
                           first->summary->totals.estimated != run->summary->totals.estimated
                               ? "an estimate with a measurement"
                               : "totals of different parts",
                           jf_sensor_kind_name(kind), words[a], first->path, words[b], run->path);
    }
    return JF_OK;
}

static jf_status check_side(const jf_report *base, const jf_report *side, jf_error *err) {
    if (side->key != base->key || side->key == JF_BY_TREE)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "a comparison needs both sides by name, by site or by type");
    if (side->points.count > 1)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s is a sweep; choose one of its points with --where",
                       side->sources.items[0].path);
    for (size_t i = 0; i < side->sources.count; i++)
        JF_TRY(check_alike(&base->sources.items[0], &side->sources.items[i], err));
    return JF_OK;
}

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

static bool warn_about_doubt(jf_comparison *c) {
    if (jf_comparison_regressed(c) || !(c->total.change_high > fmax(c->allowed_rise, SLIGHT_RISE)))
        return true;
    jf_line line = "";
    jf_line_append(line,
                   "The runs are too few or too varied to rule out a rise of %.0f%% in the total; "
                   "add repeats.",
                   100 * c->total.change_high);
    return warn(c, "", line);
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
        c->base->totals.runs > 1 || c->changed->totals.runs > 1 ||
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
    JF_TRY(check_side(base, base, err));
    JF_TRY(check_side(base, changed, err));
    jf_comparison *comparison = calloc(1, sizeof *comparison);
    if (comparison)
        *comparison =
            (jf_comparison){.base = base, .changed = changed, .allowed_rise = options.allowed_rise};
    if (!comparison || !jf_test_differences(comparison) || !warn_about_doubt(comparison) ||
        !warn_about_mismatches(comparison) || !gather_warnings(comparison)) {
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
