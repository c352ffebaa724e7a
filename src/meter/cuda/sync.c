/* To wait for a context while any of its streams is being captured into a graph ruins the capture,
 * and the driver cannot be asked whether one is. CUPTI can tell us. Without it we wait only for the
 * default stream, about which the driver can be asked. */
#include "meter/cuda/sync.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "jouleflow/span.h"
#include "meter/cuda/api.h"

/* CUDA 13 has about 800 functions in its driver. */
enum { MOST_FUNCTIONS = 2048 };

/* By then a wait that another thread began is well inside the driver, which has let it through. */
static const int64_t LONGEST_HOLD_NS = 100 * JF_NS_PER_MS;

static struct {
    _Atomic bool sees_captures, has_warned;
    _Atomic bool is_initialised, is_dead; /* CUDA does not survive a fork. */
    _Atomic int capture_count, wait_count;
} state;

bool jf_gpu_sync_is_wanted(void) {
    const char *setting = secure_getenv("JOULEFLOW_SYNC");
    return setting && *setting && strcmp(setting, "0") != 0;
}

static void enter_forked_child(void) {
    state.is_dead = true;
}

static void note_initialised(void) {
    if (!state.is_initialised && !atomic_exchange(&state.is_initialised, true))
        pthread_atfork(NULL, NULL, enter_forked_child);
}

static bool begins_capture(const char *function) {
    return strstr(function, "StreamBeginCapture") || strstr(function, "StreamBeginRecapture");
}

/* A call of the runtime's and the driver's call inside it both count, at each end. */
static void note_capture(void *user, uint32_t domain, uint32_t function, const void *data) {
    (void)user, (void)domain, (void)function;
    const jf_cupti_callback_data *call = data;
    const bool begins = begins_capture(call->function_name);
    if (call->site == JF_CUPTI_ON_ENTRY) {
        state.capture_count += begins;
        const int64_t deadline_ns = jf_now_ns() + LONGEST_HOLD_NS;
        while (begins && state.wait_count > 0 && jf_now_ns() < deadline_ns)
            usleep(100);
        return;
    }
    const int result = *call->result;
    state.capture_count -= begins ? result != JF_CUDA_SUCCESS
                                  : result == JF_CUDA_SUCCESS ||
                                        result == JF_CUDA_CAPTURE_INVALIDATED ||
                                        result == JF_CUDA_CAPTURE_UNJOINED;
}

static bool watch_domain(const jf_cupti_api *cupti, void *subscriber, uint32_t domain) {
    bool any = false;
    for (uint32_t function = 1; function < MOST_FUNCTIONS; function++) {
        const char *name = NULL;
        if (cupti->cuptiGetCallbackName(domain, function, &name) != JF_CUPTI_SUCCESS || !name ||
            !(begins_capture(name) || strstr(name, "StreamEndCapture")))
            continue;
        if (cupti->cuptiEnableCallback(true, subscriber, domain, function) != JF_CUPTI_SUCCESS)
            return false;
        any = true;
    }
    return any;
}

void jf_gpu_sync_prepare(void) {
    if (!jf_gpu_sync_is_wanted() || state.sees_captures)
        return;
    note_initialised();
    const jf_cupti_api *cupti = jf_cupti();
    void *subscriber;
    if (!cupti || cupti->cuptiSubscribe(&subscriber, note_capture, NULL) != JF_CUPTI_SUCCESS)
        return;
    state.sees_captures = watch_domain(cupti, subscriber, JF_CUPTI_DRIVER_CALLS) &&
                          watch_domain(cupti, subscriber, JF_CUPTI_RUNTIME_CALLS);
    if (!state.sees_captures)
        cupti->cuptiUnsubscribe(subscriber);
}

static void wait_for_default_stream(const jf_cuda_api *driver) {
    /* In any other mode, a capture on any stream forbids the wait. */
    int mode = JF_CUDA_CAPTURE_RELAXED, capture;
    if (driver->cuThreadExchangeStreamCaptureMode(&mode) != JF_CUDA_SUCCESS)
        return;
    if (driver->cuStreamIsCapturing(JF_CUDA_LEGACY_STREAM, &capture) == JF_CUDA_SUCCESS &&
        capture == JF_CUDA_NOT_CAPTURING)
        driver->cuStreamSynchronize(JF_CUDA_LEGACY_STREAM);
    driver->cuThreadExchangeStreamCaptureMode(&mode);
    if (!atomic_exchange(&state.has_warned, true))
        jf_warn("--sync waited only for CUDA's default stream, because it could not watch "
                "for graph captures with CUPTI. Work on other streams, as TensorFlow's and "
                "JAX's is, was not waited for.");
}

/* An error of the job's own work is sticky, so the job still gets it. */
static void wait_for_current(const jf_cuda_api *driver) {
    if (state.sees_captures)
        driver->cuCtxSynchronize();
    else
        wait_for_default_stream(driver);
}

/* Retaining a primary context that is not active would create it. */
static bool wait_for_primary(const jf_cuda_api *driver, int ordinal, const void *current) {
    int device, is_active = 0;
    unsigned flags;
    void *primary;
    if (driver->cuDeviceGet(&device, ordinal) != JF_CUDA_SUCCESS ||
        driver->cuDevicePrimaryCtxGetState(device, &flags, &is_active) != JF_CUDA_SUCCESS ||
        !is_active || driver->cuDevicePrimaryCtxRetain(&primary, device) != JF_CUDA_SUCCESS)
        return false;
    if (primary != current && driver->cuCtxPushCurrent_v2(primary) == JF_CUDA_SUCCESS) {
        wait_for_current(driver);
        driver->cuCtxPopCurrent_v2(&primary);
    }
    driver->cuDevicePrimaryCtxRelease_v2(device);
    return true;
}

static bool wait_for_all(const jf_cuda_api *driver) {
    int device_count;
    void *current = NULL;
    if (driver->cuDeviceGetCount(&device_count) != JF_CUDA_SUCCESS)
        return false;
    note_initialised();
    bool any = driver->cuCtxGetCurrent(&current) == JF_CUDA_SUCCESS && current;
    if (any)
        wait_for_current(driver);
    for (int ordinal = 0; ordinal < device_count; ordinal++)
        any |= wait_for_primary(driver, ordinal, current);
    return any;
}

bool jf_gpu_sync(void) {
    const int callers_errno = errno;
    const jf_cuda_api *driver = state.is_dead ? NULL : jf_cuda_driver();
    state.wait_count++;
    const bool waited = driver && state.capture_count == 0 && wait_for_all(driver);
    state.wait_count--;
    errno = callers_errno;
    return waited;
}
