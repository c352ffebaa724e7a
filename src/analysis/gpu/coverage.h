/* How much of a GPU's use its trace accounts for. */
#ifndef JF_ANALYSIS_GPU_COVERAGE_H
#define JF_ANALYSIS_GPU_COVERAGE_H

#include "analysis/timeline.h"

bool jf_queue_is_on(const jf_gpu_queue *queue, const jf_sensor_info *sensor);

bool jf_summed_work_is_on(const jf_summed_work *work, const jf_sensor_info *sensor);
bool jf_stretch_is_traced(const jf_summed_stretch *stretch, const jf_sensor_info *sensor);

/* How long it worked in the summed part of the job, once a view is chosen. */
double jf_summed_gpu_seconds(const jf_recording *recording, const jf_sensor_info *sensor);

/* Whether any traced work ran on it during the job. */
bool jf_gpu_is_traced(const jf_recording *recording, const jf_sensor_info *sensor);

/* The stretches in which the GPU said that it did no work. False with no memory. */
bool jf_find_unused_time(const jf_recorded_series *busy, jf_stretches *unused);

/* The stretches of the job in which it may have done work that the trace lacks: where a process
 * that uses it has a gap, or it said that it was busy with no traced work near. False with no
 * memory; free the items even then. */
bool jf_find_untraced_time(const jf_recording *recording, const jf_sensor_info *sensor,
                           jf_stretches *untraced);

#endif
