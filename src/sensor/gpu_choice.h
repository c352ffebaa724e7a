/* The cards that the user chose for the total, in place of those that the job can see. */
#ifndef JF_SENSOR_GPU_CHOICE_H
#define JF_SENSOR_GPU_CHOICE_H

#include "sensor/sensors.h"

/* Before the drivers are opened: reads the list in the sensors' environment, if there is one. */
jf_status jf_gpu_choice_parse(jf_sensors *sensors, jf_error *err);

/* A driver asks this once of each card, whose UUID may be empty. With no list, it gives `usually`.
 */
bool jf_gpu_is_chosen(jf_sensors *sensors, const char *sensor_name, const char *uuid, bool usually);

/* Afterwards: fails unless each entry of the list has named one card that gives joules. */
jf_status jf_gpu_choice_check(const jf_sensors *sensors, jf_error *err);

#endif
