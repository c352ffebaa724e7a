/* Attribution with no fit: a call's joules are the integral between its start and its end. */
#ifndef JF_ANALYSIS_FIT_DIRECT_H
#define JF_ANALYSIS_FIT_DIRECT_H

#include "analysis/fit/attribution.h"

/* Time with no reading has no joules, so a row's share of idle power is for less than all of its
 * time. */
typedef struct {
    double seconds, unread_seconds;
    double *own_seconds, *inclusive_seconds; /* For each row. The caller provides them. */
    bool has_energy;                         /* If not, nothing else is filled in. */
    bool has_baseline;                       /* If not, it is a guess with a wide interval. */
} jf_coverage;

/* Calls that run at once on several threads share the joules equally. False with no memory. */
bool jf_attribute_directly(const jf_recording *recording, const jf_recorded_series *series,
                           const jf_grouping *grouping, jf_attribution *result,
                           jf_coverage *coverage);

#endif
