#include "sensor/hwmon.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"

static const double TEMPERATURE_READ_S = 0.5;

static bool file_matches(const char *folder, const char *file, const char *pattern) {
    char text[128];
    return jf_sysfs_text(folder, file, text, sizeof text) && fnmatch(pattern, text, 0) == 0;
}

jf_sysfs_list jf_hwmon_find(jf_sensors *sensors, const char *file, const char *pattern) {
    jf_sysfs_list chips;
    jf_sysfs_find(sensors, jf_sensors_text(sensors, "%s/class/hwmon", sensors->env.sysfs_root),
                  "hwmon*", &chips);
    size_t kept = 0;
    for (size_t i = 0; i < chips.count; i++) {
        /* Some drivers keep their files with the device. */
        const char *device = jf_sensors_text(sensors, "%s/device", chips.paths[i]);
        if (file_matches(chips.paths[i], file, pattern))
            chips.paths[kept++] = chips.paths[i];
        else if (file_matches(device, file, pattern))
            chips.paths[kept++] = device;
    }
    chips.count = kept;
    return chips;
}

bool jf_hwmon_works(const char *folder, const char *file) {
    int64_t value;
    return jf_sysfs_number(folder, file, &value);
}

bool jf_hwmon_add(jf_sensors *sensors, const char *folder, const char *file, jf_series series,
                  double read_s) {
    jf_sysfs_file *opened =
        jf_hwmon_works(folder, file) ? jf_sysfs_open(sensors, folder, file) : NULL;
    if (!opened)
        return false;
    series.unit = series.quantity == JF_TEMPERATURE ? 1e-3 : 1e-6;
    series.max_watts = series.quantity == JF_TEMPERATURE ? 0 : JF_MOST_WATTS;
    jf_sensors_add(sensors, (jf_probe){series, jf_sysfs_read_number, opened, read_s});
    return true;
}

bool jf_hwmon_add_temperature(jf_sensors *sensors, const char *folder, const char *label,
                              jf_sensor_info sensor) {
    const jf_series series = {sensor, .quantity = JF_TEMPERATURE};
    if (!label)
        return jf_hwmon_add(sensors, folder, "temp1_input", series, TEMPERATURE_READ_S);
    jf_sysfs_list labels;
    jf_sysfs_find(sensors, folder, "temp*_label", &labels);
    for (size_t i = 0; i < labels.count; i++) {
        const char *file = labels.paths[i] + strlen(folder) + 1;
        if (file_matches(folder, file, label))
            return jf_hwmon_add(
                sensors, folder,
                jf_sensors_text(sensors, "%.*s_input", (int)strcspn(file, "_"), file), series,
                TEMPERATURE_READ_S);
    }
    return false;
}

const char *jf_hwmon_device_name(jf_sensors *sensors, const char *folder) {
    char target[PATH_MAX];
    const ssize_t length =
        readlink(jf_sensors_text(sensors, "%s/device", folder), target, sizeof target - 1);
    target[JF_MAX(length, 0)] = '\0';
    return jf_sensors_text(sensors, "%s", basename(target));
}
