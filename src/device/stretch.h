/* One step that stands for a stretch of steps on the device. */
#ifndef JF_DEVICE_STRETCH_H
#define JF_DEVICE_STRETCH_H

#include "device/card.h"
#include "jouleflow/span.h"

/* Its params. The arrays are in the plan's arena. */
typedef struct {
    jf_backend *backend;
    jf_routine *routine;
    size_t *input_offsets, *output_offsets; /* In the staging memory. */
    jf_label *labels;                       /* Of the members. */
    void **constants;                       /* On the device, for this plan alone. */
    size_t constant_count;
} jf_stretch;

extern const jf_op jf_op_stretch;

#endif
