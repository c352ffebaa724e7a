/* The idle power of a sensor, from its readings while nothing runs. */
#ifndef JF_ANALYSIS_FIT_BASELINE_H
#define JF_ANALYSIS_FIT_BASELINE_H

#include "analysis/fit/design.h"

typedef struct {
    /* If not, there was too little quiet time. The watts are then a first guess, which the fit
     * improves on. */
    bool measured;
    double watts, error_watts; /* One standard error. */
    double noise_j2_per_s;     /* How fast the variance of a counter grows. */
} jf_baseline;

/* False with no memory. */
bool jf_baseline_find(const jf_design *design, jf_baseline *baseline);

#endif
