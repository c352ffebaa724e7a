/* What a GPU was doing at each instant: the work of the calls that launched it. */
#ifndef JF_ANALYSIS_GPU_TIMELINE_H
#define JF_ANALYSIS_GPU_TIMELINE_H

#include "analysis/timeline.h"

/* Its activities name the nodes of the threads' timeline, and it has none of its own. Where the
 * trace has a gap, the threads' spans stand in for it. False with no memory; free it even then. */
bool jf_gpu_timeline_make(const jf_recording *recording, const jf_timeline *of_threads,
                          const jf_sensor_info *sensor, jf_timeline *timeline);

#endif
