/* The RAPL counters through perf's power PMU, for the zones that powercap did not give. */
#include <errno.h>
#include <linux/perf_event.h>
#include <locale.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "sensor/cpu_model.h"
#include "sensor/rapl_zone.h"
#include "sensor/sysfs.h"

static const char ACCESS_ADVICE[] =
    "perf: this user may not count energy events, which are the other way to the RAPL counters.\n"
    "To let every user count events of the whole machine:\n"
    "  sudo sysctl kernel.perf_event_paranoid=0\n"
    "To keep the access after a reboot:\n"
    "  echo kernel.perf_event_paranoid=0 | sudo tee /etc/sysctl.d/70-perf.conf\n"
    "In a container, pass --cap-add PERFMON instead.";

typedef struct {
    const char *name, *zone_name;
    bool is_per_package;
} power_event;

static const power_event events[] = {
    {"energy-pkg", "package", true}, {"energy-cores", "core", true}, {"energy-gpu", "uncore", true},
    {"energy-ram", "dram", true},    {"energy-psys", "psys", false},
};

/* A CPU through which one package or die is read. */
typedef struct {
    int cpu;
    long package, die;
} outlet;

typedef struct {
    const char *folder;
    int64_t type;
    JF_ARRAY(outlet) outlets;
    bool advised;
} power_pmu;

static void add_outlet(jf_sensors *sensors, power_pmu *pmu, int cpu) {
    int64_t package;
    if (!jf_sysfs_number(
            sensors->env.sysfs_root,
            jf_sensors_text(sensors, "devices/system/cpu/cpu%d/topology/physical_package_id", cpu),
            &package))
        package = (int64_t)pmu->outlets.count;
    long die = 0;
    for (size_t i = 0; i < pmu->outlets.count; i++)
        die += pmu->outlets.items[i].package == package;
    /* On AMD every die repeats the counter of its socket. */
    if (die == 0 || jf_cpu_maker_detect(sensors) != JF_MAKER_AMD)
        sensors->out_of_memory |= !jf_array_push(&pmu->outlets, (outlet){cpu, package, die});
}

/* The mask is a list such as "0,24" or "0-1". */
static void find_outlets(jf_sensors *sensors, power_pmu *pmu) {
    char mask[1024] = "", *rest = mask;
    jf_sysfs_text(pmu->folder, "cpumask", mask, sizeof mask);
    for (char *entry, *end; (entry = strtok_r(rest, ",", &rest));) {
        const long first = strtol(entry, &end, 10);
        if (end == entry || first < 0)
            return;
        const long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last && cpu - first < CPU_SETSIZE; cpu++)
            add_outlet(sensors, pmu, (int)cpu);
    }
}

/* The host program's locale may have a decimal comma. */
static double parse_scale(const char *text) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    char *end;
    const double scale = strtod_l(text, &end, plain);
    freelocale(plain);
    return *end ? NAN : scale;
}

static bool read_event(jf_sensors *sensors, const power_pmu *pmu, const char *name,
                       struct perf_event_attr *attributes, double *unit_joules) {
    char code[64], scale[64];
    if (!jf_sysfs_text(pmu->folder, jf_sensors_text(sensors, "events/%s", name), code,
                       sizeof code) ||
        !jf_sysfs_text(pmu->folder, jf_sensors_text(sensors, "events/%s.scale", name), scale,
                       sizeof scale) ||
        strncmp(code, "event=", 6) != 0)
        return false;
    *attributes = (struct perf_event_attr){.type = (uint32_t)pmu->type,
                                           .size = sizeof *attributes,
                                           .config = strtoull(code + 6, NULL, 0)};
    *unit_joules = parse_scale(scale);
    return *unit_joules > 0 && isfinite(*unit_joules);
}

static bool read_count(void *descriptor, int64_t *raw) {
    uint64_t count;
    if (read(*(int *)descriptor, &count, sizeof count) != (ssize_t)sizeof count)
        return false;
    *raw = (int64_t)(count & INT64_MAX);
    return true;
}

static void close_counter(void *descriptor) {
    close(*(int *)descriptor);
}

/* The two routes may number packages and dies differently, so names alone cannot settle this. */
static bool powercap_gave_all(const jf_sensors *sensors, const power_pmu *pmu,
                              jf_sensor_kind kind) {
    size_t given_count = 0;
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        given_count += info->in_total && info->kind == kind;
    return given_count >= pmu->outlets.count;
}

static void add_counter(jf_sensors *sensors, power_pmu *pmu, const power_event *event, outlet at) {
    const jf_rapl_zone zone = {event->zone_name, event->is_per_package, at.package, at.die};
    jf_series series = jf_rapl_series(
        sensors, zone, "perf", jf_sensors_text(sensors, "%s on CPU %d", event->name, at.cpu));
    series.range = INT64_MAX;
    struct perf_event_attr attributes;
    int *descriptor = jf_sensors_alloc(sensors, sizeof *descriptor);
    if (!descriptor || jf_sensors_find(sensors, series.sensor.name) ||
        (series.sensor.in_total && powercap_gave_all(sensors, pmu, series.sensor.kind)) ||
        !read_event(sensors, pmu, event->name, &attributes, &series.unit))
        return;
    *descriptor = sensors->env.open_perf_event(&attributes, at.cpu);
    if (*descriptor >= 0) {
        if (jf_sensors_own(sensors, close_counter, descriptor))
            jf_sensors_add(sensors, (jf_probe){series, read_count, .state = descriptor});
    } else if (series.sensor.in_total && !pmu->advised) {
        pmu->advised = true;
        jf_sensors_advise(sensors, errno == EACCES || errno == EPERM
                                       ? ACCESS_ADVICE
                                       : jf_sensors_text(sensors, "perf: cannot count %s: %s.",
                                                         series.sensor.detail, strerror(errno)));
    }
}

void jf_perf_open(jf_sensors *sensors) {
    power_pmu pmu = {.folder =
                         jf_sensors_text(sensors, "%s/devices/power", sensors->env.sysfs_root)};
    if (!jf_sysfs_number(pmu.folder, "type", &pmu.type))
        return;
    find_outlets(sensors, &pmu);
    for (size_t i = 0; i < pmu.outlets.count; i++)
        for (size_t event = 0; event < JF_COUNT_OF(events); event++)
            if (events[event].is_per_package || i == 0)
                add_counter(sensors, &pmu, &events[event], pmu.outlets.items[i]);
    free(pmu.outlets.items);
}
