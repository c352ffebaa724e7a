/* What the job's CUDA programs need to find in their environment. */
#ifndef JF_CLI_GPU_ENVIRONMENT_H
#define JF_CLI_GPU_ENVIRONMENT_H

#include "cli/run_options.h"

/* Called once, before the first run. A failure becomes a warning in the report. */
jf_status gpu_environment_set(const run_options *options, jf_error *err);

#endif
