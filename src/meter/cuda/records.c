#include "meter/cuda/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "meter/cuda/buffers.h"
#include "meter/gpu_emit.h"

enum { REMEMBERED_CALLS = 1 << 18, MOST_WAITING = 1 << 18, MOST_DEVICES = 64, CLOCK_TRIALS = 3 };

/* The record of a launch can come in a later buffer than that of its work. */
static const int64_t LONGEST_WAIT_NS = 2 * JF_NS_PER_S;

/* A launch is dated this far into its call, so that an error in the clocks' offset cannot put it
 * before the span that made it. */
static const int64_t INTO_CALL_NS = 2000;

/* CUPTI's clock is the wall clock, which can be set. */
static const int64_t CLOCK_STEP_NS = JF_NS_PER_MS;

/* Work that CUPTI dates further than this from the life of its buffer has been misread. */
static const int64_t LONGEST_AGE_NS = 86400 * JF_NS_PER_S, MOST_AHEAD_NS = JF_NS_PER_S;

typedef struct {
    int64_t time_ns;
    uint32_t correlation, thread_id;
} launch;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t device, correlations[2];
} device_work;

struct jf_cupti_reader {
    const jf_cuda_api *driver;
    const jf_cupti_api *cupti;
    uint32_t thread_id;
    bool saw_any_call, saw_own_call;
    uint64_t clock_offset_ns; /* CUPTI's less ours, modulo 2^64. */
    int64_t clock_stepped_ns; /* Buffers from before this may mix two offsets. */
    int64_t complete_ns;
    int64_t lost_count, lost_from_ns; /* In the present read. */
    jf_label devices[MOST_DEVICES];
    bool has_devices;
    JF_ARRAY(device_work) waiting;
    launch launches[REMEMBERED_CALLS]; /* By the low bits of their correlation. */
};

/* Gives how far the offset has certainly moved. */
static int64_t compare_clocks(jf_cupti_reader *r) {
    const uint64_t earlier_ns = r->clock_offset_ns;
    int64_t doubt_ns = INT64_MAX;
    for (int trial = 0; trial < CLOCK_TRIALS; trial++) {
        uint64_t theirs_ns;
        const int64_t before_ns = jf_now_ns();
        if (r->cupti->cuptiGetTimestamp(&theirs_ns) != JF_CUPTI_SUCCESS)
            return 0;
        const int64_t took_ns = jf_now_ns() - before_ns;
        if (took_ns < doubt_ns)
            r->clock_offset_ns = theirs_ns - (uint64_t)(before_ns + took_ns / 2);
        doubt_ns = JF_MIN(doubt_ns, took_ns);
    }
    const uint64_t moved_ns = r->clock_offset_ns - earlier_ns;
    return (int64_t)(JF_MIN(moved_ns, -moved_ns) & INT64_MAX) - doubt_ns;
}

jf_cupti_reader *jf_cupti_reader_create(const jf_cuda_api *driver, const jf_cupti_api *cupti) {
    jf_cupti_reader *r = calloc(1, sizeof *r);
    if (!r)
        return NULL;
    r->driver = driver;
    r->cupti = cupti;
    r->complete_ns = jf_now_ns();
    compare_clocks(r);
    return r;
}

/* NVML writes a UUID in this way. CUPTI numbers the devices as the driver does. */
static void name_devices(jf_cupti_reader *r) {
    int count;
    r->has_devices = r->driver->cuDeviceGetCount(&count) == JF_CUDA_SUCCESS;
    for (int i = 0; r->has_devices && i < JF_MIN(count, MOST_DEVICES); i++) {
        int device;
        uint8_t uuid[JF_CUDA_UUID_BYTES];
        if (r->driver->cuDeviceGet(&device, i) != JF_CUDA_SUCCESS ||
            r->driver->cuDeviceGetUuid(uuid, device) != JF_CUDA_SUCCESS)
            continue;
        char name[48] = "GPU", *next = name + 3;
        for (int byte = 0; byte < JF_CUDA_UUID_BYTES; byte++) {
            const bool begins_group = byte <= 10 && byte % 2 == 0 && byte != 2;
            next += sprintf(next, "%s%02x", begins_group ? "-" : "", uuid[byte]);
        }
        r->devices[i] = jf_label_get(name, NULL, NULL);
    }
}

static void lose(jf_cupti_reader *r, int64_t count, int64_t from_ns) {
    r->lost_from_ns = r->lost_count ? JF_MIN(r->lost_from_ns, from_ns) : from_ns;
    r->lost_count += count;
}

static void note_call(jf_cupti_reader *r, const jf_cupti_call *call) {
    r->saw_any_call = true;
    r->saw_own_call |= call->thread_id == r->thread_id;
    const uint64_t into_ns = JF_MIN((call->end_ns - call->start_ns) / 2, (uint64_t)INTO_CALL_NS);
    if (call->start_ns != 0 && call->thread_id != r->thread_id)
        r->launches[call->correlation % REMEMBERED_CALLS] =
            (launch){(int64_t)(call->start_ns + into_ns - r->clock_offset_ns), call->correlation,
                     call->thread_id};
}

/* Work that had not finished at a forced flush has times of 0. */
static void note_work(jf_cupti_reader *r, const jf_cupti_buffer *buffer, uint64_t start_ns,
                      uint64_t end_ns, device_work work) {
    work.start_ns = (int64_t)(start_ns - r->clock_offset_ns);
    work.end_ns = (int64_t)(end_ns - r->clock_offset_ns);
    const bool is_sound = start_ns != 0 && buffer->lent_ns > r->clock_stepped_ns &&
                          buffer->lent_ns - LONGEST_AGE_NS < work.start_ns &&
                          work.start_ns <= work.end_ns && work.end_ns < jf_now_ns() + MOST_AHEAD_NS;
    if (!is_sound || work.device >= MOST_DEVICES || !jf_array_push(&r->waiting, work))
        lose(r, 1, buffer->lent_ns);
}

static void read_record(jf_cupti_reader *r, const jf_cupti_buffer *buffer, const void *record) {
    const jf_cupti_kernel *kernel = record;
    const jf_cupti_transfer *transfer = record;
    const jf_cupti_peer_copy *peer = record;
    const uint32_t kind = *(const uint32_t *)record;
    if (kind == JF_CUPTI_KERNEL)
        note_work(r, buffer, kernel->start_ns, kernel->end_ns,
                  (device_work){.device = kernel->device, {kernel->correlation}});
    else if (kind == JF_CUPTI_COPY || kind == JF_CUPTI_FILL)
        note_work(r, buffer, transfer->start_ns, transfer->end_ns,
                  (device_work){.device = transfer->device,
                                {transfer->correlation,
                                 kind == JF_CUPTI_COPY ? transfer->runtime_correlation : 0}});
    else if (kind == JF_CUPTI_PEER_COPY)
        note_work(r, buffer, peer->start_ns, peer->end_ns,
                  (device_work){.device = peer->device, {peer->correlation}});
    else if (kind == JF_CUPTI_DRIVER_CALL || kind == JF_CUPTI_RUNTIME_CALL ||
             kind == JF_CUPTI_INTERNAL_CALL)
        note_call(r, record);
}

static void read_buffer(jf_cupti_reader *r, const jf_cupti_buffer *buffer) {
    const uint32_t *record = NULL;
    int status = JF_CUPTI_END_OF_BUFFER;
    while (buffer->used_bytes > 0 &&
           (status = r->cupti->cuptiActivityGetNextRecord(buffer->bytes, buffer->used_bytes,
                                                          &record)) == JF_CUPTI_SUCCESS)
        read_record(r, buffer, record);
    if (status != JF_CUPTI_END_OF_BUFFER)
        lose(r, 1, buffer->lent_ns);
}

static const launch *launch_of(const jf_cupti_reader *r, const device_work *work) {
    for (size_t i = 0; i < JF_COUNT_OF(work->correlations); i++) {
        const launch *found = &r->launches[work->correlations[i] % REMEMBERED_CALLS];
        if (work->correlations[i] != 0 && found->correlation == work->correlations[i])
            return found;
    }
    return NULL;
}

/* Work that ended before the given time goes without its launch. */
static void send_waiting(jf_cupti_reader *r, int64_t overdue_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < r->waiting.count; i++) {
        const device_work work = r->waiting.items[i];
        const launch *found = launch_of(r, &work);
        const jf_label device = r->devices[work.device];
        if (!(found && device) && work.end_ns >= overdue_ns && kept < MOST_WAITING)
            r->waiting.items[kept++] = work;
        else if (!jf_emit_gpu_work(device, found ? found->thread_id : JF_UNKNOWN_LAUNCHER,
                                   (jf_gpu_work){found ? found->time_ns : work.start_ns,
                                                 work.start_ns, work.end_ns}))
            lose(r, 1, work.start_ns);
    }
    r->waiting.count = kept;
}

int64_t jf_cupti_read(jf_cupti_reader *r, int64_t flushed_ns, bool is_last) {
    r->thread_id = (uint32_t)syscall(SYS_gettid);
    if (!r->has_devices)
        name_devices(r);
    if (compare_clocks(r) > CLOCK_STEP_NS)
        r->clock_stepped_ns = jf_now_ns();
    for (jf_cupti_buffer buffer; jf_buffers_take(&buffer); jf_buffers_recycle(buffer)) {
        read_buffer(r, &buffer);
        send_waiting(r, INT64_MIN);
    }
    send_waiting(r, is_last ? INT64_MAX : jf_now_ns() - LONGEST_WAIT_NS);

    size_t dropped_count = 0;
    if (r->cupti->cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped_count) == JF_CUPTI_SUCCESS &&
        dropped_count > 0)
        lose(r, (int64_t)JF_MIN(dropped_count, UINT32_MAX), r->complete_ns);
    if (r->lost_count > 0 && jf_emit_gpu_gap(r->lost_from_ns, jf_now_ns(), r->lost_count))
        r->lost_count = 0;

    int64_t complete_ns = JF_MIN(flushed_ns, jf_buffers_oldest_ns());
    for (size_t i = 0; i < r->waiting.count; i++)
        complete_ns = JF_MIN(complete_ns, r->waiting.items[i].start_ns);
    if (r->lost_count == 0)
        r->complete_ns = JF_MAX(r->complete_ns, complete_ns);
    jf_emit_gpu_progress(r->complete_ns);
    return r->complete_ns;
}

bool jf_cupti_ignores_reader(const jf_cupti_reader *r) {
    return r->saw_any_call && !r->saw_own_call;
}

void jf_cupti_reader_free(jf_cupti_reader *r) {
    if (r)
        free(r->waiting.items);
    free(r);
}
