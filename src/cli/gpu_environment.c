#include "cli/gpu_environment.h"

#include <stdlib.h>

#include "base/error.h"

jf_status gpu_environment_set(const run_options *options, jf_error *err) {
    return !options->sync || setenv("JOULEFLOW_SYNC", "1", 1) == 0 ? JF_OK : jf_fail_memory(err);
}
