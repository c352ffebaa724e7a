/* From the summaries of a job's nodes to that of the job. These give false with no memory. */
#ifndef JF_ANALYSIS_CLUSTER_SUM_H
#define JF_ANALYSIS_CLUSTER_SUM_H

#include "analysis/summary.h"

/* Fills the summary of a run from its sources, one for each stay, of which there is at least one.
 * It frees their views. */
bool jf_sum_nodes(jf_report *job, double seconds);

/* Gives a run's summary its ranks, its nodes and what it lacks, if it had several ranks. */
bool jf_describe_job(const jf_source *run);

/* The sources of a run's nodes; or the run itself, if it had one. */
static inline const jf_source *jf_nodes_of(const jf_source *run, size_t *count) {
    *count = run->summary->sources.count ? run->summary->sources.count : 1;
    return run->summary->sources.count ? run->summary->sources.items : run;
}

#endif
