/* From a sensor of a report to its energy as a function of time. */
#ifndef JF_ANALYSIS_READINGS_SENSOR_CURVE_H
#define JF_ANALYSIS_READINGS_SENSOR_CURVE_H

#include "analysis/readings/energy_curve.h"

/* The series that its joules come from; or NULL. */
const jf_recorded_series *jf_series_of_sensor(const jf_recording *recording,
                                              const jf_sensor_info *sensor);

/* Reads the series as the report does; a dead one gives an empty curve. False with no memory. */
bool jf_sensor_curve(const jf_recording *recording, const jf_recorded_series *series,
                     jf_energy_curve *curve);

#endif
