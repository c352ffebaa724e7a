#include "sensor/cpu_model.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "sensor/sysfs.h"

typedef struct {
    const char *maker;
    long family;
    long models[4]; /* Up to four; for a family with none listed, first_model to last_model. */
    long first_model, last_model, first_stepping;
    double idle_watts, busy_watts;
} coefficients;

/* Watts per virtual CPU from Cloud Carbon Footprint (March 2024), which derives them from
 * SPECpower results. The first row that matches applies. */
static const coefficients table[] = {
    {"GenuineIntel", 6, {0x2a, 0x2d}, .idle_watts = 2.17, 8.58},             /* Sandy Bridge */
    {"GenuineIntel", 6, {0x3a, 0x3e}, .idle_watts = 3.04, 8.25},             /* Ivy Bridge */
    {"GenuineIntel", 6, {0x3c, 0x3f, 0x45, 0x46}, .idle_watts = 1.00, 4.74}, /* Haswell */
    {"GenuineIntel", 6, {0x3d, 0x47, 0x4f, 0x56}, .idle_watts = 0.71, 3.69}, /* Broadwell */
    {"GenuineIntel", 6, {0x55}, .first_stepping = 5, 0.64, 3.97},            /* Cascade Lake */
    {"GenuineIntel", 6, {0x4e, 0x55, 0x5e}, .idle_watts = 0.65, 4.26},       /* Skylake */
    {"GenuineIntel", 6, {0x8e, 0x9e}, .idle_watts = 1.14, 5.42},             /* Coffee Lake */
    {"AuthenticAMD", 0x17, {0}, 0x00, 0x2f, 0, 0.82, 2.55},                  /* Zen */
    {"AuthenticAMD", 0x17, {0}, 0x30, 0xff, 0, 0.47, 1.69},                  /* Zen 2 */
    {"AuthenticAMD", 0x19, {0}, 0x00, 0x0f, 0, 0.45, 2.02},                  /* Zen 3 */
    {"AuthenticAMD", 0x19, {0}, 0x20, 0x5f, 0, 0.45, 2.02},                  /* Zen 3 */
    {"0x41", 8, {0xd0c}, .idle_watts = 0.47, 1.69},                          /* Graviton 2 */
};

/* Its average over AWS's processors. */
static const coefficients unknown_cpu = {.idle_watts = 0.74, .busy_watts = 3.5};

/* The value of the first "KEY : VALUE" line, where x86 and Arm each have a key of their own. */
static const char *field(jf_sensors *sensors, const char *cpuinfo, const char *x86_key,
                         const char *arm_key) {
    for (const char *line = cpuinfo; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const size_t key_length = strcspn(line, "\t:\n");
        const char *keys[] = {x86_key, arm_key};
        for (size_t i = 0; i < JF_COUNT_OF(keys); i++) {
            if (strlen(keys[i]) != key_length || strncmp(line, keys[i], key_length) != 0)
                continue;
            const char *value = line + key_length + strspn(line + key_length, "\t: ");
            return jf_sensors_text(sensors, "%.*s", (int)strcspn(value, "\n"), value);
        }
    }
    return "";
}

static bool has_model(const coefficients *row, long model) {
    for (size_t i = 0; i < JF_COUNT_OF(row->models) && row->models[i]; i++)
        if (row->models[i] == model)
            return true;
    return !row->models[0] && row->first_model <= model && model <= row->last_model;
}

static int64_t usable_cpus(pid_t process_id) {
    cpu_set_t allowed;
    return sched_getaffinity(process_id, sizeof allowed, &allowed) == 0
               ? CPU_COUNT(&allowed)
               : sysconf(_SC_NPROCESSORS_ONLN);
}

static int64_t first_usable_cpu(pid_t process_id) {
    cpu_set_t allowed;
    if (sched_getaffinity(process_id, sizeof allowed, &allowed) == 0)
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed))
                return (int64_t)cpu;
    return 0;
}

jf_cpu_model jf_cpu_model_detect(jf_sensors *sensors) {
    char cpuinfo[2048] = "";
    jf_sysfs_text(sensors->env.procfs_root, "cpuinfo", cpuinfo, sizeof cpuinfo);
    const char *name = field(sensors, cpuinfo, "model name", "Processor");
    const char *maker = field(sensors, cpuinfo, "vendor_id", "CPU implementer");
    const long family = strtol(field(sensors, cpuinfo, "cpu family", "CPU architecture"), NULL, 0);
    const long model = strtol(field(sensors, cpuinfo, "model", "CPU part"), NULL, 0);
    const long stepping = strtol(field(sensors, cpuinfo, "stepping", "CPU revision"), NULL, 0);

    const coefficients *found = &unknown_cpu;
    for (size_t i = 0; i < JF_COUNT_OF(table) && found == &unknown_cpu; i++)
        if (strcmp(table[i].maker, maker) == 0 && table[i].family == family &&
            has_model(&table[i], model) && stepping >= table[i].first_stepping)
            found = &table[i];
    return (jf_cpu_model){.name = *name ? name : "unnamed CPU",
                          .cpu_count = usable_cpus(sensors->env.process_id),
                          .idle_watts_per_cpu = found->idle_watts,
                          .busy_watts_per_cpu = found->busy_watts,
                          .first_cpu = first_usable_cpu(sensors->env.process_id)};
}

jf_cpu_maker jf_cpu_maker_detect(const jf_sensors *sensors) {
    char alias[32];
    if (!jf_sysfs_text(sensors->env.sysfs_root, "devices/system/cpu/modalias", alias, sizeof alias))
        return JF_MAKER_UNKNOWN;
    /* The kernel numbers AMD 2 and Hygon 9. */
    return strstr(alias, "ven0002") || strstr(alias, "ven0009") ? JF_MAKER_AMD : JF_MAKER_OTHER;
}
