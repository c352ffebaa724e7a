#include "record/gpu_trace.h"

#include <stdlib.h>

void jf_gpu_trace_free(jf_gpu_trace *trace) {
    for (size_t i = 0; i < trace->queues.count; i++)
        free(trace->queues.items[i].work.items);
    free(trace->queues.items);
    free(trace->gaps.items);
    *trace = (jf_gpu_trace){0};
}
