#include "sensor/gpu_choice.h"

#include <stdlib.h>
#include <string.h>

#include "base/line.h"

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_uuid(const char *text) {
    return (strncasecmp(text, "GPU-", 4) == 0 || strncmp(text, "MIG-", 4) == 0) && text[4];
}

jf_status jf_gpu_choice_parse(jf_sensors *sensors, jf_error *err) {
    const char *list = sensors->env.gpus;
    if (!list || strcmp(list, "all") == 0 || strcmp(list, "none") == 0)
        return JF_OK;
    for (const char *next = list;; next++) {
        next += strspn(next, " ");
        const size_t length = strcspn(next, ", ");
        const char *text = jf_sensors_text(sensors, "%.*s", (int)length, next);
        next += length + strspn(next + length, " ");
        const char *number = strncmp(text, "gpu", 3) == 0 ? text + 3 : text;
        if (!(is_number(number) || is_uuid(text)) || (*next && *next != ','))
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "GPUs are chosen by \"all\", \"none\", or their numbers or UUIDs joined "
                           "by commas, not by \"%s\"",
                           list);
        const char *sought =
            is_uuid(text) ? text : jf_sensors_text(sensors, "gpu%lu", strtoul(number, NULL, 10));
        if (!jf_array_push(&sensors->chosen_gpus, (jf_chosen_gpu){text, .sought = sought}))
            return jf_fail_memory(err);
        if (!*next)
            return JF_OK;
    }
}

bool jf_gpu_is_chosen(jf_sensors *sensors, const char *sensor_name, const char *uuid,
                      bool usually) {
    if (!sensors->env.gpus)
        return usually;
    bool is_chosen = strcmp(sensors->env.gpus, "all") == 0;
    for (size_t i = 0; i < sensors->chosen_gpus.count; i++) {
        jf_chosen_gpu *entry = &sensors->chosen_gpus.items[i];
        if (strcmp(entry->sought, sensor_name) != 0 &&
            strncasecmp(entry->sought, uuid, strlen(entry->sought)) != 0)
            continue;
        entry->sensor_name = sensor_name;
        entry->card_count++;
        is_chosen = true;
    }
    return is_chosen;
}

static jf_status fail_for_absence(const jf_sensors *sensors, const char *text, jf_error *err) {
    jf_line names = "";
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->kind == JF_KIND_GPU)
            jf_line_list(names, info->name);
    return *names
               ? jf_fail(err, JF_BAD_ARGUMENT, "there is no GPU %s; `jouleflow sensors` lists %s",
                         text, names)
               : jf_fail(err, JF_UNAVAILABLE,
                         "there is no GPU %s, and none can be read; `jouleflow sensors` says why",
                         text);
}

jf_status jf_gpu_choice_check(const jf_sensors *sensors, jf_error *err) {
    for (size_t i = 0; i < sensors->chosen_gpus.count; i++) {
        const jf_chosen_gpu *entry = &sensors->chosen_gpus.items[i];
        if (entry->card_count == 0)
            return fail_for_absence(sensors, entry->text, err);
        if (entry->card_count > 1)
            return jf_fail(err, JF_BAD_ARGUMENT, "the UUIDs of %u GPUs start with %s; give more",
                           entry->card_count, entry->text);
        if (!jf_sensors_find(sensors, entry->sensor_name))
            return jf_fail(err, JF_UNAVAILABLE, "%s was chosen, but reports no power or energy",
                           entry->sensor_name);
    }
    return JF_OK;
}
