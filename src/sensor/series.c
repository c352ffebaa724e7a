#include "sensor/series.h"

#include <string.h>

static const char *const kind_names[JF_KIND_COUNT] = {"cpu", "ram", "gpu", "other"};

const char *const jf_quantity_names[JF_QUANTITY_COUNT] = {
    [JF_ENERGY] = "energy",
    [JF_POWER] = "power",
    [JF_JOB_CPU] = "job_cpu",
    [JF_MACHINE_CPU] = "machine_cpu",
    [JF_TEMPERATURE] = "temperature",
    [JF_THROTTLED] = "throttled",
    [JF_THROTTLE_COUNT] = "throttle_count",
    [JF_GPU_CONTEXTS] = "gpu_contexts",
    [JF_GPU_BUSY] = "gpu_busy",
};

const char *jf_sensor_kind_name(jf_sensor_kind kind) {
    return (unsigned)kind < JF_KIND_COUNT ? kind_names[kind] : NULL;
}

static int find_name(const char *const *names, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

bool jf_quantity_parse(const char *name, jf_quantity *quantity) {
    const int index = find_name(jf_quantity_names, JF_QUANTITY_COUNT, name);
    if (index >= 0)
        *quantity = (jf_quantity)index;
    return index >= 0;
}

bool jf_sensor_kind_parse(const char *name, jf_sensor_kind *kind) {
    const int index = find_name(kind_names, JF_KIND_COUNT, name);
    if (index >= 0)
        *kind = (jf_sensor_kind)index;
    return index >= 0;
}
