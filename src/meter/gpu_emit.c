#include "meter/gpu_emit.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "meter/emit.h"

static const int64_t LONGEST_WAIT_NS = 500 * JF_NS_PER_MS;

/* A recorder that has made us wait in vain is not waited for again until it has made room. */
static _Thread_local bool is_stalled;

static bool send_events(const jf_event *events, uint32_t count) {
    jf_channel *channel = jf_emit_channel();
    for (int64_t deadline_ns = 0; !jf_emit_together(channel, events, count); usleep(1000)) {
        deadline_ns = deadline_ns ? deadline_ns : jf_now_ns() + LONGEST_WAIT_NS;
        is_stalled |= jf_now_ns() > deadline_ns;
        if (is_stalled)
            return false;
    }
    is_stalled = false;
    return true;
}

static jf_event event_of(jf_event_kind kind, int64_t time_ns, uint32_t subject) {
    return (jf_event){.time_ns = time_ns, .subject = subject, .kind = kind};
}

bool jf_emit_gpu_work(jf_label device, uint32_t thread_id, jf_gpu_work work) {
    const uint32_t offset = jf_emit_label_offset(jf_emit_channel(), device);
    const jf_event events[] = {event_of(JF_EVENT_GPU_LAUNCH, work.launch_ns, offset),
                               event_of(JF_EVENT_GPU_START, work.start_ns, thread_id),
                               event_of(JF_EVENT_GPU_END, work.end_ns, 0)};
    return offset && send_events(events, JF_COUNT_OF(events));
}

bool jf_emit_gpu_gap(int64_t start_ns, int64_t end_ns, int64_t dropped_records) {
    const jf_event events[] = {
        event_of(JF_EVENT_GPU_START, JF_MAX(start_ns, 0), 0),
        event_of(JF_EVENT_GPU_GAP, end_ns, (uint32_t)JF_MIN(dropped_records, UINT32_MAX))};
    return send_events(events, JF_COUNT_OF(events));
}

void jf_emit_gpu_progress(int64_t complete_ns) {
    const jf_event event = event_of(JF_EVENT_GPU_PROGRESS, complete_ns, 0);
    send_events(&event, 1);
}

void jf_emit_warning(const char *message) {
    const jf_event event =
        event_of(JF_EVENT_WARNING, 0,
                 jf_emit_label_offset(jf_emit_channel(), jf_label_get(message, NULL, NULL)));
    if (event.subject)
        send_events(&event, 1);
}
