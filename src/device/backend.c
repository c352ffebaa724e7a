/* Finds and opens a device's plug-in. */
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/plugin_path.h"
#include "device/card.h"

static const char VARIABLE[] = "JOULEFLOW_CUDA_PLUGIN", FILE_NAME[] = "libjouleflow_cuda.so";

static jf_status find_plugin(char path[PATH_MAX], jf_error *err) {
    const char *named = jf_plugin_path(VARIABLE, FILE_NAME, path);
    if (named && access(path, F_OK) != 0)
        return jf_fail(err, JF_UNAVAILABLE, "%s names %s, which is missing", VARIABLE, named);
    if (access(path, F_OK) != 0)
        return jf_fail(err, JF_UNAVAILABLE,
                       "the CUDA plug-in is missing (%s); with the CUDA toolkit and cuDNN 9 "
                       "installed, build it by `pip install . -Ccmake.define.JF_CUDA=ON`",
                       path);
    return JF_OK;
}

/* A plug-in is never unloaded, since CUDA's runtime leaves threads and exit handlers behind. */
static jf_status load_plugin(const jf_plugin **plugin, jf_error *err) {
    char path[PATH_MAX];
    JF_TRY(find_plugin(path, err));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return jf_fail(err, JF_UNAVAILABLE,
                       "the CUDA plug-in cannot be loaded (%s); it needs cuBLASLt and cuDNN 9, so "
                       "install them or add their folder to LD_LIBRARY_PATH",
                       dlerror());
    const jf_plugin *(*table)(void);
    *(void **)&table = dlsym(library, "jf_plugin_table");
    dlclose(library);
    *plugin = table ? table() : NULL;
    if (!*plugin || (*plugin)->version != JF_PLUGIN_VERSION)
        return jf_fail(err, JF_UNAVAILABLE,
                       "%s is not a plug-in for this release of Jouleflow; build the two together",
                       path);
    return JF_OK;
}

jf_status jf_backend_open(jf_device device, jf_backend **backend, jf_error *err) {
    *backend = NULL;
    const jf_plugin *plugin;
    JF_TRY(load_plugin(&plugin, err));
    jf_backend *opened = malloc(sizeof *opened);
    if (!opened)
        return jf_fail_memory(err);
    *opened =
        (jf_backend){device, plugin, .process_id = getpid(), .turn = PTHREAD_MUTEX_INITIALIZER};
    const jf_status status = plugin->open(&opened->card, &opened->facts, err);
    if (status == JF_OK)
        *backend = opened;
    else
        jf_backend_free(opened);
    return status;
}

void jf_backend_free(jf_backend *backend) {
    if (!backend)
        return;
    if (backend->card && jf_backend_begin_turn(backend, NULL) == JF_OK) {
        jf_backend_release_weights(backend);
        backend->plugin->close(backend->card);
        jf_backend_end_turn(backend);
    }
    free(backend);
}

jf_status jf_backend_begin_turn(jf_backend *backend, jf_error *err) {
    if (getpid() != backend->process_id)
        return jf_fail(err, JF_UNAVAILABLE,
                       "a session on the GPU cannot be used after a fork; start the process by "
                       "\"spawn\", and open the session there");
    pthread_mutex_lock(&backend->turn);
    return JF_OK;
}

void jf_backend_end_turn(jf_backend *backend) {
    pthread_mutex_unlock(&backend->turn);
}

const char *jf_backend_name(const jf_backend *backend) {
    return backend->facts.name;
}

jf_precision jf_backend_precision(const jf_backend *backend, jf_precision wanted) {
    if (wanted == JF_PRECISION_INT8)
        wanted = JF_PRECISION_FP16;
    const bool has = (unsigned)wanted < JF_DEVICE_PRECISIONS && backend->facts.has[wanted];
    return has ? wanted : JF_PRECISION_FP32;
}

double jf_backend_peak(jf_backend *backend, jf_precision precision) {
    const double peak =
        backend->facts.peak_operations_per_s[jf_backend_precision(backend, precision)];
    return peak > 0 ? peak : NAN;
}
