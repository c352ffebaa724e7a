/* All the steps from one sensor's readings to its fitted model. */
#ifndef JF_ANALYSIS_FIT_SENSOR_FIT_H
#define JF_ANALYSIS_FIT_SENSOR_FIT_H

#include "analysis/fit/fit.h"

typedef struct {
    jf_timeline of_gpu; /* It takes the place of the threads', if the sensor is a traced GPU. */
    jf_design design;
    jf_fit fit;
    double window_s; /* A gauge's averaging window, if it was found from the readings; else 0. */
    double lag_s;    /* How much later than its description says the sensor was found to answer. */
    double timing_doubt_s; /* The standard error of a timing that had to be guessed; else 0. */
} jf_sensor_fit;

/* Corrects the timing of the readings on the way. False with no memory; free it even then. */
bool jf_sensor_fit_make(const jf_recording *recording, const jf_timeline *timeline,
                        const jf_series *series, jf_readings *readings, jf_sensor_fit *result);

/* Moves the readings in time, and replaces the fit with one to them. False with no memory. */
bool jf_sensor_fit_shift(const jf_recording *recording, const jf_timeline *timeline,
                         const jf_series *series, jf_readings *readings, double shift_s,
                         jf_sensor_fit *result);

void jf_sensor_fit_free(jf_sensor_fit *result);

#endif
