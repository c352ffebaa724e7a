/* What a tracer tells the recorder. It is none of the job's threads, so it may wait a little for
 * room in its lane. Those that give false have sent nothing. */
#ifndef JF_METER_GPU_EMIT_H
#define JF_METER_GPU_EMIT_H

#include "jouleflow/span.h"
#include "record/gpu_trace.h"

bool jf_emit_gpu_work(jf_label device, uint32_t thread_id, jf_gpu_work work);
bool jf_emit_gpu_gap(int64_t start_ns, int64_t end_ns, int64_t dropped_records);

/* Until a thread that has given a time gives 0, all that comes after its last time is a gap. */
void jf_emit_gpu_progress(int64_t complete_ns);

/* jf_warn, even just before or after the job. */
void jf_emit_warning(const char *message);

#endif
