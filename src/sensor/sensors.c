#include "sensor/sensors.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/size.h"
#include "sensor/cpu_model.h"
#include "sensor/gpu_choice.h"
#include "sensor/process_tree.h"

static const struct {
    const char *source;
    void (*open)(jf_sensors *sensors);
} drivers[] = {
#define JF_DRIVER(name, source) {source, jf_##name##_open},
#include "sensor/drivers.inc"
#undef JF_DRIVER
};

static int open_perf_event(struct perf_event_attr *event, int cpu) {
    return (int)syscall(SYS_perf_event_open, event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

jf_sensor_env jf_sensor_env_default(void) {
    const char *root = secure_getenv("JOULEFLOW_SYSFS");
    return (jf_sensor_env){.sysfs_root = root && *root ? root : "/sys",
                           .procfs_root = "/proc",
                           .skipped_drivers = secure_getenv("JOULEFLOW_SKIP_SENSORS"),
                           .open_perf_event = open_perf_event};
}

static bool is_skipped(const jf_sensor_env *env, const char *source) {
    return source && env->skipped_drivers && strstr(env->skipped_drivers, source);
}

static void drop_needless_advice(jf_sensors *sensors) {
    size_t kept = 0;
    for (size_t i = 0; i < sensors->advice.count; i++) {
        const char *name = sensors->advice.items[i].needless_with;
        if (!name || !(strcmp(name, "cpu") == 0 ? jf_sensors_measure(sensors, JF_KIND_CPU)
                                                : jf_sensors_find(sensors, name) != NULL))
            sensors->advice.items[kept++] = sensors->advice.items[i];
    }
    sensors->advice.count = kept;
}

static jf_status open_drivers(jf_sensors *sensors, jf_error *err) {
    sensors->cpu = jf_cpu_model_detect(sensors);
    sensors->job = jf_process_tree_open(sensors);
    if (!sensors->job)
        return jf_fail_memory(err);
    JF_TRY(jf_gpu_choice_parse(sensors, err));
    for (size_t i = 0; i < JF_COUNT_OF(drivers); i++)
        if (!is_skipped(&sensors->env, drivers[i].source))
            drivers[i].open(sensors);
    drop_needless_advice(sensors);
    return sensors->out_of_memory ? jf_fail_memory(err) : jf_gpu_choice_check(sensors, err);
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
    sensors->env.gpus = env->gpus ? jf_sensors_text(sensors, "%s", env->gpus) : NULL;
    const jf_status status = open_drivers(sensors, err);
    if (status == JF_OK)
        *opened = sensors;
    else
        jf_sensors_free(sensors);
    return status;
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
    free(sensors->chosen_gpus.items);
    free(sensors->warnings.items);
    free(sensors->card_users.items);
    free(sensors->advice.items);
    free(sensors->claimed_parts.items);
    free(sensors->gpu_settings.items);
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
    return index < sensors->advice.count ? sensors->advice.items[index].text : NULL;
}

bool jf_sensors_measure(const jf_sensors *sensors, jf_sensor_kind kind) {
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->kind == kind && info->in_total && !info->estimated)
            return true;
    return false;
}

const jf_sensor_info *jf_sensors_find(const jf_sensors *sensors, const char *name) {
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        if (gives_joules(series) && strcmp(series->sensor.name, name) == 0)
            return &series->sensor;
    }
    return NULL;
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
    /* A counter that is outside the total gets no rows, so it needs no fine detail. */
    if (probe.series.quantity == JF_ENERGY && !probe.series.sensor.in_total)
        probe.read_s = JF_MAX(probe.read_s, 0.1);
    sensors->out_of_memory |= !jf_array_push(&sensors->probes, probe);
}

void jf_sensors_advise(jf_sensors *sensors, const char *advice) {
    jf_sensors_advise_unless(sensors, NULL, advice);
}

void jf_sensors_warn(jf_sensors *sensors, const char *warning) {
    sensors->out_of_memory |= !jf_array_push(&sensors->warnings, warning);
}

void jf_sensors_advise_unless(jf_sensors *sensors, const char *sensor_name, const char *advice) {
    sensors->out_of_memory |=
        !jf_array_push(&sensors->advice, (jf_sensor_advice){advice, sensor_name});
}

void jf_sensors_claim(jf_sensors *sensors, const char *part) {
    sensors->out_of_memory |= !jf_array_push(&sensors->claimed_parts, part);
}

bool jf_sensors_claimed(const jf_sensors *sensors, const char *part) {
    for (size_t i = 0; i < sensors->claimed_parts.count; i++)
        if (strcmp(sensors->claimed_parts.items[i], part) == 0)
            return true;
    return false;
}

const char *jf_sensors_name_gpu(jf_sensors *sensors) {
    return jf_sensors_text(sensors, "gpu%u", sensors->named_gpu_count++);
}

void jf_sensors_note_gpu(jf_sensors *sensors, const jf_sensor_info *gpu, const char *model,
                         const char *driver, double power_limit_watts) {
    const jf_gpu_settings settings = {gpu->name, jf_sensors_text(sensors, "%s", model),
                                      jf_sensors_text(sensors, "%s", driver), power_limit_watts};
    if (gpu->in_total)
        sensors->out_of_memory |= !jf_array_push(&sensors->gpu_settings, settings);
}

bool jf_sensors_own(jf_sensors *sensors, void (*release)(void *state), void *state) {
    if (jf_array_push(&sensors->resources, (jf_sensor_resource){release, state}))
        return true;
    release(state);
    sensors->out_of_memory = true;
    return false;
}
