/* The energy counters of Intel's discrete GPUs. An integrated one is part of the RAPL package. */
#include "base/size.h"
#include "sensor/gpu_choice.h"
#include "sensor/hwmon.h"

static const double READ_S = 0.02;

/* With xe, a card that has no counter of its own may have one for the chip on it. */
static void add_card(jf_sensors *sensors, const char *driver, const char *folder) {
    const bool has_card_counter = jf_hwmon_works(folder, "energy1_input");
    if (!has_card_counter && !jf_hwmon_works(folder, "energy2_input"))
        return;
    const char *name = jf_sensors_name_gpu(sensors);
    const jf_sensor_info info = {
        .name = name,
        .source = "hwmon",
        .detail =
            jf_sensors_text(sensors, "%s %s%s", driver, jf_hwmon_device_name(sensors, folder),
                            has_card_counter ? "" : "; the chip without the rest of the card"),
        .kind = JF_KIND_GPU,
        .in_total = jf_gpu_is_chosen(sensors, name, "", true),
    };
    jf_hwmon_add(sensors, folder, has_card_counter ? "energy1_input" : "energy2_input",
                 (jf_series){info, .quantity = JF_ENERGY}, READ_S);
}

void jf_intel_gpu_open(jf_sensors *sensors) {
    /* Chips named i915_gt0 and so on are parts of a card. */
    const char *const drivers[] = {"i915", "xe"};
    for (size_t d = 0; d < JF_COUNT_OF(drivers); d++) {
        const jf_sysfs_list chips = jf_hwmon_find(sensors, "name", drivers[d]);
        for (size_t i = 0; i < chips.count; i++)
            add_card(sensors, drivers[d], chips.paths[i]);
    }
}
