#ifndef JF_ANALYSIS_GROWTH_H
#define JF_ANALYSIS_GROWTH_H

#include "analysis/summary.h"

/* Fits how the job and each call grow with the numeric parameters of a sweep, and how each call
 * grows with the size of its arguments. The runs must have been averaged. False with no memory. */
bool jf_fit_growth(jf_report *report);

#endif
