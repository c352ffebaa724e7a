/* The part of the table that shows the histories of a session and its operators. */
#ifndef JF_REPORT_SECTIONS_MONITOR_TABLE_H
#define JF_REPORT_SECTIONS_MONITOR_TABLE_H

#include <stdio.h>

#include "analysis/summary.h"

/* Sets any_unresolved if it marks a figure so. False with no memory. */
bool jf_write_monitor_table(const jf_report *report, const jf_format_options *options, FILE *out,
                            bool *any_unresolved);

#endif
