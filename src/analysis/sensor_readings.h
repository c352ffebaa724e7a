/* The readings of a sensor that may have both a counter and a gauge. */
#ifndef JF_ANALYSIS_SENSOR_READINGS_H
#define JF_ANALYSIS_SENSOR_READINGS_H

#include "analysis/readings.h"
#include "analysis/summary.h"

/* The series is the counter, if the sensor has one. Warnings go to the report, which may be NULL.
 * False with no memory; free the readings even then. */
bool jf_sensor_readings(const jf_recording *recording, const jf_recorded_series *series,
                        jf_report *report, jf_readings *readings);

#endif
