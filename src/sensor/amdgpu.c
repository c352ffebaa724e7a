/* The power gauges of AMD's GPUs, for the cards that AMD SMI did not give. */
#include <stdlib.h>
#include <string.h>

#include "sensor/amd_cards.h"
#include "sensor/hwmon.h"

/* A reading is a request to the card's firmware. */
static const double READ_S = 0.05, OUTSIDE_TOTAL_READ_S = 0.5;

enum { MI250X_ID = 0x7408, MI250_ID = 0x740c, MI300A_ID = 0x74a0 };

/* A card has one or both. Returns NULL if neither shows any power. */
static const char *find_power_file(const char *folder) {
    int64_t microwatts;
    if (jf_sysfs_number(folder, "power1_input", &microwatts) && microwatts > 0)
        return "power1_input";
    if (jf_sysfs_number(folder, "power1_average", &microwatts) && microwatts > 0)
        return "power1_average";
    return NULL;
}

/* From a name such as 0000:c1:00.0. A card with none gets an address that is no other's. */
static uint64_t parse_pci_address(const char *name, size_t position) {
    char *end;
    const uint64_t domain = strtoull(name, &end, 16);
    if (*end != ':')
        return jf_amd_pci_address(0, position << 8);
    const uint64_t bus = strtoull(end + 1, &end, 16);
    return jf_amd_pci_address(domain, bus << 8 | strtoull(end + (*end == ':'), NULL, 16) << 3);
}

static jf_amd_card read_card(jf_sensors *sensors, const char *folder, size_t position) {
    char id_text[16] = "", second_voltage[16] = "";
    jf_sysfs_text(folder, "device/device", id_text, sizeof id_text);
    jf_sysfs_text(folder, "in1_label", second_voltage, sizeof second_voltage);
    const long id = strtol(id_text, NULL, 16);
    return (jf_amd_card){
        .pci_address = parse_pci_address(jf_hwmon_device_name(sensors, folder), position),
        .model = "amdgpu",
        .handle = (void *)folder,
        /* Only APUs have a north bridge. */
        .is_apu = strcmp(second_voltage, "vddnb") == 0 || id == MI300A_ID,
        .is_second_die = (id == MI250X_ID || id == MI250_ID) && !find_power_file(folder),
    };
}

static void add_card(jf_sensors *sensors, const jf_amd_card *card) {
    const char *folder = card->handle, *pci_name = jf_amd_pci_name(sensors, card);
    if (card->is_second_die || jf_sensors_claimed(sensors, pci_name))
        return;
    const char *file = find_power_file(folder);
    if (!file) {
        if (card->is_the_jobs && !card->is_apu)
            jf_sensors_advise(
                sensors,
                jf_sensors_text(
                    sensors,
                    "amdgpu: %s reports no power, so the total leaves it out. It may be asleep.",
                    pci_name));
        return;
    }
    const jf_sensor_info info = jf_amd_describe(sensors, card, "hwmon");
    jf_hwmon_add(sensors, folder, file, (jf_series){info, .quantity = JF_POWER},
                 info.in_total ? READ_S : OUTSIDE_TOTAL_READ_S);
    if (info.in_total && !jf_hwmon_add_temperature(sensors, folder, "junction", info))
        jf_hwmon_add_temperature(sensors, folder, NULL, info);
}

void jf_amdgpu_open(jf_sensors *sensors) {
    const jf_sysfs_list chips = jf_hwmon_find(sensors, "name", "amdgpu");
    jf_amd_card *cards = jf_sensors_alloc(sensors, chips.count * sizeof *cards);
    if (!cards)
        return;
    for (size_t i = 0; i < chips.count; i++)
        cards[i] = read_card(sensors, chips.paths[i], i);
    jf_amd_sort_cards(cards, chips.count);
    jf_amd_find_job_cards(sensors, cards, chips.count);
    for (size_t i = 0; i < chips.count; i++)
        add_card(sensors, &cards[i]);
}
