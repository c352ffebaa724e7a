/* The supply rails of NVIDIA's Jetson modules, through their INA3221 monitors. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sensor/hwmon.h"

enum { CHANNEL_COUNT = 3 };
/* A reading is a transfer on a slow I2C bus. */
static const double READ_S = 0.05, OUTSIDE_TOTAL_READ_S = 0.25;

typedef enum {
    SHOWN, /* Unknown, or fed by another rail. */
    PART,  /* The parts add up to a module that has no monitor on its input. */
    INPUT,
} rail_role;

typedef struct {
    const char *label;
    rail_role role;
    jf_sensor_kind kind; /* JF_KIND_CPU for any rail that feeds the CPU, so none is estimated. */
} rail_type;

static const rail_type known_rails[] = {
    /* Orin Nano, Orin NX, Xavier NX and TX2 */
    {"VDD_IN", INPUT, JF_KIND_CPU},
    {"VDD_CPU_GPU_CV", PART, JF_KIND_CPU},
    {"VDD_SOC", PART, JF_KIND_OTHER},
    {"VDD_SYS_CPU", PART, JF_KIND_CPU},
    {"VDD_SYS_GPU", PART, JF_KIND_GPU},
    {"VDD_SYS_SOC", PART, JF_KIND_OTHER},
    {"VDD_SYS_DDR", PART, JF_KIND_RAM},
    /* Nano */
    {"POM_5V_IN", INPUT, JF_KIND_CPU},
    {"POM_5V_CPU", PART, JF_KIND_CPU},
    {"POM_5V_GPU", PART, JF_KIND_GPU},
    /* AGX Xavier */
    {"CPU", PART, JF_KIND_CPU},
    {"GPU", PART, JF_KIND_GPU},
    {"SOC", PART, JF_KIND_OTHER},
    {"CV", PART, JF_KIND_OTHER},
    {"VDDRQ", PART, JF_KIND_RAM},
    {"SYS5V", PART, JF_KIND_OTHER},
    /* AGX Orin, whose 5 V rail feeds the memory's, and AGX Thor */
    {"VDD_CPU_CV", PART, JF_KIND_CPU},
    {"VDD_GPU_SOC", PART, JF_KIND_GPU},
    {"VIN_SYS_5V0", PART, JF_KIND_OTHER},
    {"VDDQ_VDD2_1V8AO", SHOWN, JF_KIND_RAM},
    {"VDD_CPU_SOC_MSS", PART, JF_KIND_CPU},
    {"VDD_GPU", PART, JF_KIND_GPU},
};

typedef struct {
    jf_sysfs_file *millivolts, *milliamperes;
} rail_files;

typedef struct {
    rail_type type;
    jf_probe probe;
} rail;

typedef struct {
    jf_sensors *sensors;
    JF_ARRAY(rail) rails;
    const char *forbidden_folder;
} board;

static bool read_microwatts(void *state, int64_t *microwatts) {
    const rail_files *files = state;
    int64_t millivolts, milliamperes;
    return jf_sysfs_read_number(files->millivolts, &millivolts) &&
           jf_sysfs_read_number(files->milliamperes, &milliamperes) &&
           !__builtin_mul_overflow(millivolts, milliamperes, microwatts);
}

static jf_sysfs_file *open_file(board *b, const char *folder, const char *file) {
    if (jf_hwmon_works(folder, file))
        return jf_sysfs_open(b->sensors, folder, file);
    if (errno == EACCES)
        b->forbidden_folder = folder;
    return NULL;
}

static void keep_rail(board *b, const char *folder, const char *label_file, jf_probe probe) {
    char label[64];
    /* NC stands for not connected. */
    if (!jf_sysfs_text(folder, label_file, label, sizeof label) || !*label ||
        strcmp(label, "NC") == 0)
        return;
    rail found = {{jf_sensors_text(b->sensors, "%s", label), SHOWN, JF_KIND_OTHER}, probe};
    for (size_t i = 0; i < JF_COUNT_OF(known_rails); i++)
        if (strcmp(known_rails[i].label, label) == 0)
            found.type = known_rails[i];
    b->sensors->out_of_memory |= !jf_array_push(&b->rails, found);
}

static void find_hwmon_rails(board *b, const char *folder) {
    jf_sensors *sensors = b->sensors;
    int64_t update_ms = 0;
    jf_sysfs_number(folder, "update_interval", &update_ms);
    const double update_s = (double)JF_MAX(update_ms, 0) / 1000;
    for (int channel = 1; channel <= CHANNEL_COUNT; channel++) {
        rail_files *files = jf_sensors_alloc(sensors, sizeof *files);
        if (!files)
            return;
        files->millivolts = open_file(b, folder, jf_sensors_text(sensors, "in%d_input", channel));
        files->milliamperes =
            open_file(b, folder, jf_sensors_text(sensors, "curr%d_input", channel));
        const jf_series series = {.unit = 1e-6, .update_s = update_s, .averaging_s = update_s};
        if (files->millivolts && files->milliamperes)
            keep_rail(b, folder, jf_sensors_text(sensors, "in%d_label", channel),
                      (jf_probe){series, read_microwatts, .state = files});
    }
}

/* The older driver numbers its channels from 0 and gives milliwatts. */
static void find_iio_rails(board *b, const char *folder) {
    for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
        jf_sysfs_file *milliwatts =
            open_file(b, folder, jf_sensors_text(b->sensors, "in_power%d_input", channel));
        if (milliwatts)
            keep_rail(b, folder, jf_sensors_text(b->sensors, "rail_name_%d", channel),
                      (jf_probe){{.unit = 1e-3}, jf_sysfs_read_number, .state = milliwatts});
    }
}

static void find_rails(board *b, const char *driver, const char *subfolder, const char *pattern,
                       void (*find_in)(board *b, const char *folder)) {
    jf_sensors *sensors = b->sensors;
    jf_sysfs_list monitors, folders;
    jf_sysfs_find(
        sensors, jf_sensors_text(sensors, "%s/bus/i2c/drivers/%s", sensors->env.sysfs_root, driver),
        "*-*", &monitors);
    for (size_t i = 0; i < monitors.count; i++) {
        jf_sysfs_find(sensors, jf_sensors_text(sensors, "%s%s", monitors.paths[i], subfolder),
                      pattern, &folders);
        for (size_t f = 0; f < folders.count; f++)
            find_in(b, folders.paths[f]);
    }
}

static void add_rails(const board *b) {
    jf_sensors *sensors = b->sensors;
    /* A machine with a CPU sensor is no Jetson, and nothing says what its rails overlap. */
    const bool is_jetson = !jf_sensors_measure(sensors, JF_KIND_CPU);
    rail_role counted = PART;
    for (size_t i = 0; i < b->rails.count; i++)
        if (b->rails.items[i].type.role == INPUT)
            counted = INPUT;
    for (size_t i = 0; i < b->rails.count; i++) {
        const rail_type type = b->rails.items[i].type;
        jf_probe probe = b->rails.items[i].probe;
        if (jf_sensors_find(sensors, type.label))
            continue;
        const bool in_total = is_jetson && type.role == counted;
        probe.series.sensor = (jf_sensor_info){
            type.label, "hwmon",
            type.role == INPUT ? "the whole module, with CPU and GPU" : "supply rail", type.kind,
            .in_total = in_total};
        probe.series.quantity = JF_POWER;
        probe.series.max_watts = JF_MOST_WATTS;
        probe.read_s = in_total ? READ_S : OUTSIDE_TOTAL_READ_S;
        jf_sensors_add(sensors, probe);
        if (in_total && (type.role == INPUT || strstr(type.label, "GPU")))
            jf_sensors_claim(sensors, JF_JETSON_GPU);
    }
}

void jf_jetson_open(jf_sensors *sensors) {
    board b = {.sensors = sensors};
    find_rails(&b, "ina3221", "/hwmon", "hwmon*", find_hwmon_rails);
    find_rails(&b, "ina3221x", "", "iio[:_]device*", find_iio_rails);
    add_rails(&b);
    free(b.rails.items);
    if (b.forbidden_folder)
        jf_sensors_advise(
            sensors,
            jf_sensors_text(sensors,
                            "Jetson: this user may not read the rails in %s (permission denied).\n"
                            "To grant access until the next reboot:\n"
                            "  sudo chmod -R a+rX /sys/bus/i2c/drivers/ina3221*/*-*/",
                            b.forbidden_folder));
}
