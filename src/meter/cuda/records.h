/* Turns CUPTI's records into GPU work, each piece with the thread and the time of its launch, and
 * sends it to the recorder. One thread uses it. */
#ifndef JF_METER_CUDA_RECORDS_H
#define JF_METER_CUDA_RECORDS_H

#include "meter/cuda/api.h"

typedef struct jf_cupti_reader jf_cupti_reader;

/* NULL with no memory. */
jf_cupti_reader *jf_cupti_reader_create(const jf_cuda_api *driver, const jf_cupti_api *cupti);

/* Sends what the returned buffers hold, and how far the trace is complete, which it also returns.
 * CUPTI must have been flushed since flushed_ns. After the last read nothing is kept waiting. */
int64_t jf_cupti_read(jf_cupti_reader *reader, int64_t flushed_ns, bool is_last);

/* Whether records have come, and none of them for a call that the reading thread made. */
bool jf_cupti_ignores_reader(const jf_cupti_reader *reader);

void jf_cupti_reader_free(jf_cupti_reader *reader);

#endif
