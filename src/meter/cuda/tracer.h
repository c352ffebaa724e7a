/* Traces this process's CUDA work with CUPTI, from a thread of its own. */
#ifndef JF_METER_CUDA_TRACER_H
#define JF_METER_CUDA_TRACER_H

#include <stdbool.h>
#include <stdint.h>

#include "jouleflow/status.h"

/* For src/injection, which the driver calls from cuInit. The trace then lasts as long as the
 * process. */
JF_API void jf_tracer_inject(void);

/* For a meter in the measured process: traces from when CUDA is initialised until jf_tracer_stop.
 * False if there is a trace already, or none can be made. */
bool jf_tracer_start(void);
void jf_tracer_stop(void);

/* Waits, for two seconds at most, until the work that was launched before now has been sent. */
void jf_tracer_catch_up(void);

#endif
