/* Figures for each unit of work, such as a token. */
#ifndef JF_ANALYSIS_RUNS_PER_UNIT_H
#define JF_ANALYSIS_RUNS_PER_UNIT_H

#include "analysis/summary.h"

/* Fills in the unit, its amount and the figures per unit: of a report whose runs are averaged, and
 * of each run's summary. The text is "NAME" or "NAME=AMOUNT"; with NULL the figures are NaN. */
jf_status jf_divide_by_unit(jf_report *report, const char *per, jf_error *err);

#endif
