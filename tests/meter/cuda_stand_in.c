/* A CUDA driver with two GPUs. Their work takes real time, and the stand-in for NVML reads it from
 * a file. Stream 1 is the default one, and the others do not block on it. */
#include "cuda_stand_in.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../sensor/nvml_stand_in.h"
#include "base/clock.h"
#include "base/size.h"

JF_CUDA_SYMBOLS(DECLARE)
int cuInit(unsigned flags);
int cuCtxSetCurrent(void *context);
int cuStreamBeginCapture_v2(uintptr_t stream, int mode);
int cuStreamEndCapture(uintptr_t stream, void **graph);
int stand_in_launch(uint32_t kind, uintptr_t stream, double seconds, double watts);

enum { DEVICES = 2, STREAMS = 4, NOT_INITIALISED = 3, NO_CONTEXT = 201, NOT_WHILE_CAPTURING = 900 };

typedef struct {
    int64_t busy_until_ns[STREAMS];
    int references;
} context;

void (*stand_in_on_call)(const stand_in_work *work);
void (*stand_in_on_capture)(const jf_cupti_callback_data *call);
_Atomic int stand_in_contexts_made, stand_in_calls_after_fork;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t initialised_in;
static context contexts[DEVICES];
static _Atomic bool is_capturing, capture_is_broken;
static _Thread_local context *current, *pushed;
static _Thread_local int capture_mode;

static int enter(void) {
    if (initialised_in != getpid()) {
        stand_in_calls_after_fork += initialised_in != 0;
        return NOT_INITIALISED;
    }
    if (stand_in_on_call)
        stand_in_on_call(NULL);
    return JF_CUDA_SUCCESS;
}

#define ANSWER(...) return enter() ? NOT_INITIALISED : ((void)(__VA_ARGS__), JF_CUDA_SUCCESS)

int cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && !initialised_in ? dlopen(path, RTLD_NOW) : NULL;
    int (*inject)(void) = NULL;
    if (library)
        *(void **)&inject = dlsym(library, "InitializeInjection");
    if (flags != 0 || (inject && !inject()))
        return 1;
    if (!initialised_in)
        initialised_in = getpid();
    return enter();
}

int cuDeviceGetCount(int *count) {
    ANSWER(*count = DEVICES);
}

int cuDeviceGet(int *device, int ordinal) {
    ANSWER(*device = ordinal);
}

/* CUDA numbers them in the reverse of NVML's order. */
static int card_of(long device) {
    return DEVICES - 1 - (int)device;
}

int cuDeviceGetUuid(uint8_t *uuid, int device) {
    const uint8_t bytes[JF_CUDA_UUID_BYTES] = {
        0xab, card_of(device) << 4, 0xcd, 0xef, 0x01, 0x23, 0x45, 0x67, 0x89, 0x0a, 1, 2, 3, 4, 5,
        0xff};
    ANSWER(memcpy(uuid, bytes, sizeof bytes));
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) {
    ANSWER(*flags = 0, *is_active = contexts[device].references > 0);
}

int cuDevicePrimaryCtxRetain(void **primary, int device) {
    ANSWER(*primary = &contexts[device],
           stand_in_contexts_made +=
           __atomic_fetch_add(&contexts[device].references, 1, __ATOMIC_SEQ_CST) == 0);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    ANSWER(__atomic_fetch_sub(&contexts[device].references, 1, __ATOMIC_SEQ_CST));
}

int cuCtxGetCurrent(void **found) {
    ANSWER(*found = current);
}

int cuCtxSetCurrent(void *next) {
    ANSWER(current = next);
}

int cuCtxPushCurrent_v2(void *next) {
    ANSWER(pushed = current, current = next);
}

int cuCtxPopCurrent_v2(void **popped) {
    ANSWER(*popped = current, current = pushed);
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    const int earlier = capture_mode;
    ANSWER(capture_mode = *mode, *mode = earlier);
}

int cuStreamIsCapturing(uintptr_t stream, int *status) {
    ANSWER(*status = is_capturing && stream != JF_CUDA_LEGACY_STREAM);
}

static int wait_for(uintptr_t first_stream, uintptr_t end_stream, bool breaks_capture) {
    if (enter() || !current)
        return current ? NOT_INITIALISED : NO_CONTEXT;
    if (is_capturing && breaks_capture) {
        capture_is_broken = true;
        return NOT_WHILE_CAPTURING;
    }
    for (uintptr_t stream = first_stream; stream < end_stream; stream++) {
        const struct timespec end = jf_ns_timespec(current->busy_until_ns[stream]);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    }
    return JF_CUDA_SUCCESS;
}

int cuCtxSynchronize(void) {
    return wait_for(0, STREAMS, true);
}

int cuStreamSynchronize(uintptr_t stream) {
    return wait_for(stream, stream + 1, capture_mode != JF_CUDA_CAPTURE_RELAXED);
}

static int set_capturing(const char *function, bool next, int result) {
    if (stand_in_on_capture)
        stand_in_on_capture(&(jf_cupti_callback_data){JF_CUPTI_ON_ENTRY, function, NULL, NULL});
    is_capturing = next;
    capture_is_broken = false;
    if (stand_in_on_capture)
        stand_in_on_capture(&(jf_cupti_callback_data){!JF_CUPTI_ON_ENTRY, function, NULL, &result});
    return result;
}

int cuStreamBeginCapture_v2(uintptr_t stream, int mode) {
    (void)stream, (void)mode;
    return set_capturing(__func__, true, JF_CUDA_SUCCESS);
}

int cuStreamEndCapture(uintptr_t stream, void **graph) {
    (void)stream, (void)graph;
    return set_capturing(__func__, false,
                         capture_is_broken ? JF_CUDA_CAPTURE_INVALIDATED : JF_CUDA_SUCCESS);
}

static bool tell_nvml(int card, stand_in_load load) {
    char path[64];
    snprintf(path, sizeof path, "nvml/%d/loads", card);
    const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    const bool written = write(file, &load, sizeof load) == sizeof load;
    return close(file) == 0 && written;
}

int stand_in_launch(uint32_t kind, uintptr_t stream, double seconds, double watts) {
    if (!current || stream >= STREAMS)
        return NO_CONTEXT;
    if (is_capturing)
        return JF_CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    const int64_t now_ns = jf_now_ns(), start_ns = JF_MAX(now_ns, current->busy_until_ns[stream]);
    const stand_in_work work = {kind, (uint32_t)(current - contexts), start_ns,
                                start_ns + (int64_t)(seconds * 1e9)};
    current->busy_until_ns[stream] = work.end_ns;
    pthread_mutex_unlock(&lock);
    if (stand_in_on_call)
        stand_in_on_call(&work);
    return watts > 0 &&
           !tell_nvml(card_of(work.device), (stand_in_load){work.start_ns, work.end_ns, watts});
}
