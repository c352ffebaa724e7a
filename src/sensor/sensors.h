/* The open sensors of a machine, as drivers and the sampler see them. */
#ifndef JF_SENSOR_SENSORS_H
#define JF_SENSOR_SENSORS_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "sensor/series.h"

/* The outside world, which tests replace. */
typedef struct {
    const char *sysfs_root;
    const char *procfs_root;
    bool job_is_children; /* The job is this process's descendants, without itself. */
} jf_sensor_env;

typedef struct {
    jf_series series;
    /* False if the reading failed. Only one thread reads. */
    bool (*read)(void *state, int64_t *raw);
    void *state;
    double read_s; /* The least time between readings, for one that is slow or costly; or 0. */
} jf_probe;

typedef struct {
    void (*release)(void *state);
    void *state;
} jf_sensor_resource;

struct jf_sensors {
    jf_sensor_env env;
    jf_arena arena; /* Drivers keep their state and names here. */
    jf_cpu_model cpu;
    JF_ARRAY(jf_probe) probes;
    JF_ARRAY(const char *) advice;
    JF_ARRAY(jf_sensor_resource) resources;
    /* The recorder's threads add their CPU time here, so that it is not taken for the job's. */
    _Atomic int64_t recorder_cpu_ns;
    /* Set by the calls below, so that a driver need not check each one. */
    bool out_of_memory;
};

jf_sensor_env jf_sensor_env_default(void);
jf_status jf_sensors_open_in(const jf_sensor_env *env, jf_sensors **sensors, jf_error *err);

/* Whether a real sensor of this kind counts in the total. */
bool jf_sensors_measure(const jf_sensors *sensors, jf_sensor_kind kind);

/* For drivers. With no memory, jf_sensors_text gives "" and jf_sensors_alloc gives NULL. */
const char *jf_sensors_text(jf_sensors *sensors, const char *format, ...) JF_PRINTF(2, 3);
void *jf_sensors_alloc(jf_sensors *sensors, size_t bytes);
void jf_sensors_add(jf_sensors *sensors, jf_probe probe);
void jf_sensors_advise(jf_sensors *sensors, const char *advice);
/* Calls release(state) when the sensors are freed, or at once (returning false) with no memory. */
bool jf_sensors_own(jf_sensors *sensors, void (*release)(void *state), void *state);

/* A driver adds the probes that it finds, and advice about those that it cannot use. */
void jf_rapl_open(jf_sensors *sensors);
void jf_cpu_time_open(jf_sensors *sensors);

#endif
