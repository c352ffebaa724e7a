/* What the total holds of each kind of hardware. */
#ifndef JF_ANALYSIS_RUNS_PARTS_H
#define JF_ANALYSIS_RUNS_PARTS_H

#include "analysis/summary.h"

/* Fills in the parts of a report's totals from its runs, so that they add up to its joules. */
void jf_find_parts(jf_report *report);

#endif
