/* Finding and reading the probes of open sensors, and the fixtures that several drivers share. */
#ifndef JF_TESTS_SENSOR_PROBES_H
#define JF_TESTS_SENSOR_PROBES_H

#include "support/tree.h"

static inline const jf_probe *find_probe(const jf_sensors *sensors, const char *name,
                                         jf_quantity quantity) {
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_probe *probe = &sensors->probes.items[i];
        if (probe->series.quantity == quantity && strcmp(probe->series.sensor.name, name) == 0)
            return probe;
    }
    return NULL;
}

static inline const jf_probe *probe_of(const jf_sensors *sensors, const char *name,
                                       jf_quantity quantity) {
    const jf_probe *probe = find_probe(sensors, name, quantity);
    require(probe, "%s has no %s", name, jf_quantity_names[quantity]);
    return probe;
}

/* In the quantity's own unit; NaN if the read fails. */
static inline double reading(const jf_sensors *sensors, const char *name, jf_quantity quantity) {
    const jf_probe *probe = probe_of(sensors, name, quantity);
    int64_t raw;
    return probe->read(probe->state, &raw) ? (double)raw * probe->series.unit : NAN;
}

#define assert_reads(sensors, name, quantity, want)                                                \
    assert_near(reading(sensors, name, quantity), want, 1e-6 * (want))

static inline const jf_sensor_info *sensor_of(const jf_sensors *sensors, const char *name) {
    const jf_sensor_info *info = jf_sensors_find(sensors, name);
    require(info, "there is no %s", name);
    return info;
}

/* Writes files, given as "name=text;name=text", into a folder. */
JF_PRINTF(2, 3) static inline void put_files(const char *files, const char *folder_format, ...) {
    char folder[256], copy[1024], *rest = copy;
    va_list arguments;
    va_start(arguments, folder_format);
    vsnprintf(folder, sizeof folder, folder_format, arguments);
    va_end(arguments);
    snprintf(copy, sizeof copy, "%s", files);
    for (char *text; (text = strtok_r(rest, ";", &rest));) {
        const char *name = strsep(&text, "=");
        put_file(text, "%s/%s", folder, name);
    }
}

static inline void put_chip(int number, const char *files) {
    put_files(files, "sys/class/hwmon/hwmon%d", number);
}

static inline void put_pci_chip(int number, const char *address, const char *device_id,
                                const char *files) {
    char link[64], target[64];
    put_chip(number, files);
    put_file(device_id, "sys/devices/%s/device", address);
    snprintf(link, sizeof link, "sys/class/hwmon/hwmon%d/device", number);
    snprintf(target, sizeof target, "../../../devices/%s", address);
    assert_int_equal(symlink(target, link), 0);
}

static inline int start_with_all_gpus_visible(void **state) {
    const char *const names[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES",
                                 "ROCR_VISIBLE_DEVICES"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        unsetenv(names[i]);
    return enter_new_folder(state);
}

#define gpu_test(test)                                                                             \
    cmocka_unit_test_setup_teardown(test, start_with_all_gpus_visible, remove_folder)

/* Such as "gpu0 gpu2". */
static inline void assert_gpus_in_total(const char *variable, const char *value,
                                        const char *expected) {
    setenv(variable, value, 1);
    jf_sensors *sensors = open_tree();
    char listed[256] = "";
    const jf_sensor_info *info;
    for (size_t i = 0, used = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->kind == JF_KIND_GPU && info->in_total)
            used += (size_t)snprintf(listed + used, sizeof listed - used, "%s%s", used ? " " : "",
                                     info->name);
    jf_sensors_free(sensors);
    require(strcmp(listed, expected) == 0, "%s=%s gives \"%s\", not \"%s\"", variable, value,
            listed, expected);
}

#endif
