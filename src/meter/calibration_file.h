/* The stored calibration of a machine. docs/trust/calibration.md gives the format. */
#ifndef JF_METER_CALIBRATION_FILE_H
#define JF_METER_CALIBRATION_FILE_H

#include "analysis/machine/idle_profile.h"
#include "sensor/sensors.h"

/* The file for this node and this tree of sensors. The sensors own the text. */
jf_status jf_calibration_path(jf_sensors *sensors, char **path, jf_error *err);

/* Replaces the file in one step. Its folder must exist. */
jf_status jf_calibration_store(jf_sensors *sensors, const char *path,
                               const jf_idle_profile *profile, jf_error *err);

/* All zero if there is no calibration. */
typedef struct {
    int64_t unix_s;             /* When it was made; 0 unless it was applied. */
    const double *idle_celsius; /* For each probe, or NaN. The sensors own it. */
    jf_line warning;
} jf_applied_calibration;

/* Fills in the idle power and update period of the probes that the calibration covers. A file that
 * cannot be used changes nothing, and gives a warning. */
void jf_calibration_apply(jf_sensors *sensors, jf_applied_calibration *applied);

#endif
