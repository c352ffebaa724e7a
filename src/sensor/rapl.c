/* Intel's and AMD's energy counters, through the powercap tree. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sensor/cpu_model.h"
#include "sensor/rapl_zone.h"
#include "sensor/sysfs.h"

static const char ACCESS_COMMANDS[] =
    "  sudo groupadd -f rapl\n"
    "  sudo usermod -aG rapl \"$USER\"\n"
    "  sudo chgrp rapl /sys/class/powercap/intel-rapl*:*/*energy*_uj\n"
    "  sudo chmod g+r /sys/class/powercap/intel-rapl*:*/*energy*_uj\n"
    "Then log in again. To keep the access after a reboot:\n"
    "  echo 'ACTION==\"add\", SUBSYSTEM==\"powercap\", KERNEL==\"intel-rapl*:*\", "
    "RUN+=\"/bin/chgrp rapl /sys/%p/energy_uj /sys/%p/max_energy_range_uj\", "
    "RUN+=\"/bin/chmod g+r /sys/%p/energy_uj /sys/%p/max_energy_range_uj\"' "
    "| sudo tee /etc/udev/rules.d/70-rapl.rules";

static const char MOUNT_COMMANDS[] =
    "  docker run -v /sys/class/powercap:/host/sys/class/powercap:ro \\\n"
    "    -v /sys/devices/virtual/powercap:/host/sys/devices/virtual/powercap:ro \\\n"
    "    -e JOULEFLOW_SYSFS=/host/sys ...";

typedef struct {
    const char *folder;
    char name[64];
    char parent_name[64]; /* Empty at the top level. */
    long package, die;    /* Of the zone or its parent; -1 where that has none. */
    jf_sysfs_file *counter;
    int failure; /* The errno that made it unreadable, or 0. */
} zone;

static long number_after(const char *name, const char *word) {
    const char *found = strstr(name, word);
    return found ? strtol(found + strlen(word), NULL, 10) : -1;
}

static zone read_zone(jf_sensors *sensors, const char *folder) {
    zone z = {.folder = folder};
    if (!jf_sysfs_text(folder, "name", z.name, sizeof z.name)) {
        z.failure = errno;
        return z;
    }
    const char *entry = strrchr(folder, '/'), *last_colon = strrchr(entry, ':');
    if (last_colon != strchr(entry, ':'))
        jf_sysfs_text(jf_sensors_text(sensors, "%.*s", (int)(last_colon - folder), folder), "name",
                      z.parent_name, sizeof z.parent_name);
    const char *top_name = *z.parent_name ? z.parent_name : z.name;
    z.package = number_after(top_name, strstr(top_name, "dram-") ? "dram-" : "package-");
    z.die = number_after(top_name, "-die-");
    /* A fault may pass, so only a counter that keeps failing is given up. */
    z.counter = jf_sysfs_open(sensors, folder, "energy_uj");
    int64_t value;
    for (int attempt = 0; z.counter && attempt < 3; attempt++)
        if (jf_sysfs_read_number(z.counter, &value) || errno == EINVAL)
            return z;
    z.failure = errno;
    return z;
}

/* With no word on the maker, the readings tell: a mirror's lies between two of its original. */
static bool reads_the_same(const zone *a, const zone *b) {
    int64_t before, between, after;
    return jf_sysfs_read_number(a->counter, &before) &&
           jf_sysfs_read_number(b->counter, &between) && jf_sysfs_read_number(a->counter, &after) &&
           before <= between && between <= after;
}

static bool is_package(const zone *z) {
    return strncmp(z->name, "package-", 8) == 0;
}

static bool is_same_zone(const zone *a, const zone *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(a->parent_name, b->parent_name) == 0;
}

/* The mmio route repeats a zone, and on AMD every die repeats the counter of its socket. */
static bool repeats(const zone *z, const zone *earlier, jf_cpu_maker maker) {
    if (earlier->failure)
        return false;
    if (is_same_zone(z, earlier))
        return true;
    const bool sibling_dies =
        is_package(z) && is_package(earlier) && z->package == earlier->package;
    return sibling_dies &&
           (maker == JF_MAKER_AMD || (maker == JF_MAKER_UNKNOWN && reads_the_same(earlier, z)));
}

static jf_series describe(jf_sensors *sensors, const zone *z) {
    const jf_rapl_zone place = {z->name, *z->parent_name, z->package, z->die};
    return jf_rapl_series(
        sensors, place, "rapl",
        jf_sensors_text(sensors, "%s%s%s", z->parent_name, *z->parent_name ? "/" : "", z->name));
}

static void add_zone(jf_sensors *sensors, const zone *z) {
    jf_series series = describe(sensors, z);
    series.unit = 1e-6;
    if (jf_sensors_find(sensors, series.sensor.name))
        return;
    if (!jf_sysfs_number(z->folder, "max_energy_range_uj", &series.range) || series.range < 0)
        series.range = 0;
    jf_sensors_add(sensors, (jf_probe){series, jf_sysfs_read_number, .state = z->counter});
}

static const char *explain_failure(jf_sensors *sensors, const zone *z) {
    if (z->failure == EACCES || z->failure == EPERM)
        return jf_sensors_text(sensors,
                               "RAPL: this user may not read %s/energy_uj (permission denied).\n"
                               "To grant access to one group:\n%s",
                               z->folder, ACCESS_COMMANDS);
    if (z->failure == ENOENT && !*z->name)
        return jf_sensors_text(sensors,
                               "RAPL: %s is a dangling link, because the container masks it.\n"
                               "Mount the host's tree under another name:\n%s",
                               z->folder, MOUNT_COMMANDS);
    return jf_sensors_text(sensors, "RAPL: cannot read %s/energy_uj: %s.", z->folder,
                           strerror(z->failure));
}

static void advise_on_first_loss(jf_sensors *sensors, const zone *zones, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool covered = !zones[i].failure;
        for (size_t other = 0; other < count && !covered; other++)
            covered = !zones[other].failure && is_same_zone(&zones[i], &zones[other]);
        if (!covered) {
            const char *lost = *zones[i].name ? describe(sensors, &zones[i]).sensor.name : "cpu";
            jf_sensors_advise_unless(sensors, lost, explain_failure(sensors, &zones[i]));
            return;
        }
    }
}

void jf_rapl_open(jf_sensors *sensors) {
    const char *folder = jf_sensors_text(sensors, "%s/class/powercap", sensors->env.sysfs_root);
    jf_sysfs_list direct, mmio;
    if (!jf_sysfs_find(sensors, folder, "intel-rapl:*", &direct) ||
        !jf_sysfs_find(sensors, folder, "intel-rapl-mmio:*", &mmio)) {
        jf_sensors_advise_unless(sensors, "cpu",
                                 jf_sensors_text(sensors,
                                                 "RAPL: cannot open %s: %s.\nVirtual machines, "
                                                 "WSL2 and most Arm CPUs have no powercap folder.",
                                                 folder, strerror(errno)));
        return;
    }
    const size_t count = direct.count + mmio.count;
    if (count == 0) {
        jf_sensors_advise_unless(sensors, "cpu",
                                 jf_sensors_text(sensors,
                                                 "RAPL: %s is empty, as in most virtual machines."
                                                 "\nOn real Intel or AMD hardware, load the "
                                                 "driver:\n  sudo modprobe intel_rapl_msr",
                                                 folder));
        return;
    }
    zone *zones = jf_sensors_alloc(sensors, count * sizeof *zones);
    if (!zones)
        return;
    const jf_cpu_maker maker = jf_cpu_maker_detect(sensors);
    for (size_t i = 0; i < count; i++) {
        zones[i] =
            read_zone(sensors, i < direct.count ? direct.paths[i] : mmio.paths[i - direct.count]);
        /* AMD's core zone covers a single core. */
        bool skip =
            zones[i].failure || (maker == JF_MAKER_AMD && strcmp(zones[i].name, "core") == 0);
        for (size_t earlier = 0; earlier < i && !skip; earlier++)
            skip = repeats(&zones[i], &zones[earlier], maker);
        if (!skip)
            add_zone(sensors, &zones[i]);
    }
    advise_on_first_loss(sensors, zones, count);
}
