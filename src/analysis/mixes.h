/* Summed intervals in a timeline. Nothing is known of the order within one, so each of its
 * activities is taken to run throughout, thinly. */
#ifndef JF_ANALYSIS_MIXES_H
#define JF_ANALYSIS_MIXES_H

#include <math.h>

#include "analysis/timeline.h"

/* Gives the timeline a mix with no nodes or parts for each interval in the job. Of several views,
 * it takes the first. False with no memory. */
bool jf_mixed_tracks_make(const jf_recording *recording, jf_timeline *timeline);

/* The mix must have room. The time is that of the whole interval, and the segment is its part in
 * the job. */
void jf_mix_add(jf_timeline *timeline, jf_mix *mix, jf_segment within, uint32_t activity,
                int64_t busy_ns);

/* After the sweep: adds the mixes' calls and seconds to the nodes, and finds their overlaps. */
void jf_mixes_add_to_nodes(jf_timeline *timeline);

/* As in jf_cell, for work that would have taken the first time had it never overlapped. */
static inline float jf_overlap_of(double alone, double in_all) {
    const double overlap = in_all > 0 ? 1 - alone / in_all : 0;
    return overlap < 1e-3 ? 0 : (float)fmin(overlap, 0.999);
}

#endif
