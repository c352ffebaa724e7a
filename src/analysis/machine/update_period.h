/* How often a sensor refreshes its value, from samples that were taken faster than that. */
#ifndef JF_ANALYSIS_MACHINE_UPDATE_PERIOD_H
#define JF_ANALYSIS_MACHINE_UPDATE_PERIOD_H

#include "record/recording.h"

/* At most one of them is not zero. */
typedef struct {
    double seconds;   /* The value changed at regular times, with repeats in between. */
    double at_most_s; /* It changed at nearly every read, and the reads were this far apart. */
} jf_update_period;

/* False with no memory. */
bool jf_update_period_find(const jf_recorded_series *series, jf_update_period *period);

#endif
