#ifndef JF_ANALYSIS_POINTS_H
#define JF_ANALYSIS_POINTS_H

#include "analysis/summary.h"

/* Lists the totals of each of a report's runs, and of each point of its sweep, in rising order of
 * their parameters. False with no memory. */
bool jf_list_runs_and_points(jf_report *report);

#endif
