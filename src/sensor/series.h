/* The description of a stream of raw readings, which travels with it to the analysis. */
#ifndef JF_SENSOR_SERIES_H
#define JF_SENSOR_SERIES_H

#include <stdint.h>

#include "jouleflow/sensor.h"

enum { JF_KIND_COUNT = JF_KIND_OTHER + 1 };

typedef enum {
    JF_ENERGY,  /* A counter, in joules. */
    JF_POWER,   /* A gauge, in watts. */
    JF_JOB_CPU, /* A counter of the job's CPU time, in seconds. */
    JF_QUANTITY_COUNT
} jf_quantity;

typedef struct {
    jf_sensor_info sensor; /* Several series may describe one sensor. */
    jf_quantity quantity;
    double unit;        /* What one raw count is worth. */
    int64_t range;      /* A counter returns to zero at this raw value; 0 if unknown. */
    double max_watts;   /* More than this cannot be true; 0 if unknown. */
    double update_s;    /* How often the device refreshes its value; 0 if unknown. */
    double averaging_s; /* A gauge gives the mean over this long before its refresh. */
} jf_series;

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
} jf_cpu_model;

#endif
