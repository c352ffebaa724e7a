/* The lists in CUDA_VISIBLE_DEVICES and its relatives, which say which GPUs are the job's. */
#ifndef JF_SENSOR_VISIBLE_GPUS_H
#define JF_SENSOR_VISIBLE_GPUS_H

#include "sensor/sensors.h"

typedef struct {
    const char *uuid; /* Such as "GPU-8932f937"; empty if unknown. */
    uint64_t key;     /* What the driver knows the card by. */
} jf_gpu_id;

/* In the order in which the GPU's runtime numbers them. */
typedef struct {
    jf_gpu_id *items;
    size_t count;
} jf_gpu_ids;

/* The GPUs that a list of indices and UUID prefixes names, in its order, up to its first entry that
 * names none or several. A NULL list names all. */
jf_gpu_ids jf_gpus_visible(jf_sensors *sensors, jf_gpu_ids all, const char *list);

bool jf_gpus_include(jf_gpu_ids gpus, uint64_t key);

#endif
