/* The parts of a comparison, which several formats share. */
#ifndef JF_REPORT_SECTIONS_COMPARISON_H
#define JF_REPORT_SECTIONS_COMPARISON_H

#include "analysis/runs/comparison.h"
#include "report/columns.h"
#include "report/json_values.h"

/* "pass", "regression" or "inconclusive". */
const char *jf_comparison_result(const jf_comparison *c);

/* What was compared. The line is not ended. */
void jf_write_comparison_heading(const jf_comparison *c, FILE *out);

/* False with no memory. */
bool jf_write_differences(const jf_comparison *c, const jf_format_options *options,
                          jf_columns_writer *write, FILE *out);

void jf_write_rows_left_out(const jf_comparison *c, const jf_format_options *options, FILE *out);
void jf_write_conclusion(const jf_comparison *c, FILE *out);

/* NULL with no memory. */
json_t *jf_comparison_json(const jf_comparison *c);

#endif
