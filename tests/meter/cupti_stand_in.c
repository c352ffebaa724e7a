/* CUPTI as its headers describe it. It keeps a buffer until all the work in it has ended, uses the
 * wall clock, and has one subscriber and one source of buffers. Variables change it:
 *   CUPTI_STATUS       what enabling a kind of record returns
 *   CUPTI_PER_THREAD   each thread has a buffer of its own, as in CUDA 13
 *   CUPTI_LATE_CALLS   the record of a launch comes after that of its work */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "cuda_stand_in.h"

JF_CUPTI_SYMBOLS(DECLARE)
int stand_in_start_profiler(void);

enum { MOST_BUFFERS = 1024, BAD_ARGUMENT = 1, BEGIN_CAPTURE = 539, END_CAPTURE = 497 };

typedef union {
    uint32_t kind;
    jf_cupti_call call;
    jf_cupti_kernel kernel;
    jf_cupti_transfer transfer;
    jf_cupti_peer_copy peer_copy;
} record;

typedef struct {
    uint8_t *bytes;
    size_t capacity, used_bytes;
    uint32_t thread_id;
    int64_t complete_ns;
} buffer;

_Atomic int stand_in_records_to_drop, stand_in_profiled_kernels;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jf_cupti_lend *lend;
static jf_cupti_return *give_back;
static jf_cupti_callback *subscriber;
static bool is_enabled[64], has_system_ids, is_per_thread, has_late_calls;
static unsigned watched_count;
static buffer buffers[MOST_BUFFERS];
static size_t buffer_count, dropped_count;
static uint32_t correlation;
static int64_t clock_offset_ns;

static size_t size_of(uint32_t kind) {
    return kind == JF_CUPTI_DRIVER_CALL || kind == JF_CUPTI_RUNTIME_CALL ? sizeof(jf_cupti_call)
                                                                         : 2 * sizeof(record);
}

static void append(record r, uint32_t thread_id, int64_t complete_ns) {
    if (!is_enabled[r.kind] || !lend)
        return;
    buffer *b = NULL;
    for (size_t i = 0; i < buffer_count; i++)
        if (!is_per_thread || buffers[i].thread_id == thread_id)
            b = &buffers[i];
    if ((!b || b->used_bytes + size_of(r.kind) > b->capacity) && buffer_count < MOST_BUFFERS) {
        size_t most_records;
        b = &buffers[buffer_count];
        *b = (buffer){.thread_id = thread_id};
        lend(&b->bytes, &b->capacity, &most_records);
        buffer_count += b->bytes != NULL;
    }
    const bool drops = complete_ns > 0 && stand_in_records_to_drop > 0;
    stand_in_records_to_drop -= drops;
    if (drops || !b || !b->bytes || b->used_bytes + size_of(r.kind) > b->capacity) {
        dropped_count++;
        return;
    }
    memcpy(b->bytes + b->used_bytes, &r, JF_MIN(sizeof r, size_of(r.kind)));
    b->used_bytes += size_of(r.kind);
    b->complete_ns = JF_MAX(b->complete_ns, complete_ns);
}

static record record_of(const stand_in_work *work) {
    record r = {.kernel = {work->kind, .start_ns = work->start_ns + clock_offset_ns,
                           .end_ns = work->end_ns + clock_offset_ns}};
    if (work->kind == JF_CUPTI_KERNEL) {
        r.kernel.device = work->device;
        r.kernel.correlation = correlation;
    } else if (work->kind == JF_CUPTI_PEER_COPY) {
        r.peer_copy.device = work->device;
        r.peer_copy.correlation = correlation;
    } else {
        r.transfer.device = work->device;
        r.transfer.correlation = correlation;
    }
    return r;
}

static void on_call(const stand_in_work *work) {
    const uint32_t thread_id = has_system_ids ? syscall(SYS_gettid) : (uint32_t)pthread_self();
    pthread_mutex_lock(&lock);
    const uint64_t now_ns = jf_now_ns() + clock_offset_ns;
    const record call = {.call = {work ? JF_CUPTI_RUNTIME_CALL : JF_CUPTI_DRIVER_CALL, 0, now_ns,
                                  now_ns + 1, getpid(), thread_id, ++correlation, 0}};
    if (!has_late_calls)
        append(call, thread_id, 0);
    if (work)
        append(record_of(work), thread_id, work->end_ns);
    if (has_late_calls)
        append(call, thread_id, 0);
    pthread_mutex_unlock(&lock);
}

static void on_capture(const jf_cupti_callback_data *call) {
    if (subscriber && watched_count == 4) {
        subscriber(NULL, JF_CUPTI_RUNTIME_CALLS, 0, call);
        subscriber(NULL, JF_CUPTI_DRIVER_CALLS, 0, call);
    }
}

__attribute__((constructor)) static void start(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_offset_ns = jf_timespec_ns(now) - jf_now_ns();
    is_per_thread = getenv("CUPTI_PER_THREAD");
    has_late_calls = getenv("CUPTI_LATE_CALLS");
    stand_in_on_call = on_call;
    stand_in_on_capture = on_capture;
}

int cuptiGetResultString(int status, const char **name) {
    *name = status == 15 ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
    return JF_CUPTI_SUCCESS;
}

int cuptiGetTimestamp(uint64_t *time_ns) {
    *time_ns = jf_now_ns() + clock_offset_ns;
    return JF_CUPTI_SUCCESS;
}

#define LOCKED(...)                                                                                \
    return pthread_mutex_lock(&lock), (void)(__VA_ARGS__), pthread_mutex_unlock(&lock)

int cuptiSetThreadIdType(int type) {
    LOCKED(has_system_ids = type == JF_CUPTI_SYSTEM_THREAD_IDS);
}

int cuptiActivityRegisterCallbacks(jf_cupti_lend *source, jf_cupti_return *sink) {
    LOCKED(lend = source, give_back = sink);
}

int cuptiActivityEnable(int kind) {
    const char *status = getenv("CUPTI_STATUS");
    if (status)
        return (int)strtol(status, NULL, 10);
    LOCKED(is_enabled[kind] = true);
}

int cuptiActivityDisable(int kind) {
    LOCKED(is_enabled[kind] = false);
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *count) {
    (void)context, (void)stream;
    LOCKED(*count = dropped_count, dropped_count = 0);
}

int cuptiActivityGetNextRecord(uint8_t *bytes, size_t used_bytes, const uint32_t **next) {
    const uint8_t *at = *next ? (const uint8_t *)*next + size_of(**next) : bytes;
    *next = (const uint32_t *)at;
    return at < bytes + used_bytes ? JF_CUPTI_SUCCESS : JF_CUPTI_END_OF_BUFFER;
}

static void blank_unfinished(const buffer *b) {
    const uint64_t now_ns = jf_now_ns() + clock_offset_ns;
    for (const uint32_t *at = NULL; !cuptiActivityGetNextRecord(b->bytes, b->used_bytes, &at);) {
        jf_cupti_transfer *work = (jf_cupti_transfer *)at;
        if (size_of(*at) > sizeof(jf_cupti_call) && work->end_ns > now_ns)
            work->start_ns = work->end_ns = 0;
    }
}

int cuptiActivityFlushAll(uint32_t flags) {
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < buffer_count; i++) {
        if (flags != JF_CUPTI_FLUSH_FORCED && buffers[i].complete_ns > jf_now_ns()) {
            buffers[kept++] = buffers[i];
            continue;
        }
        blank_unfinished(&buffers[i]);
        give_back(NULL, 0, buffers[i].bytes, buffers[i].capacity, buffers[i].used_bytes);
    }
    buffer_count = kept;
    return pthread_mutex_unlock(&lock);
}

int cuptiSubscribe(void **handle, jf_cupti_callback *callback, void *user) {
    if (subscriber)
        return JF_CUPTI_HAS_OTHER_CLIENT;
    *handle = user;
    LOCKED(subscriber = callback, watched_count = 0);
}

int cuptiUnsubscribe(void *handle) {
    (void)handle;
    LOCKED(subscriber = NULL);
}

int cuptiGetCallbackName(uint32_t domain, uint32_t function, const char **name) {
    *name = function == BEGIN_CAPTURE ? "cuStreamBeginCapture_v2"
            : function == END_CAPTURE ? "cuStreamEndCapture"
                                      : "cuOther";
    return domain <= JF_CUPTI_RUNTIME_CALLS && function < 800 ? JF_CUPTI_SUCCESS : BAD_ARGUMENT;
}

int cuptiEnableCallback(uint32_t enables, void *handle, uint32_t domain, uint32_t function) {
    (void)handle, (void)domain;
    LOCKED(watched_count += enables && (function == BEGIN_CAPTURE || function == END_CAPTURE));
}

/* Another profiler, which counts kernels and frees whatever buffer it is given. */

static void profiler_lend(uint8_t **bytes, size_t *capacity, size_t *most_records) {
    *bytes = malloc(*capacity = 1 << 20);
    *most_records = 0;
}

static void profiler_receive(void *context, uint32_t stream, uint8_t *bytes, size_t capacity,
                             size_t used_bytes) {
    (void)context, (void)stream, (void)capacity;
    for (const uint32_t *at = NULL; !cuptiActivityGetNextRecord(bytes, used_bytes, &at);)
        stand_in_profiled_kernels += *at == JF_CUPTI_KERNEL;
    free(bytes);
}

static void profiler_callback(void *user, uint32_t domain, uint32_t function, const void *data) {
    (void)user, (void)domain, (void)function, (void)data;
}

int stand_in_start_profiler(void) {
    void *handle;
    const int status = cuptiSubscribe(&handle, profiler_callback, NULL);
    return status ? status
                  : cuptiActivityRegisterCallbacks(profiler_lend, profiler_receive) |
                        cuptiActivityEnable(JF_CUPTI_KERNEL);
}
