/* Which call launched a piece of GPU work. */
#ifndef JF_ANALYSIS_GPU_LAUNCHERS_H
#define JF_ANALYSIS_GPU_LAUNCHERS_H

#include "analysis/timeline.h"

/* Gives each piece of the queue the activity that was innermost on its thread at its launch, or
 * JF_NONE if there was none. A thread other than the main one that has no open span is taken to be
 * working for one that has, as PyTorch's autograd thread is. False with no memory. */
bool jf_find_launchers(const jf_recording *recording, const jf_timeline *timeline,
                       const jf_gpu_queue *queue, uint32_t *activities);

#endif
