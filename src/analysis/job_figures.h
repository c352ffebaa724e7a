/* The part of a run's summary that tells of the job itself. */
#ifndef JF_ANALYSIS_JOB_FIGURES_H
#define JF_ANALYSIS_JOB_FIGURES_H

#include "analysis/summary.h"

/* Whether a row is the job's, rather than a wait of the experiment or other processes' work. */
bool jf_row_is_job(const jf_row *row);

/* The total of a run without the rows that are not. It has no interval. */
jf_energy jf_job_energy(const jf_report *run);

/* How many inferences a run of a model made; 0 for another job. */
double jf_inferences_of(const jf_report *run);

/* Whether each of the report's runs made some. */
bool jf_runs_are_of_models(const jf_report *report);

#endif
