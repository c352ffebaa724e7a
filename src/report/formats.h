/* The output formats. Those that return a bool give false with no memory. */
#ifndef JF_REPORT_FORMATS_H
#define JF_REPORT_FORMATS_H

#include <stdio.h>

#include "analysis/summary.h"
#include "report/text_stream.h"

bool jf_write_table(const jf_report *report, const jf_format_options *options, FILE *out);
bool jf_write_json(const jf_report *report, const jf_format_options *options, FILE *out);
bool jf_write_method(const jf_report *report, const jf_format_options *options, FILE *out);
jf_status jf_write_latex(const jf_report *report, const jf_format_options *options, FILE *out,
                         jf_error *err);
jf_status jf_write_markdown(const jf_report *report, const jf_format_options *options, FILE *out,
                            jf_error *err);
jf_status jf_write_rows_csv(const jf_report *report, const jf_format_options *options, FILE *out,
                            jf_error *err);
jf_status jf_write_runs_csv(const jf_report *report, const jf_format_options *options, FILE *out,
                            jf_error *err);
jf_status jf_write_html(const jf_report *report, const jf_format_options *options, FILE *out,
                        jf_error *err);
jf_status jf_write_fecom(const jf_report *report, const jf_format_options *options, FILE *out,
                         jf_error *err);
jf_status jf_write_charts(const jf_report *report, const jf_format_options *options, FILE *out,
                          jf_error *err);
jf_status jf_write_trace(const jf_report *report, const jf_format_options *options, FILE *out,
                         jf_error *err);

/* Refuses a run that the report does not have. */
jf_status jf_check_run(const jf_report *report, const jf_format_options *options, jf_error *err);

/* A table in a paper or a pull request is short unless told otherwise. */
static inline jf_format_options jf_options_for_document(const jf_format_options *given) {
    enum { DEFAULT_ROWS = 15 };
    return (jf_format_options){.most_rows = given->most_rows ? given->most_rows : DEFAULT_ROWS};
}

#endif
