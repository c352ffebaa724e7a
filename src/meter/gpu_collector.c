#include "meter/gpu_collector.h"

#include "record/recording.h"

static bool is_queue_of(const jf_gpu_lane *lane, int64_t process_id, const jf_gpu_trace *trace) {
    if (lane->latest_queue >= trace->queues.count)
        return false;
    const jf_gpu_queue *queue = &trace->queues.items[lane->latest_queue];
    return queue->device == lane->device && queue->process_id == process_id &&
           queue->thread_id == lane->thread_id;
}

static bool add_work(jf_gpu_lane *lane, int64_t process_id, int64_t end_ns, jf_gpu_trace *trace) {
    if (!is_queue_of(lane, process_id, trace))
        lane->latest_queue = 0;
    while (lane->latest_queue < trace->queues.count && !is_queue_of(lane, process_id, trace))
        lane->latest_queue++;
    return (lane->latest_queue < trace->queues.count ||
            jf_array_push(&trace->queues,
                          (jf_gpu_queue){lane->device, process_id, lane->thread_id, {0}})) &&
           jf_array_push(&trace->queues.items[lane->latest_queue].work,
                         (jf_gpu_work){lane->launch_ns, lane->start_ns, end_ns});
}

bool jf_gpu_lane_handle(jf_gpu_lane *lane, int64_t process_id, jf_event event, const char *text,
                        jf_gpu_trace *trace) {
    if (event.time_ns < 0 || event.time_ns > JF_TIME_LIMIT_NS) {
        lane->device = NULL;
        return false;
    }
    switch (event.kind) {
    case JF_EVENT_GPU_LAUNCH:
        lane->launch_ns = event.time_ns;
        lane->device = text;
        return text;
    case JF_EVENT_GPU_START:
        lane->start_ns = event.time_ns;
        lane->thread_id = event.subject;
        return true;
    case JF_EVENT_GPU_END:
        return lane->device && lane->start_ns <= event.time_ns &&
               add_work(lane, process_id, event.time_ns, trace);
    case JF_EVENT_GPU_GAP:
        return jf_array_push(
            &trace->gaps, (jf_gpu_gap){process_id, lane->start_ns, event.time_ns, event.subject});
    case JF_EVENT_GPU_PROGRESS:
        lane->complete_ns = event.time_ns;
        return true;
    default:
        return false;
    }
}

bool jf_gpu_lane_add_gap(const jf_gpu_lane *lane, int64_t process_id, int64_t end_ns,
                         jf_gpu_trace *trace) {
    return lane->complete_ns == 0 ||
           jf_array_push(&trace->gaps, (jf_gpu_gap){process_id, lane->complete_ns, end_ns, 0});
}
