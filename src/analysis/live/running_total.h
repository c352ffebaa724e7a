/* The job's joules so far, from one sample at a time. It chooses among a sensor's series as a
 * report does, but cannot look ahead, and never takes back what it has said. */
#ifndef JF_ANALYSIS_LIVE_RUNNING_TOTAL_H
#define JF_ANALYSIS_LIVE_RUNNING_TOTAL_H

#include "jouleflow/energy.h"
#include "record/recording.h"

typedef struct jf_running_total jf_running_total;

/* For the series that the recording lists, with the samples that it has so far. NULL with no
 * memory; free() releases it. */
jf_running_total *jf_running_total_create(const jf_recording *recording);

/* The samples of each series come in order. */
void jf_running_total_add(jf_running_total *total, size_t series, jf_sample sample);

/* What came before was the idle stretch. */
void jf_running_total_begin(jf_running_total *total, const jf_run_info *run);

/* Up to the end of the run. The joules are NaN before it has begun. */
jf_energy_so_far jf_running_total_get(jf_running_total *total, const jf_run_info *run);

/* One sensor's sums, whether or not it is in the total. */
typedef struct {
    const jf_series *series; /* The one that gives them, which can change. */
    double joules;
    double timed_joules, timed_seconds; /* The part that lies between readings of known timing. */
    int64_t until_ns;
} jf_sensor_total;

/* False if the sensor is dead or unknown. */
bool jf_running_total_of(const jf_running_total *total, const char *sensor, const jf_run_info *run,
                         jf_sensor_total *sums);

#endif
