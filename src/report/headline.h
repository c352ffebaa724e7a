/* The lines above a table: the total, its parts, the sensors and the units of work. */
#ifndef JF_REPORT_HEADLINE_H
#define JF_REPORT_HEADLINE_H

#include "analysis/summary.h"
#include "report/terminal.h"

void jf_write_headline(const jf_report *report, FILE *out);

/* "per token" for tokens; "per unit" for a name that is long, or no plain plural. */
jf_short_text jf_per_unit_title(const char *unit);

#endif
