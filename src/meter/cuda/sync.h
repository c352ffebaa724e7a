/* Waiting for the GPUs at each end of a span, for `run --sync`. */
#ifndef JF_METER_CUDA_SYNC_H
#define JF_METER_CUDA_SYNC_H

#include <stdbool.h>

/* Whether JOULEFLOW_SYNC asks for it. */
bool jf_gpu_sync_is_wanted(void);

/* Begins to watch for stream captures. It must come before the first one, as in cuInit. */
void jf_gpu_sync_prepare(void);

/* Waits for the contexts that exist, and tells whether there was one. It never initialises CUDA,
 * makes a context, or breaks a capture. */
bool jf_gpu_sync(void);

#endif
