/* The ACPI power meters of NVIDIA's Grace CPU. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sensor/hwmon.h"

enum { DEFAULT_WINDOW_MS = 50 };

typedef struct {
    const char *label;
    const char *name_start, *name_end; /* Around the number of the socket. */
    jf_sensor_kind kind;
    bool counts; /* Unless the socket has a meter of the whole, which comes first. */
} meter;

static const meter meters[] = {
    {"Grace Power Socket *", "cpu", "", JF_KIND_CPU, true},
    {"CPU Power Socket *", "cpu", "-core", JF_KIND_CPU, true},
    {"SysIO Power Socket *", "cpu", "-sysio", JF_KIND_OTHER, true},
    /* It covers the CPU and the GPUs, whether or not they are the job's. */
    {"Module Power Socket *", "module", "", JF_KIND_OTHER, false},
};

static void add_meter(jf_sensors *sensors, const meter *m, const char *folder) {
    char label[128] = "";
    jf_sysfs_text(folder, "power1_oem_info", label, sizeof label);
    const long socket = strtol(label + strcspn(label, "0123456789"), NULL, 10);
    const jf_sensor_info info = {
        .name = jf_sensors_text(sensors, "%s%ld%s", m->name_start, socket, m->name_end),
        .source = "hwmon",
        .detail = jf_sensors_text(sensors, "%s", label),
        .kind = m->kind,
        .in_total =
            m->counts && !jf_sensors_find(sensors, jf_sensors_text(sensors, "cpu%ld", socket)),
    };
    int64_t window_ms;
    if (!jf_sysfs_number(folder, "power1_average_interval", &window_ms) || window_ms <= 0)
        window_ms = DEFAULT_WINDOW_MS;
    const double window_s = (double)window_ms / 1000;
    const jf_series series = {info, JF_POWER, .update_s = window_s, .averaging_s = window_s};
    /* Each read runs firmware, so only those that count are read more than once a window. */
    if (!jf_sensors_find(sensors, info.name))
        jf_hwmon_add(sensors, folder, "power1_average", series,
                     info.in_total ? window_s / 2 : window_s);
}

void jf_grace_open(jf_sensors *sensors) {
    for (size_t m = 0; m < JF_COUNT_OF(meters); m++) {
        const jf_sysfs_list chips = jf_hwmon_find(sensors, "power1_oem_info", meters[m].label);
        for (size_t i = 0; i < chips.count; i++)
            add_meter(sensors, &meters[m], chips.paths[i]);
    }
}
