/* Power over time, for a process that was already running, which has no calls to show. */
#ifndef JF_ANALYSIS_POWER_TIMELINE_H
#define JF_ANALYSIS_POWER_TIMELINE_H

#include "analysis/summary.h"

/* Adds the steps to the summary of a run, over the sensors in its total. Their times count from the
 * origin. False with no memory. */
bool jf_list_power_steps(const jf_recording *recording, int64_t origin_ns, jf_report *summary);

/* Lists the steps of each run in turn. False with no memory. */
bool jf_gather_power_steps(jf_report *report);

#endif
