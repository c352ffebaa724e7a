/* The results that a job records of itself, such as its accuracy. */
#ifndef JF_ANALYSIS_METRICS_H
#define JF_ANALYSIS_METRICS_H

#include "analysis/summary.h"

/* Gives a run's summary the last value of each metric. False with no memory. */
bool jf_list_metrics(const jf_recording *recording, jf_report *summary);

/* The means over some runs, in order of first appearance, in the arena. False with no memory. */
bool jf_average_metrics(const jf_source *runs, size_t run_count, jf_arena *arena,
                        jf_metric_mean **means, size_t *count);

/* NULL if there is none of that name. Runs record their metrics in much the same order, so the
 * search goes back from the index that it has in another list. */
const jf_metric_mean *jf_find_metric(const jf_metric_mean *metrics, size_t count, const char *name,
                                     size_t likely_index);

#endif
