/* The open sensors of a machine, as drivers and the sampler see them. */
#ifndef JF_SENSOR_SENSORS_H
#define JF_SENSOR_SENSORS_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "sensor/series.h"

/* Well above what any one package, card or board draws. A reading that implies more is a fault. */
enum { JF_MOST_WATTS = 3000 };

struct perf_event_attr;
typedef struct jf_process_tree jf_process_tree;

/* The outside world, which tests replace. */
typedef struct {
    const char *sysfs_root;
    const char *procfs_root;
    const char *skipped_drivers; /* Such as "nvml,amdsmi"; or NULL. */
    /* A descriptor that counts the event on one CPU, or -1 with the cause in errno. */
    int (*open_perf_event)(struct perf_event_attr *event, int cpu);
    bool job_is_children; /* The job is this process's descendants, without itself. */
    int process_id;   /* With that, the job is instead this process and its descendants; or 0. */
    const char *gpus; /* As in jf_meter_options. */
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

typedef struct {
    const char *text;
    const char *needless_with; /* The name of a sensor that makes the advice needless; or NULL. */
} jf_sensor_advice;

typedef struct {
    const char *sensor_name, *model;
    const char *driver;       /* Its version; empty if unknown. */
    double power_limit_watts; /* 0 if unknown. */
} jf_gpu_settings;

/* An entry of the list of GPUs. */
typedef struct {
    const char *text;
    const char *sought;      /* A sensor's name, or the start of a card's UUID. */
    const char *sensor_name; /* Of a card that it names. */
    unsigned card_count;
} jf_chosen_gpu;

/* A process of the job that has a card open. */
typedef struct {
    int process_id;
    const char *sensor_name;
} jf_card_user;

struct jf_sensors {
    jf_sensor_env env;
    jf_arena arena; /* Drivers keep their state and names here. */
    jf_cpu_model cpu;
    jf_process_tree *job;
    JF_ARRAY(jf_probe) probes;
    JF_ARRAY(jf_chosen_gpu) chosen_gpus;
    JF_ARRAY(const char *) warnings; /* For the report, until the sampler takes them. */
    JF_ARRAY(jf_sensor_advice) advice;
    JF_ARRAY(const char *) claimed_parts;
    unsigned named_gpu_count;
    JF_ARRAY(jf_gpu_settings) gpu_settings; /* Of the cards in the total. */
    JF_ARRAY(jf_sensor_resource) resources;
    /* The recorder's threads add their CPU time here, so that it is not taken for the job's. */
    _Atomic int64_t recorder_cpu_ns;
    /* Set by the calls below, so that a driver need not check each one. */
    bool out_of_memory;
    jf_process_tree *other_ranks;      /* Of the job, on this node; or NULL. */
    JF_ARRAY(jf_card_user) card_users; /* Newly seen, until the sampler takes them. */
};

jf_sensor_env jf_sensor_env_default(void);
jf_status jf_sensors_open_in(const jf_sensor_env *env, jf_sensors **opened, jf_error *err);

/* Whether a real sensor of this kind counts in the total. */
bool jf_sensors_measure(const jf_sensors *sensors, jf_sensor_kind kind);

/* The sensor of this name that gives joules, or NULL. It lasts until a probe is added. */
const jf_sensor_info *jf_sensors_find(const jf_sensors *sensors, const char *name);

/* For drivers. With no memory, jf_sensors_text gives "" and jf_sensors_alloc gives NULL. */
const char *jf_sensors_text(jf_sensors *sensors, const char *format, ...) JF_PRINTF(2, 3);
void *jf_sensors_alloc(jf_sensors *sensors, size_t bytes);
void jf_sensors_add(jf_sensors *sensors, jf_probe probe);
void jf_sensors_advise(jf_sensors *sensors, const char *advice);
/* A probe may call this as it reads. */
void jf_sensors_warn(jf_sensors *sensors, const char *warning);
/* The advice is dropped if a later driver gives the sensor. For "cpu", any CPU sensor will do. */
void jf_sensors_advise_unless(jf_sensors *sensors, const char *sensor_name, const char *advice);
/* Where two drivers can reach one part, the first claims it under a name that both know. */
void jf_sensors_claim(jf_sensors *sensors, const char *part);
bool jf_sensors_claimed(const jf_sensors *sensors, const char *part);
/* "gpu0", "gpu1" and so on, whoever made the card. */
const char *jf_sensors_name_gpu(jf_sensors *sensors);
void jf_sensors_note_gpu(jf_sensors *sensors, const jf_sensor_info *gpu, const char *model,
                         const char *driver, double power_limit_watts);
/* Calls release(state) when the sensors are freed, or at once (returning false) with no memory. */
bool jf_sensors_own(jf_sensors *sensors, void (*release)(void *state), void *state);

/* A driver adds the probes that it finds, and advice about those that it cannot use. */
#define JF_DRIVER(name, source) void jf_##name##_open(jf_sensors *sensors);
#include "sensor/drivers.inc"
#undef JF_DRIVER

#endif
