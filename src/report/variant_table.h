#ifndef JF_REPORT_VARIANT_TABLE_H
#define JF_REPORT_VARIANT_TABLE_H

#include <stdio.h>

#include "analysis/summary.h"

/* A line for each variant, and the notes in which the runs differ. Runs with no label, parameter or
 * metric get no lines. */
bool jf_write_variant_table(const jf_report *report, const jf_format_options *options, FILE *out);

#endif
