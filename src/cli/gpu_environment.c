#include "cli/gpu_environment.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static const char INJECTION[] = "CUDA_INJECTION64_PATH";

/* The CUDA driver loads the library that this variable names, and calls one function of it. */
static jf_status inject_tracer(jf_error *err) {
    Dl_info library;
    char path[PATH_MAX];
    const void *entry = dlsym(RTLD_DEFAULT, "InitializeInjection");
    if (!entry || !dladdr(entry, &library) || !realpath(library.dli_fname, path))
        return jf_fail(err, JF_UNAVAILABLE, "GPU work is not traced: libjouleflow was not found.");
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
