/* The mean of a figure over runs, and its interval. */
#ifndef JF_ANALYSIS_RUNS_ENERGY_MEAN_H
#define JF_ANALYSIS_RUNS_ENERGY_MEAN_H

#include "analysis/statistics.h"
#include "jouleflow/report.h"

/* A zeroed one has seen no runs. */
typedef struct {
    jf_moments joules, net_joules;
    double below_j, above_j; /* Sums of the runs' own margins. */
    bool can_be_negative;    /* Some run's interval reaches below zero. */
} jf_energy_mean;

/* Skips a run that has no reading. */
void jf_energy_mean_add(jf_energy_mean *mean, jf_energy energy);

/* Adds a zero for each run in which the row was absent, up to the runs that have readings. A row
 * that was never read stays unknown. */
void jf_energy_mean_pad(jf_energy_mean *mean, double absent_runs, double read_runs);

/* Errors are common to all runs in an estimate, and where the fit cannot tell rows apart. */
jf_energy jf_energy_mean_of(const jf_energy_mean *mean, bool errors_are_common);

#endif
