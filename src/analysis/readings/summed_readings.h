/* The readings of a sensor in the time of which only sums were kept. */
#ifndef JF_ANALYSIS_SUMMED_READINGS_H
#define JF_ANALYSIS_SUMMED_READINGS_H

#include "analysis/readings/readings.h"

/* Puts the series' sums in the place of what its samples gave for their time. False with no memory.
 */
bool jf_splice_in_sums(const jf_recorded_series *series, jf_readings *readings);

#endif
