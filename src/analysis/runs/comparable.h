/* Whether the runs of two reports can be set against each other. */
#ifndef JF_ANALYSIS_RUNS_COMPARABLE_H
#define JF_ANALYSIS_RUNS_COMPARABLE_H

#include "analysis/summary.h"
#include "base/line.h"

/* Fails unless every run is complete, and its total covers the same things in the same way. */
jf_status jf_check_comparable(const jf_report *base, const jf_report *changed, jf_error *err);

/* Adds a sentence to the line if the runs did not all have the same hardware. Imported runs do not
 * say what they had, and are judged by their sensors alone. */
void jf_describe_other_hardware(const jf_report *base, const jf_report *changed,
                                bool across_machines, jf_line line);

/* Whether the sides took turns, so that each run has a partner of the same index. */
bool jf_runs_are_paired(const jf_report *base, const jf_report *changed);

/* Whether all of a run's total is an estimate from CPU time. */
bool jf_rests_on_cpu_time(const jf_report *run);

#endif
