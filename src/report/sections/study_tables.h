#ifndef JF_REPORT_SECTIONS_STUDY_TABLES_H
#define JF_REPORT_SECTIONS_STUDY_TABLES_H

#include <stdio.h>

#include "analysis/summary.h"

/* The tables of a sweep's points, of growth and of isolated calls, where the report has any. With
 * most_rows above 0, growth is shown for the largest calls only. */
bool jf_write_study_tables(const jf_report *report, const jf_format_options *options, FILE *out);

#endif
