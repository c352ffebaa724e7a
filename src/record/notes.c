#include "record/notes.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/line.h"
#include "record/git_commit.h"
#include "sensor/sysfs.h"

bool jf_run_note(jf_run_info *run, jf_arena *arena, const char *name, const char *value) {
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

bool jf_run_describe_machine(jf_run_info *run, const char *sysfs_root, jf_arena *arena) {
    jf_arena scratch = {0};
    struct utsname host = {0};
    uname(&host);
    jf_line governors = "";
    list_governors(sysfs_root, &scratch, governors);
    const bool ok = jf_run_note(run, arena, "version.jouleflow", jf_version()) &&
                    jf_run_note(run, arena, "kernel", host.release) &&
                    jf_run_note(run, arena, "cpu_governor", governors) &&
                    jf_run_note(run, arena, "git_commit", jf_git_commit(".", &scratch));
    jf_arena_free(&scratch);
    return ok;
}

bool jf_run_describe_gpu(jf_run_info *run, const char *sensor, const char *driver,
                         double power_limit_watts, jf_arena *arena) {
    jf_line driver_key = "", limit_key = "", limit = "";
    jf_line_append(driver_key, "%s.driver", sensor);
    jf_line_append(limit_key, "%s.power_limit_watts", sensor);
    if (power_limit_watts > 0)
        jf_line_append(limit, "%.0f", power_limit_watts);
    return jf_run_note(run, arena, driver_key, driver) && jf_run_note(run, arena, limit_key, limit);
}
