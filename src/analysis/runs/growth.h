#ifndef JF_ANALYSIS_RUNS_GROWTH_H
#define JF_ANALYSIS_RUNS_GROWTH_H

#include "analysis/summary.h"

/* Fits how the job and each call grow with the numeric parameters of a sweep, and how each call
 * grows with the size of its arguments. The runs must have been averaged. False with no memory. */
bool jf_fit_growth(jf_report *report);

/* The name under which a row is fitted to argument sizes. An imported series of sizes has rows such
 * as "fit()_0" and "fit()_1", whose type is "fit()". */
const char *jf_family_of(const jf_row *row);

#endif
