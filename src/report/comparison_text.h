/* The parts of a comparison's table, which several formats share. */
#ifndef JF_REPORT_COMPARISON_TEXT_H
#define JF_REPORT_COMPARISON_TEXT_H

#include "analysis/comparison.h"
#include "report/columns.h"

/* "pass", "regression" or "inconclusive". */
const char *jf_comparison_result(const jf_comparison *c);

/* What was compared. The line is not ended. */
void jf_write_comparison_heading(const jf_comparison *c, FILE *out);

/* False with no memory. */
bool jf_write_differences(const jf_comparison *c, const jf_format_options *options,
                          jf_columns_writer *write, FILE *out);

void jf_write_rows_left_out(const jf_comparison *c, const jf_format_options *options, FILE *out);
void jf_write_conclusion(const jf_comparison *c, FILE *out);

jf_status jf_write_comparison_markdown(const jf_comparison *comparison,
                                       const jf_format_options *options, FILE *out, jf_error *err);
jf_status jf_write_comparison_latex(const jf_comparison *comparison,
                                    const jf_format_options *options, FILE *out, jf_error *err);

#endif
