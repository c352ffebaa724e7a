/* The table of a report's rows, which several formats share. */
#ifndef JF_REPORT_SECTIONS_ROWS_H
#define JF_REPORT_SECTIONS_ROWS_H

#include "analysis/summary.h"
#include "report/columns.h"

#define JF_UNRESOLVED_LEGEND                                                                       \
    "? Unresolved: the best figure, but the interval is too wide to rely on it."

/* Whether the table shows a row with the mark of an unresolved one. */
bool jf_marks_a_row(const jf_report *report, const jf_format_options *options);

/* False with no memory. */
bool jf_write_rows(const jf_report *report, const jf_format_options *options,
                   jf_columns_writer *write, FILE *out, bool *any_unresolved);

#endif
