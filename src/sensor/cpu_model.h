#ifndef JF_SENSOR_CPU_MODEL_H
#define JF_SENSOR_CPU_MODEL_H

#include "sensor/sensors.h"

/* The CPUs that this process may use, and published watts for their kind. */
jf_cpu_model jf_cpu_model_detect(jf_sensors *sensors);

typedef enum { JF_MAKER_UNKNOWN, JF_MAKER_AMD, JF_MAKER_OTHER } jf_cpu_maker;

jf_cpu_maker jf_cpu_maker_detect(const jf_sensors *sensors);

#endif
