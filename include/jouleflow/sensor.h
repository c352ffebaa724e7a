/* What can be measured on this machine. JOULEFLOW_SYSFS replaces /sys. */
#ifndef JOULEFLOW_SENSOR_H
#define JOULEFLOW_SENSOR_H

#include <stdbool.h>
#include <stddef.h>

#include "jouleflow/status.h"

typedef enum { JF_KIND_CPU, JF_KIND_RAM, JF_KIND_GPU, JF_KIND_OTHER } jf_sensor_kind;

/* "cpu", "ram", "gpu" or "other"; NULL for anything else. */
JF_API const char *jf_sensor_kind_name(jf_sensor_kind kind);

/* Later releases may add fields at the end. */
typedef struct {
    const char *name;   /* Such as "cpu0". */
    const char *source; /* The driver, such as "rapl", or "cpu-time" for the estimate. */
    const char *detail; /* For people: which part this is. */
    jf_sensor_kind kind;
    bool estimated;
    bool in_total; /* False where another sensor covers the same part, or it is not the job's. */
} jf_sensor_info;

typedef struct jf_sensors jf_sensors;

/* Finding no sensor is not a failure: the list then holds the estimate. */
JF_API jf_status jf_sensors_open(jf_sensors **sensors, jf_error *err);

/* These return NULL past the last. What they return lasts until jf_sensors_free. */
JF_API const jf_sensor_info *jf_sensors_get(const jf_sensors *sensors, size_t index);

/* Why something cannot be measured, and the commands that would enable it. May be several lines. */
JF_API const char *jf_sensors_advice(const jf_sensors *sensors, size_t index);

JF_API void jf_sensors_free(jf_sensors *sensors);

#endif
