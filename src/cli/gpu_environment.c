#include "cli/gpu_environment.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static const char INJECTION[] = "CUDA_INJECTION64_PATH", FILE_NAME[] = "libjouleflow_injection.so";

/* The CUDA driver loads the library that this variable names, and calls one function of it. */
static jf_status inject_tracer(jf_error *err) {
    Dl_info library;
    char beside[PATH_MAX + sizeof FILE_NAME], path[PATH_MAX];
    /* The version's text lies in libjouleflow. */
    if (!dladdr(jf_version(), &library) || !realpath(library.dli_fname, path) ||
        snprintf(beside, sizeof beside, "%s/%s", dirname(path), FILE_NAME) < 0 ||
        !realpath(beside, path))
        return jf_fail(err, JF_UNAVAILABLE, "GPU work is not traced: %s was not found.", FILE_NAME);
    /* Some clusters set it to "none", for no library. */
    const char *other = getenv(INJECTION);
    if (other && *other && strcmp(other, "none") != 0 && strcmp(other, path) != 0)
        return jf_fail(err, JF_UNAVAILABLE,
                       "GPU work is not traced: %s already names another profiler.", INJECTION);
    return setenv(INJECTION, path, 1) == 0 ? JF_OK : jf_fail_memory(err);
}

jf_status gpu_environment_set(const run_options *options, jf_error *err) {
    if (options->sync && setenv("JOULEFLOW_SYNC", "1", 1) != 0)
        return jf_fail_memory(err);
    /* Waiting for whole contexts needs the library to be there from the start, trace or no trace.
     */
    const char *traces = getenv("JOULEFLOW_GPU_TRACE");
    return traces && strcmp(traces, "0") == 0 && !options->sync ? JF_OK : inject_tracer(err);
}
