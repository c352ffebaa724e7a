/* The mean of a figure over runs, and its interval. */
#ifndef JF_ANALYSIS_ENERGY_MEAN_H
#define JF_ANALYSIS_ENERGY_MEAN_H

#include "analysis/statistics.h"
#include "jouleflow/report.h"

/* A zeroed one has seen no runs. */
typedef struct {
    jf_moments joules, net_joules;
    double below_j, above_j; /* Sums of the runs' own margins. */
} jf_energy_mean;

/* Skips a run that has no reading. */
void jf_energy_mean_add(jf_energy_mean *mean, jf_energy energy);

/* Adds a zero for each of these runs in which the row was absent. */
void jf_energy_mean_pad(jf_energy_mean *mean, double runs);

/* Errors are common to all runs in an estimate, and where the fit cannot tell rows apart. */
jf_energy jf_energy_mean_of(const jf_energy_mean *mean, bool errors_are_common);

#endif
