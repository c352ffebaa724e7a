/* What the stand-ins for the CUDA driver and for CUPTI know of each other. */
#ifndef JF_TESTS_CUDA_STAND_IN_H
#define JF_TESTS_CUDA_STAND_IN_H

#include "meter/cuda/api.h"

#define DECLARE(need, result, name, ...) result name(__VA_ARGS__);

typedef struct {
    uint32_t kind, device; /* The kind of its record. */
    int64_t start_ns, end_ns;
} stand_in_work;

/* CUPTI sets these. The driver calls the first for each call, with any work that it queued, and the
 * second at both ends of a call that begins or ends a capture. */
extern void (*stand_in_on_call)(const stand_in_work *work);
extern void (*stand_in_on_capture)(const jf_cupti_callback_data *call);

#endif
