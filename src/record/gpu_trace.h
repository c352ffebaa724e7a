/* What the GPUs did and who asked for it, by CUDA's own timing. */
#ifndef JF_RECORD_GPU_TRACE_H
#define JF_RECORD_GPU_TRACE_H

#include <stdint.h>

#include "base/array.h"

#define JF_UNKNOWN_LAUNCHER UINT32_MAX

/* A kernel, a copy or a fill. */
typedef struct {
    int64_t launch_ns, start_ns, end_ns;
} jf_gpu_work;

/* The work that one thread launched on one GPU, in no certain order. */
typedef struct {
    const char *device;            /* Its UUID, or the name of its sensor. */
    int64_t process_id, thread_id; /* The thread may be JF_UNKNOWN_LAUNCHER. */
    JF_ARRAY(jf_gpu_work) work;
} jf_gpu_queue;

/* A stretch in which some of a process's work may be missing. */
typedef struct {
    int64_t process_id;
    int64_t start_ns, end_ns; /* The end may be JF_STILL_OPEN. */
    int64_t dropped_records;
} jf_gpu_gap;

/* A zeroed one is empty. */
typedef struct {
    JF_ARRAY(jf_gpu_queue) queues;
    JF_ARRAY(jf_gpu_gap) gaps;
} jf_gpu_trace;

/* Leaves it empty. */
void jf_gpu_trace_free(jf_gpu_trace *trace);

#endif
