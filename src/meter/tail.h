/* Knowing when a GPU has come to rest after the job. */
#ifndef JF_METER_TAIL_H
#define JF_METER_TAIL_H

#include "sensor/sensors.h"

/* A probe's raw values so far. */
typedef struct {
    bool any;
    int64_t latest, lowest;
} jf_probe_levels;

/* Whether one of the job's GPUs is unused and closed, and still above its lowest power. There is
 * one of levels for each probe. */
bool jf_any_gpu_in_tail(const jf_sensors *sensors, const jf_probe_levels *levels);

#endif
