#include "sensor/vendor.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

/* A driver that hangs may not hang the job's forks with it. */
enum { LONGEST_FORK_WAIT_S = 2 };

static pthread_mutex_t in_library = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool locked_for_fork;

static void before_fork(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_FORK_WAIT_S;
    locked_for_fork = pthread_mutex_timedlock(&in_library, &deadline) == 0;
}

static void after_fork_in_parent(void) {
    if (locked_for_fork)
        pthread_mutex_unlock(&in_library);
}

static void after_fork_in_child(void) {
    pthread_mutex_init(&in_library, NULL);
}

static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

const char *jf_vendor_bind(void *library, const jf_symbol *symbols, size_t symbol_count) {
    const char *missing = NULL;
    for (size_t i = 0; i < symbol_count; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
        if (!address && symbols[i].need == JF_REQUIRED)
            missing = symbols[i].name;
    }
    return missing;
}

const char *jf_vendor_load(jf_sensors *sensors, const char *library, const jf_symbol *symbols,
                           size_t symbol_count) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return jf_sensors_text(sensors, "%s", dlerror());
    const char *missing = jf_vendor_bind(handle, symbols, symbol_count);
    dlclose(handle);
    return missing ? jf_sensors_text(sensors, "%s has no %s", library, missing) : NULL;
}

void jf_vendor_run(void (*work)(void *state), void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_mutex_lock(&in_library);
    work(state);
    pthread_mutex_unlock(&in_library);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static bool read_in_library(void *state, int64_t *raw) {
    const jf_probe *probe = state;
    pthread_mutex_lock(&in_library);
    const bool ok = probe->read(probe->state, raw);
    pthread_mutex_unlock(&in_library);
    return ok;
}

void jf_vendor_add(jf_sensors *sensors, jf_probe probe) {
    jf_probe *inner = jf_sensors_alloc(sensors, sizeof *inner);
    if (!inner)
        return;
    *inner = probe;
    probe.read = read_in_library;
    probe.state = inner;
    jf_sensors_add(sensors, probe);
}
