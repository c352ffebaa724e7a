/* The temperature of each CPU package, and how often heat has slowed it. */
#include <stdlib.h>
#include <string.h>

#include "sensor/hwmon.h"

static const double THROTTLE_READ_S = 0.5;

/* The sensor that gives the package's joules, or else one that gives none. */
static jf_sensor_info package_sensor(jf_sensors *sensors, long package) {
    const char *name = jf_sensors_text(sensors, "cpu%ld", package);
    const jf_sensor_info *known = jf_sensors_find(sensors, name);
    return known ? *known
                 : (jf_sensor_info){name, "hwmon", jf_sensors_text(sensors, "package-%ld", package),
                                    .kind = JF_KIND_CPU};
}

static void add_intel_temperatures(jf_sensors *sensors) {
    const jf_sysfs_list chips = jf_hwmon_find(sensors, "name", "coretemp");
    for (size_t i = 0; i < chips.count; i++) {
        char label[64];
        const char start[] = "Package id ";
        if (jf_sysfs_text(chips.paths[i], "temp1_label", label, sizeof label) &&
            strncmp(label, start, strlen(start)) == 0)
            jf_hwmon_add_temperature(
                sensors, chips.paths[i], NULL,
                package_sensor(sensors, strtol(label + strlen(start), NULL, 10)));
    }
}

/* The chips come in the order of the sockets. Their first channel may be offset for fan control,
 * and then Tdie has the true value. */
static void add_amd_temperatures(jf_sensors *sensors) {
    const jf_sysfs_list chips = jf_hwmon_find(sensors, "name", "k10temp");
    for (size_t i = 0; i < chips.count; i++) {
        const jf_sensor_info package = package_sensor(sensors, (long)i);
        if (!jf_hwmon_add_temperature(sensors, chips.paths[i], "Tdie", package))
            jf_hwmon_add_temperature(sensors, chips.paths[i], NULL, package);
    }
}

/* Every CPU of a package repeats its count. */
static void add_throttle_counts(jf_sensors *sensors) {
    jf_sysfs_list cpus;
    jf_sysfs_find(sensors,
                  jf_sensors_text(sensors, "%s/devices/system/cpu", sensors->env.sysfs_root),
                  "cpu[0-9]*", &cpus);
    for (size_t i = 0; i < cpus.count; i++) {
        int64_t package;
        if (!jf_sysfs_number(cpus.paths[i], "topology/physical_package_id", &package))
            continue;
        const char *part = jf_sensors_text(sensors, "throttling of package %ld", (long)package);
        jf_sysfs_file *count =
            jf_sensors_claimed(sensors, part)
                ? NULL
                : jf_sysfs_open(sensors, cpus.paths[i], "thermal_throttle/package_throttle_count");
        if (!count)
            continue;
        jf_sensors_claim(sensors, part);
        const jf_series series = {package_sensor(sensors, package), JF_THROTTLE_COUNT, .unit = 1};
        jf_sensors_add(sensors, (jf_probe){series, jf_sysfs_read_number, count, THROTTLE_READ_S});
    }
}

void jf_cpu_heat_open(jf_sensors *sensors) {
    add_intel_temperatures(sensors);
    add_amd_temperatures(sensors);
    add_throttle_counts(sensors);
}
