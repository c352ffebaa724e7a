/* Adding up what jobs counted, by name. */
#ifndef JF_ANALYSIS_COUNTS_H
#define JF_ANALYSIS_COUNTS_H

#include "analysis/summary.h"

/* These fill a report that has no counts yet, in order of first appearance. False with no memory.
 */
bool jf_list_counts(const jf_recording *recording, jf_report *summary);
bool jf_sum_counts_of_sources(jf_report *report);

/* NaN if the report has none of that name. */
double jf_counted_amount(const jf_report *report, const char *name);

#endif
