/* Drawing findings from a report's runs. Those that return a bool give false with no memory. */
#ifndef JF_ANALYSIS_FINDINGS_FINDINGS_H
#define JF_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/summary.h"

/* Adds those of one run to its summary. The recording must still have all its spans. The stretch
 * is as in jf_report_options. */
bool jf_inspect_run(const jf_recording *recording, double from_s, double to_s, jf_report *summary);

/* Whether the runs' inputs differ, so that jf_gather_findings needs their rows by name. */
bool jf_findings_need_names(const jf_report *report);

/* Merges the findings of the runs, and adds those across runs. by_name is a report of the same runs
 * with rows by name, which may be this one; or NULL if none is needed. */
bool jf_gather_findings(jf_report *report, const jf_report *by_name);

#endif
