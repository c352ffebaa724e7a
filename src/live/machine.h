/* The power of each sensor, in memory that does not grow. */
#ifndef JF_LIVE_MACHINE_H
#define JF_LIVE_MACHINE_H

#include "analysis/live/running_total.h"
#include "meter/watch.h"

typedef struct {
    const jf_sensor_info *info;
    bool is_shown; /* The estimate is only while no CPU sensor works. */
    double watts;  /* NaN with no reading. */
    double joules; /* Since the watch began. It never falls, and is NaN before any reading. */
    jf_sensor_total before;
} jf_live_sensor;

/* Free it even if it fails to open. */
typedef struct {
    jf_sensors *opened;
    jf_watch watch;
    jf_running_total *total;
    JF_ARRAY(jf_live_sensor) sensors;
    jf_sample busy, busy_before; /* The time of all CPUs, in nanoseconds. */
} jf_live_machine;

jf_status jf_live_machine_open(jf_live_machine *machine, jf_error *err);
jf_status jf_live_machine_read(jf_live_machine *machine, int64_t duration_ns, jf_error *err);

/* Brings the figures up to date with what has been read. */
void jf_live_machine_conclude(jf_live_machine *machine);

void jf_live_machine_free(jf_live_machine *machine);

#endif
