/* One recording of a whole node, made from those of its ranks. */
#ifndef JF_ANALYSIS_CLUSTER_NODE_H
#define JF_ANALYSIS_CLUSTER_NODE_H

#include "analysis/cluster/job_layout.h"

/* It lists its ranks if it has several, or is asked to. Free the recording even if this fails. */
jf_status jf_stay_load(const jf_stay *stay, bool lists_ranks, jf_recording *recording,
                       jf_error *err);

/* Gives a node's recording the series of its pieces, which come by their starts: each sensor once,
 * and the sum of their CPU time. It may rename the pieces' GPUs. False with no memory. */
bool jf_join_series(jf_recording *pieces, size_t count, jf_recording *node);

/* No real process has this id. It stands for a rank where none of its processes is known. */
static inline int64_t jf_stand_in_process(int64_t rank) {
    return -1 - rank;
}

#endif
