/* The values that a job recorded, gathered by subject and quantity. */
#ifndef JF_ANALYSIS_HISTORIES_H
#define JF_ANALYSIS_HISTORIES_H

#include "analysis/summary.h"

/* For the summary of one run. False with no memory. */
bool jf_list_histories(const jf_recording *recording, jf_report *summary);

/* Lists those of each source in turn. False with no memory. */
bool jf_gather_histories(jf_report *report);

#endif
