#ifndef JF_ANALYSIS_POINTS_H
#define JF_ANALYSIS_POINTS_H

#include "analysis/summary.h"

/* Lists the totals of a report's runs and variants. Those with parameters are also its points, in
 * rising order of their values. False with no memory. */
bool jf_list_runs_and_points(jf_report *report);

#endif
