/* The description of a stream of raw readings, which travels with it to the analysis. */
#ifndef JF_SENSOR_SERIES_H
#define JF_SENSOR_SERIES_H

#include <stdint.h>

#include "jouleflow/sensor.h"

enum { JF_KIND_COUNT = JF_KIND_OTHER + 1 };

typedef enum {
    JF_ENERGY,          /* A counter, in joules. */
    JF_POWER,           /* A gauge, in watts. */
    JF_JOB_CPU,         /* A counter of the job's CPU time, in seconds. */
    JF_MACHINE_CPU,     /* A counter of the busy time of all CPUs, in seconds. */
    JF_TEMPERATURE,     /* In degrees Celsius. */
    JF_THROTTLED,       /* Not 0 while heat or a power limit holds the clocks down. */
    JF_THROTTLE_COUNT,  /* A counter of the times that they did. */
    JF_GPU_CONTEXTS,    /* How many processes have the GPU open for computing. */
    JF_GPU_BUSY,        /* The share of the last averaging_s in which a kernel ran, from 0 to 1. */
    JF_JOB_SPIN,        /* A counter of the job's CPU time in spin loops, in seconds. */
    JF_OTHER_RANKS_CPU, /* A counter of the CPU time of the node's other ranks, in seconds. */
    JF_QUANTITY_COUNT
} jf_quantity;

/* What `jouleflow calibrate` found. All zero without a calibration. */
typedef struct {
    double watts, error_watts; /* One standard error, which is above zero. */
    double noise_j2_per_s;     /* How fast the variance of the idle joules grows. */
} jf_calibrated_idle;

typedef struct {
    jf_sensor_info sensor; /* Series that have one name describe one sensor. */
    jf_quantity quantity;
    double unit;        /* What one raw count is worth. */
    int64_t range;      /* A counter returns to zero at this raw value; 0 if unknown. */
    double max_watts;   /* More than this cannot be true; 0 if unknown. */
    double update_s;    /* How often the device refreshes its value; 0 if unknown. */
    double averaging_s; /* A gauge gives the mean over this long before its refresh. */
    jf_calibrated_idle idle;
} jf_series;

static inline bool jf_series_gives_watts(const jf_series *series) {
    return (series->quantity == JF_ENERGY || series->quantity == JF_POWER) &&
           !series->sensor.estimated;
}

/* By how much a counter went forward, in its unit, through at most one wrap; NaN if it cannot have.
 */
double jf_counter_step(const jf_series *series, int64_t from_raw, int64_t to_raw,
                       int64_t elapsed_ns);

/* The names that recordings use. */
extern const char *const jf_quantity_names[JF_QUANTITY_COUNT];

/* These return false for an unknown name. */
bool jf_quantity_parse(const char *name, jf_quantity *quantity);
bool jf_sensor_kind_parse(const char *name, jf_sensor_kind *kind);

/* What the estimate rests on: power = cpu_count * idle + (busy - idle) * CPUs in use. */
typedef struct {
    const char *name;
    int64_t cpu_count;
    double idle_watts_per_cpu, busy_watts_per_cpu;
    int64_t
        first_cpu; /* The lowest that it may use. Ranks bound to their own cores differ in it. */
} jf_cpu_model;

#endif
