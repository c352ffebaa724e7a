/* The readings of a sensor that may have both a counter and a gauge. */
#ifndef JF_ANALYSIS_READINGS_SENSOR_READINGS_H
#define JF_ANALYSIS_READINGS_SENSOR_READINGS_H

#include "analysis/readings/readings.h"
#include "analysis/summary.h"

/* The series is the counter, if the sensor has one. Warnings go to the report, which may be NULL.
 * False with no memory; free the readings even then. */
bool jf_sensor_readings(const jf_recording *recording, const jf_recorded_series *series,
                        jf_report *report, jf_readings *readings);

/* Whether it is the series to ask those for, so that a sensor that has both is added once. */
bool jf_leads_its_sensor(const jf_recording *recording, const jf_recorded_series *series);

/* Whether the sensor of this name gives joules that are not in the total. */
bool jf_sensor_is_left_out(const jf_recording *recording, const char *sensor);

#endif
