#include "sensor/sensors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sensor/cpu_model.h"

/* In order of preference: a driver can see what the earlier ones have covered. */
static void (*const drivers[])(jf_sensors *) = {
    jf_rapl_open,
    jf_cpu_time_open,
};

jf_sensor_env jf_sensor_env_default(void) {
    const char *root = secure_getenv("JOULEFLOW_SYSFS");
    return (jf_sensor_env){.sysfs_root = root && *root ? root : "/sys", .procfs_root = "/proc"};
}

jf_status jf_sensors_open_in(const jf_sensor_env *env, jf_sensors **opened, jf_error *err) {
    jf_sensors *sensors = calloc(1, sizeof *sensors);
    if (!sensors)
        return jf_fail_memory(err);
    sensors->env = *env;
    /* The job may change its working folder or its environment while we read. */
    char *absolute_root = realpath(env->sysfs_root, NULL);
    sensors->env.sysfs_root =
        jf_sensors_text(sensors, "%s", absolute_root ? absolute_root : env->sysfs_root);
    free(absolute_root);
    sensors->cpu = jf_cpu_model_detect(sensors);
    for (size_t i = 0; i < JF_COUNT_OF(drivers); i++)
        drivers[i](sensors);
    if (sensors->out_of_memory) {
        jf_sensors_free(sensors);
        return jf_fail_memory(err);
    }
    *opened = sensors;
    return JF_OK;
}

jf_status jf_sensors_open(jf_sensors **sensors, jf_error *err) {
    const jf_sensor_env env = jf_sensor_env_default();
    return jf_sensors_open_in(&env, sensors, err);
}

void jf_sensors_free(jf_sensors *sensors) {
    if (!sensors)
        return;
    for (size_t i = sensors->resources.count; i-- > 0;)
        sensors->resources.items[i].release(sensors->resources.items[i].state);
    free(sensors->resources.items);
    free(sensors->probes.items);
    free(sensors->advice.items);
    jf_arena_free(&sensors->arena);
    free(sensors);
}

static bool gives_joules(const jf_series *series) {
    return series->quantity == JF_ENERGY || series->quantity == JF_POWER ||
           (series->sensor.estimated && series->sensor.in_total);
}

const jf_sensor_info *jf_sensors_get(const jf_sensors *sensors, size_t index) {
    const char *listed_name = "";
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        if (!gives_joules(series) || strcmp(series->sensor.name, listed_name) == 0)
            continue;
        if (index-- == 0)
            return &series->sensor;
        listed_name = series->sensor.name;
    }
    return NULL;
}

const char *jf_sensors_advice(const jf_sensors *sensors, size_t index) {
    return index < sensors->advice.count ? sensors->advice.items[index] : NULL;
}

bool jf_sensors_measure(const jf_sensors *sensors, jf_sensor_kind kind) {
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->kind == kind && info->in_total && !info->estimated)
            return true;
    return false;
}

const char *jf_sensors_text(jf_sensors *sensors, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = jf_arena_vprintf(&sensors->arena, format, arguments);
    va_end(arguments);
    sensors->out_of_memory |= !text;
    return text ? text : "";
}

void *jf_sensors_alloc(jf_sensors *sensors, size_t bytes) {
    void *room = jf_arena_alloc(&sensors->arena, 1, bytes);
    sensors->out_of_memory |= !room;
    return room;
}

void jf_sensors_add(jf_sensors *sensors, jf_probe probe) {
    sensors->out_of_memory |= !jf_array_push(&sensors->probes, probe);
}

void jf_sensors_advise(jf_sensors *sensors, const char *advice) {
    sensors->out_of_memory |= !jf_array_push(&sensors->advice, advice);
}

bool jf_sensors_own(jf_sensors *sensors, void (*release)(void *state), void *state) {
    if (jf_array_push(&sensors->resources, (jf_sensor_resource){release, state}))
        return true;
    release(state);
    sensors->out_of_memory = true;
    return false;
}
