#include "meter/tail.h"

#include <string.h>

/* Noise on an idle board stays within these. */
static const double RESTING_FACTOR = 1.1, RESTING_MARGIN_WATTS = 2;

/* Without the GPU's word on its use, the analysis could not tell a tail from other work. */
static bool is_left_alone(const jf_sensors *sensors, const jf_probe_levels *levels,
                          const char *name) {
    bool reports_use = false;
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        const bool shows_use =
            series->quantity == JF_GPU_BUSY || series->quantity == JF_GPU_CONTEXTS;
        if (!shows_use || !levels[i].any || strcmp(series->sensor.name, name) != 0)
            continue;
        if (levels[i].latest != 0)
            return false;
        reports_use |= series->quantity == JF_GPU_BUSY;
    }
    return reports_use;
}

bool jf_any_gpu_in_tail(const jf_sensors *sensors, const jf_probe_levels *levels) {
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        if (series->quantity == JF_POWER && series->sensor.in_total && levels[i].any &&
            ((double)levels[i].latest - RESTING_FACTOR * (double)levels[i].lowest) * series->unit >
                RESTING_MARGIN_WATTS &&
            is_left_alone(sensors, levels, series->sensor.name))
            return true;
    }
    return false;
}
