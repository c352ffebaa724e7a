/* Opening a report: checking its options, and putting its runs together. */
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/histories.h"
#include "analysis/job_figures.h"
#include "analysis/phases.h"
#include "analysis/power_timeline.h"
#include "analysis/runs/growth.h"
#include "analysis/runs/views.h"
#include "base/options.h"
#include "base/size.h"
#include "report/open/analyse.h"
#include "report/open/reopen.h"
#include "report/open/sources.h"
#include "report/sections/method.h"

static jf_status parse_key(const char *by, jf_row_key *key, jf_error *err) {
    static const char *const names[] = {
        [JF_BY_NAME] = "name", [JF_BY_SITE] = "site",   [JF_BY_TYPE] = "type",
        [JF_BY_TREE] = "tree", [JF_BY_PHASE] = "phase", [JF_BY_EPOCH] = "epoch",
        [JF_BY_RANK] = "rank", [JF_BY_NODE] = "node"};
    for (size_t i = 0; i < JF_COUNT_OF(names); i++) {
        if (!by || (names[i] && strcmp(by, names[i]) == 0)) {
            *key = (jf_row_key)i;
            return JF_OK;
        }
    }
    return jf_fail(
        err, JF_BAD_ARGUMENT,
        "rows cannot be by \"%s\"; choose name, site, type, tree, phase, epoch, rank or node", by);
}

static jf_status check_stretch(const jf_report_options *options, jf_error *err) {
    if (!(options->from_s >= 0 && options->to_s >= 0))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "a stretch cannot run from %g s to %g s; times count from the job's start",
                       options->from_s, options->to_s);
    if (options->to_s > 0 && options->to_s - options->from_s < JF_SHORTEST_STRETCH_S)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the stretch from %g s to %g s is empty; it must end after it starts",
                       options->from_s, options->to_s);
    return JF_OK;
}

static void warn_about_mixed_jobs(jf_report *report) {
    const char **programs; /* The first of each variant. */
    report->out_of_memory |= !JF_ARENA_FILL(&report->arena, programs, report->variants.count);
    for (size_t i = 0; programs && i < report->sources.count; i++) {
        const char *program = report->sources.items[i].summary->totals.program;
        const char **first = &programs[report->sources.items[i].variant];
        *first = *first ? *first : program;
        if (strcmp(program, *first) != 0) {
            jf_report_warn(report,
                           "These runs are averaged as repeats, but are of different jobs: %s and "
                           "%s. Give each its own --label to set them side by side.",
                           *first, program);
            return;
        }
    }
}

/* Unless told otherwise, a model runs for a set time, and so costs the same at every point. */
static void warn_about_inferences(jf_report *report) {
    const double first = jf_inferences_of(report->sources.items[0].summary);
    for (size_t i = 1;
         report->growth.count > 0 && report->points.count > 1 && i < report->sources.count; i++) {
        if (jf_inferences_of(report->sources.items[i].summary) != first) {
            jf_report_warn(report, "The runs made different numbers of inferences, which "
                                   "the fits do not allow for. Give the model's `run` a --repeat.");
            return;
        }
    }
}

static jf_status fill(jf_report *report, const char *const *paths, size_t path_count,
                      const jf_report_options *options, jf_error *err) {
    JF_TRY(jf_choose_sources(report, paths, path_count, options->where, err));
    for (size_t i = 0; i < report->sources.count; i++)
        JF_TRY(jf_analyse_source(report, &report->sources.items[i], options, err));
    JF_TRY(jf_combine_runs(report, err));
    if (!jf_fit_growth(report) || !jf_gather_histories(report) || !jf_gather_power_steps(report))
        return jf_fail_memory(err);
    JF_TRY(jf_state_method(report, err));
    warn_about_mixed_jobs(report);
    warn_about_inferences(report);
    return report->out_of_memory ? jf_fail_memory(err) : JF_OK;
}

static bool keep_options(jf_report *report, const jf_report_options *options) {
    report->options =
        (jf_report_options){sizeof *options, .from_s = options->from_s, .to_s = options->to_s};
    return !options->per ||
           (report->options.per = jf_arena_printf(&report->arena, "%s", options->per));
}

/* Growth is always judged by name, so that the findings do not depend on what the rows are by. */
static jf_status add_findings(jf_report *report, jf_error *err) {
    const bool needs_names = jf_findings_need_names(report);
    const bool has_names = report->key == JF_BY_NAME;
    jf_report *again = NULL;
    jf_status status =
        needs_names && !has_names ? jf_report_reopen(report, JF_BY_NAME, &again, err) : JF_OK;
    if (status == JF_OK && again && !jf_fit_growth(again))
        status = jf_fail_memory(err);
    if (status == JF_OK && !jf_gather_findings(report, needs_names && has_names ? report : again))
        status = jf_fail_memory(err);
    jf_report_free(again);
    return status;
}

jf_status jf_report_open_all(const char *const *paths, size_t path_count,
                             const jf_report_options *given, jf_report **opened, jf_error *err) {
    jf_report_options options;
    jf_row_key key;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(parse_key(options.by, &key, err));
    JF_TRY(check_stretch(&options, err));
    jf_report *report = calloc(1, sizeof *report);
    if (!report)
        return jf_fail_memory(err);
    report->key = key;
    report->has_views = options.for_charts && !jf_is_by_mark(key);
    jf_status status = keep_options(report, &options)
                           ? fill(report, paths, path_count, &options, err)
                           : jf_fail_memory(err);
    if (status == JF_OK)
        status = add_findings(report, err);
    if (status == JF_OK)
        *opened = report;
    else
        jf_report_free(report);
    return status;
}

jf_status jf_report_open(const char *path, const jf_report_options *options, jf_report **opened,
                         jf_error *err) {
    return jf_report_open_all(&path, 1, options, opened, err);
}
