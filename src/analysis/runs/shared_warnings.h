#ifndef JF_ANALYSIS_RUNS_SHARED_WARNINGS_H
#define JF_ANALYSIS_RUNS_SHARED_WARNINGS_H

#include "analysis/summary.h"

/* Gives a report the warnings of its runs, each once. False with no memory. */
bool jf_gather_warnings(jf_report *report, jf_arena *scratch);

#endif
