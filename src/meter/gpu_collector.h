/* The part of the collector that turns the tracers' events into a trace of GPU work. */
#ifndef JF_METER_GPU_COLLECTOR_H
#define JF_METER_GPU_COLLECTOR_H

#include "meter/channel.h"
#include "record/gpu_trace.h"

/* What the events of one lane have said so far. A zeroed one has had none. */
typedef struct {
    int64_t launch_ns, start_ns, complete_ns;
    uint32_t thread_id;
    const char *device;
    size_t latest_queue;
} jf_gpu_lane;

/* The text is that of the event's label, if it has one. False if the event cannot be kept. */
bool jf_gpu_lane_handle(jf_gpu_lane *lane, int64_t process_id, jf_event event, const char *text,
                        jf_gpu_trace *trace);

/* If a tracer on the lane has not finished, adds the gap from its last word to end_ns. False with
 * no memory. */
bool jf_gpu_lane_add_gap(const jf_gpu_lane *lane, int64_t process_id, int64_t end_ns,
                         jf_gpu_trace *trace);

#endif
