/* What a RAPL zone is called and whether it counts, by whichever route it is read. */
#ifndef JF_SENSOR_RAPL_ZONE_H
#define JF_SENSOR_RAPL_ZONE_H

#include "sensor/sensors.h"

typedef struct {
    const char *name; /* As powercap spells it, such as "package-0", "dram", "core" or "psys". */
    bool is_below_package;
    long package, die; /* -1 where it has none. */
} jf_rapl_zone;

/* The caller fills in the unit and the range. */
jf_series jf_rapl_series(jf_sensors *sensors, jf_rapl_zone zone, const char *source,
                         const char *detail);

#endif
