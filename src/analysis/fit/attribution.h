/* One sensor's net joules, split among the rows of a report. */
#ifndef JF_ANALYSIS_FIT_ATTRIBUTION_H
#define JF_ANALYSIS_FIT_ATTRIBUTION_H

#include "analysis/fit/fit.h"
#include "analysis/grouping.h"

typedef struct {
    double joules, variance_j2;
} jf_net;

typedef struct {
    jf_net total;
    jf_net *own, *inclusive; /* For each row. The caller provides them, zeroed. */
    jf_found_idle idle;
    bool few_trials; /* The caller sets it to get rougher errors sooner. */
} jf_attribution;

/* The half-width of a 95% interval in standard errors, allowing for how they were found. */
#define JF_ERRORS_IN_95 2.04

/* The fit must still allow negative powers; this forbids them. False with no memory. */
bool jf_attribute(jf_fit *fit, const jf_grouping *grouping, jf_attribution *result);

/* Adds to each variance the square of how far another plausible fit moves the figure, times the
 * weight. False with no memory. */
bool jf_attribution_widen(jf_fit *rival, const jf_grouping *grouping, double weight,
                          jf_attribution *result);

#endif
