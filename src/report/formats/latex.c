/* A report or a comparison as LaTeX tables, for a paper. */
#include <math.h>

#include "base/size.h"
#include "report/characters.h"
#include "report/formats.h"
#include "report/latex_text.h"
#include "report/sections/comparison.h"
#include "report/sections/headline.h"
#include "report/sections/rows.h"
#include "report/sections/variant_table.h"

/* A float cannot break across pages, and TeX cannot hold a much taller one. */
enum { MOST_ROWS = 60, LONGEST_PROGRAM = 80 };

static jf_format_options options_for_float(const jf_format_options *options) {
    jf_format_options brief = jf_options_for_document(options);
    brief.most_rows = JF_MIN(brief.most_rows, MOST_ROWS);
    return brief;
}

/* The caption is what was written to the stream. */
static void begin_table(jf_text_stream *caption, FILE *out) {
    jf_latex_begin_float(out);
    fputs("\\caption{", out);
    jf_latex_words(jf_text_stream_take(caption), out);
    fputs("}\n\\smallskip\n", out);
}

static void write_subject(const jf_totals *totals, FILE *out) {
    fputs("Energy", out);
    if (*totals->program)
        fprintf(out, " of %s", jf_last_characters(totals->program, LONGEST_PROGRAM));
    if (totals->is_stretch)
        fprintf(out, " from %g s to %g s", totals->from_s, totals->to_s);
    const char *quality = jf_quality_of(totals);
    fprintf(out, ", %s", quality ? quality : "with no reading");
}

static void write_caption_of_rows(const jf_report *report, const jf_format_options *options,
                                  FILE *out) {
    const jf_totals *totals = &report->totals;
    write_subject(totals, out);
    if (!isnan(totals->energy.joules))
        fprintf(out, ": %s in %s", jf_total_text(totals).text,
                jf_with_unit(totals->seconds, "s").text);
    if (totals->runs > 1)
        fprintf(out, ", the mean of %d runs", totals->runs);
    if (report->variants.count > 1)
        fprintf(out, " of %zu variants", report->variants.count);
    fputs(". A row leaves out the calls nested in it. Net is the part above idle power, and the "
          "interval is of that part.",
          out);
    if (jf_marks_a_row(report, options))
        fputs(" A question mark means unresolved: the interval is too wide to rely on the row.",
              out);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    const jf_format_options brief = options_for_float(options);
    jf_text_stream caption;
    JF_TRY(jf_text_stream_open(&caption, err));
    write_caption_of_rows(report, &brief, caption.out);
    begin_table(&caption, out);
    bool any_unresolved = false;
    bool ok = jf_write_rows(report, &brief, jf_latex_tabular, out, &any_unresolved);
    fputs("\\end{table}\n", out);
    if (report->variants.count > 1) {
        write_subject(&report->totals, caption.out);
        fputs(", by variant: means per run, and the change from the first.\n", caption.out);
        jf_write_variant_legend(report, caption.out);
        begin_table(&caption, out);
        ok &= jf_write_variants(report, &brief, jf_latex_tabular, out);
        fputs("\\end{table}\n", out);
    }
    return jf_text_stream_discard(&caption, ok, err);
}

static jf_status write_comparison(const jf_comparison *comparison, const jf_format_options *options,
                                  FILE *out, jf_error *err) {
    const jf_format_options brief = options_for_float(options);
    jf_text_stream caption;
    JF_TRY(jf_text_stream_open(&caption, err));
    jf_write_comparison_heading(comparison, caption.out);
    fputc('.', caption.out);
    jf_write_conclusion(comparison, caption.out);
    jf_write_rows_left_out(comparison, &brief, caption.out);
    begin_table(&caption, out);
    const bool ok = jf_write_differences(comparison, &brief, jf_latex_tabular, out);
    fputs("\\end{table}\n", out);
    return jf_text_stream_discard(&caption, ok, err);
}

const jf_format jf_format_latex = {
    .info = {"latex", "a table for a paper", .suffixes = ".tex", .omits_warnings = true},
    .write = write_report,
    .write_comparison = write_comparison,
};
