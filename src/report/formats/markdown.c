/* A report or a comparison in Markdown, for a pull request. */
#include "report/formats.h"
#include "report/markdown_text.h"
#include "report/sections/cluster.h"
#include "report/sections/comparison.h"
#include "report/sections/findings.h"
#include "report/sections/footprint.h"
#include "report/sections/headline.h"
#include "report/sections/rows.h"
#include "report/sections/variant_table.h"

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    const jf_format_options brief = jf_options_for_document(options);
    jf_text_stream plain;
    JF_TRY(jf_text_stream_open(&plain, err));
    const char *quality = jf_quality_of(&report->totals);
    fprintf(out, "### Energy: %s%s\n", quality ? quality : "no reading",
            report->totals.partial ? ", partial" : "");
    jf_write_headline(report, false, plain.out);
    jf_markdown_paragraphs(jf_text_stream_take(&plain), out);

    bool ok = jf_write_variants(report, &brief, jf_markdown_table, out), any_unresolved = false;
    jf_write_variant_notes(report, plain.out);
    jf_markdown_paragraphs(jf_text_stream_take(&plain), out);
    ok &= jf_write_rows(report, &brief, jf_markdown_table, out, &any_unresolved);
    ok &= jf_write_job_tables(report, &brief, jf_markdown_table, out, &any_unresolved);
    if (any_unresolved)
        fputs("\n" JF_UNRESOLVED_LEGEND "\n", out);

    jf_write_findings(report, plain.out);
    jf_write_footprint(report, plain.out);
    jf_write_warnings(plain.out, report->warnings.items, report->warnings.count);
    jf_markdown_paragraphs(jf_text_stream_take(&plain), out);
    return jf_text_stream_discard(&plain, ok, err);
}

static jf_status write_comparison(const jf_comparison *comparison, const jf_format_options *options,
                                  FILE *out, jf_error *err) {
    const jf_format_options brief = jf_options_for_document(options);
    jf_text_stream plain;
    JF_TRY(jf_text_stream_open(&plain, err));
    fprintf(out, "### Energy: %s\n", jf_comparison_result(comparison));
    jf_write_conclusion(comparison, plain.out);
    jf_write_comparison_heading(comparison, plain.out);
    jf_markdown_paragraphs(jf_text_stream_take(&plain), out);
    const bool ok = jf_write_differences(comparison, &brief, jf_markdown_table, out);
    jf_write_rows_left_out(comparison, &brief, plain.out);
    jf_write_warnings(plain.out, comparison->warnings.items, comparison->warnings.count);
    jf_markdown_paragraphs(jf_text_stream_take(&plain), out);
    return jf_text_stream_discard(&plain, ok, err);
}

const jf_format jf_format_markdown = {
    .info = {"markdown", "a table for a pull request", .suffixes = ".md"},
    .write = write_report,
    .write_comparison = write_comparison,
};
