/* What differs when the job is a process that was already running. These do nothing for any other.
 */
#ifndef JF_ANALYSIS_RUNNING_PROCESS_H
#define JF_ANALYSIS_RUNNING_PROCESS_H

#include "analysis/fit/attribution.h"
#include "analysis/summary.h"

/* A server that only polls stays below these. */
#define JF_QUIET_CPUS 0.05
#define JF_QUIET_GPU_SHARE 0.02

/* Where the process was at work before the recording's start, takes away that idle stretch. Each
 * sensor then has its calibration, or else the power of the process's quiet moments, if it had any.
 * False with no memory. */
bool jf_find_true_idle(jf_recording *recording, jf_report *report);

/* The share of the CPU time above idle that other processes had, where the call below applies; or
 * 0. */
double jf_cpu_share_of_others(const jf_recording *recording);

/* With no spans, a fit cannot tell the process from a load that comes and goes with it. So the two
 * share the net joules of a sensor on the CPU's side by their CPU time. */
void jf_share_by_cpu_time(const jf_recording *recording, const jf_series *series,
                          const jf_grouping *grouping, jf_attribution *attribution);

#endif
