/* How long a meter waits for its sensors. */
#ifndef JF_METER_TIMING_H
#define JF_METER_TIMING_H

#include "sensor/sensors.h"

/* How long to sample the idle machine before a job; 0 if no real sensor in the total lacks a
 * calibration. */
double jf_idle_wait_s(const jf_sensors *sensors, double period_s);

/* How long the slowest sensor takes to show all that has happened. */
double jf_sensor_lag_s(const jf_sensors *sensors);

/* The same for the sensors in the total, each by the quicker of its counter and its gauge. */
double jf_total_lag_s(const jf_sensors *sensors);

#endif
