#include "sensor/series.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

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
    [JF_JOB_SPIN] = "job_spin",
    [JF_OTHER_RANKS_CPU] = "other_ranks_cpu",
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

double jf_counter_step(const jf_series *series, int64_t from_raw, int64_t to_raw,
                       int64_t elapsed_ns) {
    double counts = to_raw >= from_raw ? (double)((uint64_t)to_raw - (uint64_t)from_raw)
                                       : -(double)((uint64_t)from_raw - (uint64_t)to_raw);
    if (counts < 0)
        counts += (double)series->range;
    const double joules = counts * series->unit;
    const double most_joules = series->max_watts * (jf_seconds(elapsed_ns) + series->update_s);
    return counts < 0 || (series->max_watts > 0 && joules > most_joules) ? NAN : joules;
}
