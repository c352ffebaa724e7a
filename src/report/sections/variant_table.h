#ifndef JF_REPORT_SECTIONS_VARIANT_TABLE_H
#define JF_REPORT_SECTIONS_VARIANT_TABLE_H

#include <stdio.h>

#include "analysis/summary.h"
#include "report/columns.h"

/* A line for each variant, and the notes in which the runs differ. Runs with no label, parameter or
 * metric get no lines. */
bool jf_write_variant_table(const jf_report *report, const jf_format_options *options, FILE *out);

/* Its parts, for the other formats. The notes start with the legend. */
bool jf_write_variants(const jf_report *report, const jf_format_options *options,
                       jf_columns_writer *write, FILE *out);
void jf_write_variant_legend(const jf_report *report, FILE *out);
void jf_write_variant_notes(const jf_report *report, FILE *out);

#endif
