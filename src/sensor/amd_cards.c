#include "sensor/amd_cards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sensor/gpu_choice.h"
#include "sensor/hwmon.h"
#include "sensor/process.h"
#include "sensor/visible_gpus.h"

uint64_t jf_amd_pci_address(uint64_t domain, uint64_t location) {
    return domain << 16 | (location & 0xfff8);
}

const char *jf_amd_pci_name(jf_sensors *sensors, const jf_amd_card *card) {
    const uint64_t address = card->pci_address;
    return jf_sensors_text(sensors, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".0", address >> 16,
                           address >> 8 & 0xff, address >> 3 & 0x1f);
}

static int compare_addresses(const void *first, const void *second) {
    const jf_amd_card *a = first, *b = second;
    return (a->pci_address > b->pci_address) - (a->pci_address < b->pci_address);
}

void jf_amd_sort_cards(jf_amd_card *cards, size_t count) {
    if (count > 1)
        qsort(cards, count, sizeof *cards, compare_addresses);
}

/* The number on a line such as "domain 0", which is never the first; or 0. */
static uint64_t property(jf_sensors *sensors, const char *properties, const char *name) {
    const char *start = jf_sensors_text(sensors, "\n%s ", name), *line = strstr(properties, start);
    return line ? strtoull(line + strlen(start), NULL, 10) : 0;
}

/* ROCm numbers the GPUs, or their partitions, as the kernel's compute topology lists those that
 * this process may read. Where there is none to see, the order of the PCI bus has to do. */
static jf_gpu_ids number_as_rocm(jf_sensors *sensors, const jf_amd_card *cards, size_t count) {
    jf_sysfs_list nodes;
    jf_sysfs_find(
        sensors,
        jf_sensors_text(sensors, "%s/class/kfd/kfd/topology/nodes", sensors->env.sysfs_root), "*",
        &nodes);
    jf_gpu_ids ids = {.items =
                          jf_sensors_alloc(sensors, (nodes.count + count) * sizeof(jf_gpu_id))};
    for (size_t i = 0; ids.items && i < nodes.count; i++) {
        char text[4096];
        if (jf_sysfs_text(nodes.paths[i], "properties", text, sizeof text) &&
            property(sensors, text, "simd_count") > 0)
            ids.items[ids.count++] = (jf_gpu_id){
                jf_sensors_text(sensors, "GPU-%016" PRIx64, property(sensors, text, "unique_id")),
                jf_amd_pci_address(property(sensors, text, "domain"),
                                   property(sensors, text, "location_id"))};
    }
    for (size_t i = 0; ids.items && nodes.count == 0 && i < count; i++)
        ids.items[ids.count++] = (jf_gpu_id){"", cards[i].pci_address};
    return ids;
}

void jf_amd_find_job_cards(jf_sensors *sensors, jf_amd_card *cards, size_t count) {
    if (count == 0)
        return;
    /* HIP chooses among those that the runtime below it shows. */
    const char *hip_list = jf_job_variable(sensors, "HIP_VISIBLE_DEVICES");
    const jf_gpu_ids all = number_as_rocm(sensors, cards, count);
    jf_gpu_ids visible =
        jf_gpus_visible(sensors, all, jf_job_variable(sensors, "ROCR_VISIBLE_DEVICES"));
    visible = jf_gpus_visible(
        sensors, visible, hip_list ? hip_list : jf_job_variable(sensors, "CUDA_VISIBLE_DEVICES"));
    for (size_t i = 0; i < count; i++) {
        cards[i].is_the_jobs = jf_gpus_include(visible, cards[i].pci_address);
        for (size_t id = all.count; id-- > 0;)
            if (all.items[id].key == cards[i].pci_address)
                cards[i].uuid = all.items[id].uuid;
        if (i > 0 && cards[i].is_second_die) {
            cards[i - 1].has_second_die = true;
            cards[i - 1].is_the_jobs |= cards[i].is_the_jobs;
        }
    }
}

/* Only a driver that was built apart from the kernel has a version of its own. */
static void note_settings(jf_sensors *sensors, const jf_amd_card *card,
                          const jf_sensor_info *info) {
    char driver[64];
    if (!jf_sysfs_text(sensors->env.sysfs_root, "module/amdgpu/version", driver, sizeof driver))
        *driver = '\0';
    const jf_sysfs_list chips = jf_hwmon_find(sensors, "name", "amdgpu");
    int64_t microwatts = 0;
    for (size_t i = 0; info->in_total && i < chips.count; i++)
        if (strcmp(jf_hwmon_device_name(sensors, chips.paths[i]), jf_amd_pci_name(sensors, card)) ==
                0 &&
            !jf_sysfs_number(chips.paths[i], "power1_cap", &microwatts))
            microwatts = 0;
    jf_sensors_note_gpu(sensors, info, card->model, driver, (double)microwatts / 1e6);
}

jf_sensor_info jf_amd_describe(jf_sensors *sensors, const jf_amd_card *card, const char *source) {
    /* An APU's reading is that of its RAPL package, and stands in where that cannot be read. */
    const bool stands_for_cpu = card->is_apu && !jf_sensors_find(sensors, "cpu0");
    const char *name = jf_sensors_name_gpu(sensors);
    const bool counts =
        jf_gpu_is_chosen(sensors, name, card->uuid ? card->uuid : "", card->is_the_jobs);
    const char *note = card->is_apu        ? "; CPU and GPU together"
                       : counts            ? ""
                       : sensors->env.gpus ? "; not chosen"
                                           : "; not visible to the job";
    const jf_sensor_info info = {
        .name = name,
        .source = source,
        .detail = jf_sensors_text(sensors, "%s %s%s%s", card->model, jf_amd_pci_name(sensors, card),
                                  card->has_second_die ? "; shared by its two dies" : "", note),
        .kind = stands_for_cpu ? JF_KIND_CPU : JF_KIND_GPU,
        .in_total = card->is_apu ? stands_for_cpu : counts,
    };
    note_settings(sensors, card, &info);
    return info;
}
