/* The busy time of all CPUs, which shows how much of the machine's work is not the job's. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sensor/sysfs.h"

static const double READ_S = 0.1;

/* The columns of /proc/stat that we need. USER and NICE already hold the time of guests. */
enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, HARD_IRQ, SOFT_IRQ, COLUMN_COUNT };

static bool read_busy_ticks(void *file, int64_t *busy_ticks) {
    char text[256];
    if (!jf_sysfs_read_text(file, text, sizeof text) || strncmp(text, "cpu ", 4) != 0)
        return false;
    uint64_t ticks[COLUMN_COUNT];
    char *next = text + 4, *end;
    for (int column = 0; column < COLUMN_COUNT; column++, next = end) {
        ticks[column] = strtoull(next, &end, 10);
        if (end == next)
            return false;
    }
    const uint64_t busy =
        ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[HARD_IRQ] + ticks[SOFT_IRQ];
    /* Some sandboxes keep no account and show zeros. */
    if (busy > INT64_MAX || busy + ticks[IDLE] == 0)
        return false;
    *busy_ticks = (int64_t)busy;
    return true;
}

void jf_machine_cpu_open(jf_sensors *sensors) {
    jf_sysfs_file *file = jf_sysfs_open(sensors, sensors->env.procfs_root, "stat");
    int64_t busy_ticks;
    if (!file || !read_busy_ticks(file, &busy_ticks))
        return;
    const double tick_s = 1.0 / (double)sysconf(_SC_CLK_TCK);
    const jf_sensor_info info = {"machine", "procfs", "busy time of all CPUs", .kind = JF_KIND_CPU};
    const jf_series series = {info, JF_MACHINE_CPU, tick_s, .update_s = tick_s};
    jf_sensors_add(sensors, (jf_probe){series, read_busy_ticks, file, READ_S});
}
