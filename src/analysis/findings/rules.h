/* The kinds of finding. Each has a file of its own, and a line in findings.c. */
#ifndef JF_ANALYSIS_FINDINGS_RULES_H
#define JF_ANALYSIS_FINDINGS_RULES_H

#include "analysis/findings/inspection.h"

/* A smaller share of a run's joules is not worth anyone's time. */
#define JF_LEAST_STAKE_SHARE 0.02

/* These add to the summary, and give false with no memory. */
bool jf_find_idle_gpus(jf_inspection *run, jf_report *summary);
bool jf_find_spinning(jf_inspection *run, jf_report *summary);
bool jf_find_throttling(jf_inspection *run, jf_report *summary);

/* Likewise, for a run whose summary has a job. */
bool jf_find_straggler(jf_report *summary);

/* Likewise, for what shows only across runs. */
bool jf_find_steep_growth(const jf_report *by_name, jf_report *report);

/* Takes a finding whose texts outlive the report. False if one of them is NULL, too. */
bool jf_add_finding(jf_report *report, jf_finding finding);

#endif
