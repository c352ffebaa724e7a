#include "record/notes.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/line.h"
#include "record/git_commit.h"
#include "sensor/sysfs.h"

static bool note(jf_run_info *run, jf_arena *arena, const char *name, const char *value) {
    if (!value || !*value)
        return true;
    const char *earlier = run->notes ? run->notes : "";
    run->notes = jf_arena_printf(arena, "%s%s%s=%.*s", earlier, *earlier ? "\n" : "", name,
                                 (int)strcspn(value, "\n"), value);
    return run->notes != NULL;
}

static int is_cpu(const struct dirent *entry) {
    const char *name = entry->d_name;
    return strncmp(name, "cpu", 3) == 0 && '0' <= name[3] && name[3] <= '9';
}

static void list_governors(const char *sysfs_root, jf_arena *scratch, jf_line governors) {
    const char *folder = jf_arena_printf(scratch, "%s/devices/system/cpu", sysfs_root);
    struct dirent **cpus = NULL;
    const int count = folder ? scandir(folder, &cpus, is_cpu, versionsort) : 0;
    for (int i = 0; i < count; i++) {
        const char *policy = jf_arena_printf(scratch, "%s/%s/cpufreq", folder, cpus[i]->d_name);
        char governor[64] = "";
        if (policy)
            jf_sysfs_text(policy, "scaling_governor", governor, sizeof governor);
        if (*governor)
            jf_line_list(governors, governor);
        free(cpus[i]);
    }
    free(cpus);
}

static bool note_gpus(jf_run_info *run, jf_sensors *sensors) {
    const char *names = "";
    for (size_t i = 0; i < sensors->gpu_settings.count; i++) {
        const jf_gpu_settings *gpu = &sensors->gpu_settings.items[i];
        jf_line driver_key = "", limit_key = "", limit = "";
        jf_line_append(driver_key, "%s.driver", gpu->sensor_name);
        jf_line_append(limit_key, "%s.power_limit_watts", gpu->sensor_name);
        if (gpu->power_limit_watts > 0)
            jf_line_append(limit, "%.0f", gpu->power_limit_watts);
        names = jf_sensors_text(sensors, "%s%s%s", names, i ? ", " : "", gpu->model);
        if (!note(run, &sensors->arena, driver_key, gpu->driver) ||
            !note(run, &sensors->arena, limit_key, limit))
            return false;
    }
    return note(run, &sensors->arena, "gpu_names", names);
}

/* A script may be run from outside its repository, or from inside another. */
static const char *commit_of(const char *script, jf_arena *scratch) {
    const char *commit = script ? jf_git_commit(script, scratch) : NULL;
    return commit ? commit : jf_git_commit(".", scratch);
}

bool jf_run_take_notes(jf_run_info *run, jf_sensors *sensors, const char *script) {
    jf_arena scratch = {0}, *arena = &sensors->arena;
    struct utsname host = {0};
    uname(&host);
    jf_line governors = "";
    list_governors(sensors->env.sysfs_root, &scratch, governors);
    /* What code a process was started from cannot be told afterwards. */
    const char *commit = run->process_id ? NULL : commit_of(script, &scratch);
    const bool ok = note(run, arena, "version.jouleflow", jf_version()) &&
                    note(run, arena, "kernel", host.release) &&
                    note(run, arena, "cpu_governor", governors) &&
                    note(run, arena, "git_commit", commit) && note_gpus(run, sensors);
    jf_arena_free(&scratch);
    return ok;
}
