#include "sensor/rapl_zone.h"

#include <string.h>

static const double UPDATE_S = 1.0 / 1024;

jf_series jf_rapl_series(jf_sensors *sensors, jf_rapl_zone zone, const char *source,
                         const char *detail) {
    const char *place = zone.die > 0
                            ? jf_sensors_text(sensors, "%ld-die%ld", zone.package, zone.die)
                            : jf_sensors_text(sensors, "%ld", zone.package < 0 ? 0 : zone.package);
    jf_sensor_info info = {.source = source, .detail = detail};
    if (strncmp(zone.name, "package", 7) == 0) {
        info.name = jf_sensors_text(sensors, "cpu%s", place);
        info.kind = JF_KIND_CPU;
        info.in_total = true;
    } else if (strncmp(zone.name, "dram", 4) == 0) {
        /* It sits below its package in the tree, but the package's counter leaves it out. */
        info.name = jf_sensors_text(sensors, "ram%s", place);
        info.kind = JF_KIND_RAM;
        info.in_total = true;
    } else if (zone.is_below_package) {
        info.name = jf_sensors_text(sensors, "cpu%s-%s", place, zone.name);
        info.kind = JF_KIND_CPU;
    } else {
        info.name = jf_sensors_text(sensors, "%s", zone.name);
        info.kind = JF_KIND_OTHER;
    }
    return (jf_series){info, JF_ENERGY, .max_watts = JF_MOST_WATTS, .update_s = UPDATE_S};
}
