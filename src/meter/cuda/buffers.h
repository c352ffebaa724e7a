/* The buffers that CUPTI fills with records. It borrows and returns them on any thread, perhaps
 * from inside a call of the job's, so those two steps do next to nothing. */
#ifndef JF_METER_CUDA_BUFFERS_H
#define JF_METER_CUDA_BUFFERS_H

#include "meter/cuda/api.h"

/* Small, because CUPTI keeps a buffer until it is full or the GPU has caught up with all of it. */
enum { JF_BUFFER_BYTES = 256 << 10 };

typedef struct {
    uint8_t *bytes;
    size_t used_bytes;
    int64_t lent_ns;
} jf_cupti_buffer;

/* Makes the buffers CUPTI's source, in place of any other profiler's. Gives CUPTI's status. */
int jf_buffers_offer(const jf_cupti_api *cupti);

/* How often CUPTI has asked for a buffer or returned one. */
uint64_t jf_buffers_traffic(void);

/* Takes the buffer that came back first, if there is one. Hand it to jf_buffers_recycle. */
bool jf_buffers_take(jf_cupti_buffer *buffer);
void jf_buffers_recycle(jf_cupti_buffer buffer);

/* When the oldest buffer that has not been taken was lent; INT64_MAX if there is none. */
int64_t jf_buffers_oldest_ns(void);

#endif
