/* A report or a comparison for people at a terminal. */
#include "report/formats.h"
#include "report/sections/cluster.h"
#include "report/sections/comparison.h"
#include "report/sections/findings.h"
#include "report/sections/footprint.h"
#include "report/sections/headline.h"
#include "report/sections/monitor_table.h"
#include "report/sections/power_steps.h"
#include "report/sections/rows.h"
#include "report/sections/study_tables.h"

static void point_to_phases(const jf_report *report, FILE *out) {
    if (jf_is_by_mark(report->key) || !(report->has_phases || report->has_epochs))
        return;
    fprintf(out, "\nThis job can also be split with `report --by %s`%s.\n",
            report->has_phases ? "phase" : "epoch",
            report->has_phases && report->has_epochs ? " or `--by epoch`" : "");
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    bool any_unresolved = false;
    jf_write_headline(report, options->colour, out);
    fputc('\n', out);
    if (!jf_write_rows(report, options, jf_columns_write, out, &any_unresolved) ||
        !jf_write_job_tables(report, options, jf_columns_write, out, &any_unresolved) ||
        !jf_write_monitor_table(report, options, out, &any_unresolved))
        return jf_fail_memory(err);
    if (any_unresolved)
        fputs("\n" JF_UNRESOLVED_LEGEND "\n", out);
    if (!jf_write_power_table(report, options, out))
        return jf_fail_memory(err);
    point_to_phases(report, out);
    if (!jf_write_study_tables(report, options, out))
        return jf_fail_memory(err);
    jf_write_footprint(report, out);
    jf_write_findings(report, out);
    if (report->warnings.count > 0)
        fputc('\n', out);
    jf_write_warnings(out, report->warnings.items, report->warnings.count);
    return JF_OK;
}

static jf_status write_comparison(const jf_comparison *comparison, const jf_format_options *options,
                                  FILE *out, jf_error *err) {
    jf_write_comparison_heading(comparison, out);
    fputs("\n\n", out);
    if (!jf_write_differences(comparison, options, jf_columns_write, out))
        return jf_fail_memory(err);
    jf_write_rows_left_out(comparison, options, out);
    jf_write_conclusion(comparison, out);
    jf_write_warnings(out, comparison->warnings.items, comparison->warnings.count);
    return JF_OK;
}

const jf_format jf_format_table = {
    .info = {"table", "for a terminal; the default", .suffixes = ".txt"},
    .write = write_report,
    .write_comparison = write_comparison,
    .wraps = true,
};
