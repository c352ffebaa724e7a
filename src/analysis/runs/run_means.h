/* The totals of one run, or the means of several that are alike. */
#ifndef JF_ANALYSIS_RUNS_RUN_MEANS_H
#define JF_ANALYSIS_RUNS_RUN_MEANS_H

#include "analysis/summary.h"

/* Takes some of a report's runs, and leaves the change and the ranks unknown. What the result
 * points to lasts as long as the report. False with no memory. */
bool jf_mean_of_runs(jf_report *report, const jf_source *runs, size_t count, const char *unit,
                     jf_run_totals *mean);

/* The report's unit of work; else "inferences" if every run is of a model, since those run for a
 * set time; else empty. */
const char *jf_unit_of_runs(const jf_report *report);

/* Equal for runs whose totals cover the same kinds of sensor in the same way. */
unsigned jf_coverage_bits(const jf_report *run);

#endif
