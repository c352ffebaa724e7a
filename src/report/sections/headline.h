/* The lines above a table: the total, its parts, the sensors and the units of work. */
#ifndef JF_REPORT_SECTIONS_HEADLINE_H
#define JF_REPORT_SECTIONS_HEADLINE_H

#include "analysis/summary.h"
#include "report/numbers.h"
#include "report/terminal.h"

void jf_write_headline(const jf_report *report, bool colour, FILE *out);

jf_short_text jf_total_text(const jf_totals *totals);

/* "measured", "estimated" or "partly estimated"; NULL if there is no reading. */
const char *jf_quality_of(const jf_totals *totals);

/* To the digits that the interval of the net joules supports. */
jf_short_text jf_joules_text(const jf_energy *energy);
jf_short_text jf_net_joules_text(const jf_energy *energy);

/* "per token" for tokens; "per unit" for a name that is long, or no plain plural. */
jf_short_text jf_per_unit_title(const char *unit);

#endif
