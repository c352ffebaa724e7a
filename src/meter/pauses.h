/* Noticing that the machine was suspended, or the recorder held up, between two readings. */
#ifndef JF_METER_PAUSES_H
#define JF_METER_PAUSES_H

#include "sensor/sensors.h"

/* A zeroed one has yet to look. */
typedef struct {
    int64_t looked_ns, asleep_ns;
    int count;
} jf_pause_finder;

/* Call it once in each period of the job. What it finds becomes a warning of the sensors. */
void jf_pause_finder_look(jf_pause_finder *finder, int64_t job_start_ns, int64_t period_ns,
                          jf_sensors *sensors);

#endif
