/* Fixture trees that stand in for /sys and /proc, in the test's working folder. */
#ifndef JF_TESTS_TREE_H
#define JF_TESTS_TREE_H

#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "sensor/sensors.h"
#include "support/folder.h"

static inline void make_parents(char *path) {
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

JF_PRINTF(2, 3) static inline void put_file(const char *text, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    make_parents(path);
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static inline void put_zone(const char *zone, const char *name, const char *energy_uj) {
    put_file(name, "sys/class/powercap/%s/name", zone);
    put_file(energy_uj, "sys/class/powercap/%s/energy_uj", zone);
    put_file("262143328850", "sys/class/powercap/%s/max_energy_range_uj", zone);
}

/* A test that brings a stand-in for a GPU maker's library takes that one off the list. */
static jf_sensor_env tree_env = {
    .sysfs_root = "sys", .procfs_root = "proc", .skipped_drivers = "nvml,amdsmi,spin"};

static inline jf_sensors *open_tree(void) {
    jf_sensors *sensors = NULL;
    jf_error err;
    assert_ok(jf_sensors_open_in(&tree_env, &sensors, &err), err);
    return sensors;
}

/* Such as "cpu0+ psys", with a plus for each sensor that is in the total. */
static inline void assert_sensors(const jf_sensors *sensors, const char *expected) {
    char listed[1024] = "";
    const jf_sensor_info *info;
    for (size_t i = 0, used = 0; (info = jf_sensors_get(sensors, i)); i++)
        used += (size_t)snprintf(listed + used, sizeof listed - used, "%s%s%s", i ? " " : "",
                                 info->name, info->in_total ? "+" : "");
    assert_string_equal(listed, expected);
}

static inline void assert_tree_has(const char *expected) {
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, expected);
    jf_sensors_free(sensors);
}

static inline void assert_advice(const jf_sensors *sensors, const char *part) {
    const char *advice;
    for (size_t i = 0; (advice = jf_sensors_advice(sensors, i)); i++)
        if (strstr(advice, part))
            return;
    fail_msg("no advice contains \"%s\"", part);
}

#endif
