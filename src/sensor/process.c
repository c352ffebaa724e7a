#include "sensor/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "sensor/sysfs.h"

/* Positions in /proc/PID/stat, counted from 1 as in proc(5). */
enum { PARENT = 4, REAPED_USER = 16, REAPED_SYSTEM = 17, THREAD_COUNT = 20, START = 22 };

/* The kernel gives its first PID namespace this inode number. */
static const ino_t HOST_NAMESPACE = 0xEFFFFFFC;

static int64_t stat_field(const char *name_end, int position) {
    const char *next = name_end;
    for (int passed = 2; next && passed < position; passed++)
        next = strchr(next + 1, ' ');
    return next ? strtoll(next, NULL, 10) : 0;
}

static bool read_file(const char *procfs_root, pid_t id, const char *file, char *text,
                      size_t capacity) {
    char name[32];
    snprintf(name, sizeof name, "%d/%s", id, file);
    return jf_sysfs_text(procfs_root, name, text, capacity);
}

bool jf_process_read(const char *procfs_root, pid_t id, jf_process_status *status) {
    char text[512];
    if (!read_file(procfs_root, id, "stat", text, sizeof text))
        return false;
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || !name_end[1])
        return false;
    *status = (jf_process_status){
        .parent_id = (pid_t)stat_field(name_end, PARENT),
        .start_ticks = stat_field(name_end, START),
        .reaped_ns = (stat_field(name_end, REAPED_USER) + stat_field(name_end, REAPED_SYSTEM)) *
                     (JF_NS_PER_S / sysconf(_SC_CLK_TCK)),
        /* A process lives on in its other threads after the first has ended. */
        .is_zombie =
            (name_end[2] == 'Z' || name_end[2] == 'X') && stat_field(name_end, THREAD_COUNT) <= 1,
    };
    snprintf(status->name, sizeof status->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

static long process_of_thread(const char *procfs_root, pid_t id) {
    static const char KEY[] = "\nTgid:";
    char text[512];
    const char *line =
        read_file(procfs_root, id, "status", text, sizeof text) ? strstr(text, KEY) : NULL;
    return line ? strtol(line + strlen(KEY), NULL, 10) : id;
}

jf_status jf_process_find(const char *procfs_root, pid_t id, jf_process_status *status,
                          jf_error *err) {
    if (id <= 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "a process id is above 0, and %d is not", id);
    if (!jf_process_read(procfs_root, id, status))
        /* Signal 0 is never delivered. */
        return kill(id, 0) == 0 || errno == EPERM
                   ? jf_fail(err, JF_UNAVAILABLE,
                             "process %d is hidden in %s; measure it as its own user", id,
                             procfs_root)
                   : jf_fail(err, JF_BAD_ARGUMENT,
                             "there is no process %d; it has ended, or is in another container",
                             id);
    const long process_id = process_of_thread(procfs_root, id);
    if (process_id != id)
        return jf_fail(err, JF_BAD_ARGUMENT, "%d is a thread; give its process, which is %ld", id,
                       process_id);
    return status->is_zombie
               ? jf_fail(err, JF_BAD_ARGUMENT, "process %d has ended, and is a zombie", id)
               : JF_OK;
}

bool jf_process_has_ended(const char *procfs_root, pid_t id, int64_t start_ticks) {
    jf_process_status now;
    if (!jf_process_read(procfs_root, id, &now))
        return errno != EMFILE && errno != ENFILE && errno != ENOMEM;
    return now.is_zombie || now.start_ticks != start_ticks;
}

const char *jf_job_variable(jf_sensors *sensors, const char *name) {
    const jf_sensor_env *env = &sensors->env;
    if (!env->process_id)
        return getenv(name);
    FILE *file =
        fopen(jf_sensors_text(sensors, "%s/%d/environ", env->procfs_root, env->process_id), "re");
    if (!file)
        return NULL;
    const size_t length = strlen(name);
    const char *value = NULL;
    char *entry = NULL;
    for (size_t capacity = 0; !value && getdelim(&entry, &capacity, '\0', file) > 0;)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            value = jf_sensors_text(sensors, "%s", entry + length + 1);
    free(entry);
    fclose(file);
    return value;
}

bool jf_has_host_process_ids(const jf_sensor_env *env) {
    char path[256];
    struct stat space;
    snprintf(path, sizeof path, "%s/self/ns/pid", env->procfs_root);
    return stat(path, &space) == 0 && space.st_ino == HOST_NAMESPACE;
}
