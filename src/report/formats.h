/* The output formats. Each returns false with no memory. */
#ifndef JF_REPORT_FORMATS_H
#define JF_REPORT_FORMATS_H

#include <stdio.h>

#include "analysis/summary.h"

bool jf_write_table(const jf_report *report, const jf_format_options *options, FILE *out);
bool jf_write_json(const jf_report *report, const jf_format_options *options, FILE *out);

#endif
