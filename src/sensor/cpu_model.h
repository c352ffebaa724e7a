#ifndef JF_SENSOR_CPU_MODEL_H
#define JF_SENSOR_CPU_MODEL_H

#include "sensor/sensors.h"

/* The CPUs that this process may use, and published watts for their kind. */
jf_cpu_model jf_cpu_model_detect(jf_sensors *sensors);

#endif
