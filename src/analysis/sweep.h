/* Walking all the tracks of a timeline together. */
#ifndef JF_ANALYSIS_SWEEP_H
#define JF_ANALYSIS_SWEEP_H

#include "analysis/timeline.h"

/* Gives nodes and mixes their idle seconds, and makes the rest of the time that no track covers.
 * Its segments have no activity yet. False with no memory. */
bool jf_sweep_tracks(const jf_run_info *run, jf_timeline *timeline);

#endif
