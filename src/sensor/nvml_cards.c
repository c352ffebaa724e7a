#include "sensor/nvml_cards.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "sensor/gpu_choice.h"
#include "sensor/nvml_users.h"
#include "sensor/process.h"
#include "sensor/visible_gpus.h"

static const char ORDER_ADVICE[] =
    "NVML: these GPUs differ, and CUDA numbers them by a speed that it does not publish, so which\n"
    "of them CUDA_VISIBLE_DEVICES names is a guess. List their UUIDs there (nvidia-smi -L), or:\n"
    "  export CUDA_DEVICE_ORDER=PCI_BUS_ID";

typedef struct {
    unsigned core_count;
    uint64_t pci_address;
    size_t card;
} rank;

static int compare_ranks(const void *first, const void *second) {
    const rank *a = first, *b = second;
    if (a->core_count != b->core_count)
        return a->core_count > b->core_count ? -1 : 1;
    if (a->pci_address != b->pci_address)
        return a->pci_address < b->pci_address ? -1 : 1;
    return (a->card > b->card) - (a->card < b->card);
}

/* Unless told otherwise, CUDA puts the fastest first, and equals in the order of the PCI bus. */
static bool is_numbered_by_speed(const jf_nvml_card *cards, size_t count) {
    const char *order = jf_job_variable(cards->sensors, "CUDA_DEVICE_ORDER");
    bool differ = false;
    for (size_t i = 1; i < count; i++)
        differ |= strcmp(cards[i].model, cards[0].model) != 0;
    return differ && !(order && strcmp(order, "PCI_BUS_ID") == 0);
}

static jf_gpu_ids number_as_cuda(jf_sensors *sensors, const jf_nvml_card *cards, size_t count) {
    rank *ranks = jf_sensors_alloc(sensors, count * sizeof *ranks);
    jf_gpu_id *ids = jf_sensors_alloc(sensors, count * sizeof *ids);
    if (!ranks || !ids)
        return (jf_gpu_ids){0};
    const bool by_speed = is_numbered_by_speed(cards, count);
    for (size_t i = 0; i < count; i++) {
        jf_nvml_pci_info pci = {0};
        (void)JF_NVML_CALL(cards[i].api, nvmlDeviceGetPciInfo_v3, cards[i].device, &pci);
        ranks[i].pci_address = (uint64_t)pci.domain << 16 | pci.bus << 8 | pci.device;
        ranks[i].card = i;
        if (by_speed)
            (void)JF_NVML_CALL(cards[i].api, nvmlDeviceGetNumGpuCores, cards[i].device,
                               &ranks[i].core_count);
    }
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++)
        ids[i] = (jf_gpu_id){cards[ranks[i].card].uuid, ranks[i].card};
    return (jf_gpu_ids){ids, count};
}

/* The UUID of the card that holds a MIG slice, or NULL. */
static const char *card_of_slice(jf_sensors *sensors, const jf_nvml_card *cards, size_t count,
                                 const char *slice_name) {
    /* Older drivers name a slice MIG-GPU-uuid/instance/instance. */
    const char *after_mig = slice_name + strlen("MIG-");
    if (strncmp(after_mig, "GPU-", 4) == 0)
        return jf_sensors_text(sensors, "%.*s", (int)strcspn(after_mig, "/"), after_mig);
    const jf_nvml_api *api = cards[0].api;
    jf_nvml_device slice, parent;
    char uuid[JF_NVML_TEXT_BYTES];
    if (JF_NVML_CALL(api, nvmlDeviceGetHandleByUUID, slice_name, &slice) == JF_NVML_SUCCESS &&
        JF_NVML_CALL(api, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, slice, &parent) ==
            JF_NVML_SUCCESS &&
        JF_NVML_CALL(api, nvmlDeviceGetUUID, parent, uuid, sizeof uuid) == JF_NVML_SUCCESS)
        return jf_sensors_text(sensors, "%s", uuid);
    /* NVML finds no slice by a prefix, but there may be only one card that it can be on. */
    const char *split_uuid = NULL;
    size_t split_count = 0;
    for (size_t i = 0; i < count; i++) {
        split_count += cards[i].is_split;
        if (cards[i].is_split)
            split_uuid = cards[i].uuid;
    }
    if (split_count == 1)
        return split_uuid;
    jf_sensors_advise(sensors, jf_sensors_text(sensors,
                                               "NVML: no GPU holds %s, which CUDA_VISIBLE_DEVICES "
                                               "names. Give its whole UUID (nvidia-smi -L).",
                                               slice_name));
    return NULL;
}

static void find_visible_cards(jf_sensors *sensors, jf_nvml_card *cards, size_t count) {
    const char *given = jf_job_variable(sensors, "CUDA_VISIBLE_DEVICES"), *list = given ? "" : NULL;
    bool has_index = false;
    while (given && *given) {
        given += strspn(given, " ");
        const char *entry = jf_sensors_text(sensors, "%.*s", (int)strcspn(given, ", "), given);
        has_index |= isdigit((unsigned char)*entry) != 0;
        if (strncmp(entry, "MIG-", 4) == 0 &&
            !(entry = card_of_slice(sensors, cards, count, entry)))
            break;
        list = jf_sensors_text(sensors, "%s%s,", list, entry);
        given += strcspn(given, ",");
        given += *given == ',';
    }
    const jf_gpu_ids visible =
        jf_gpus_visible(sensors, number_as_cuda(sensors, cards, count), list);
    size_t job_count = 0;
    for (size_t i = 0; i < count; i++) {
        cards[i].is_the_jobs = jf_gpus_include(visible, i);
        cards[i].why_not = "not in CUDA_VISIBLE_DEVICES";
        job_count += cards[i].is_the_jobs;
    }
    if (!has_index || job_count == 0 || job_count == count || !is_numbered_by_speed(cards, count))
        return;
    for (size_t i = 0; i < count; i++)
        cards[i].is_guess = true;
    jf_sensors_advise(sensors, ORDER_ADVICE);
}

static void find_chosen_cards(jf_sensors *sensors, jf_nvml_card *cards, size_t count) {
    for (size_t i = 0; i < sensors->chosen_gpus.count; i++) {
        jf_chosen_gpu *entry = &sensors->chosen_gpus.items[i];
        const char *uuid = strncmp(entry->text, "MIG-", 4) == 0
                               ? card_of_slice(sensors, cards, count, entry->text)
                               : NULL;
        entry->sought = uuid && *uuid ? uuid : entry->sought;
    }
    for (jf_nvml_card *card = cards; card < cards + count; card++) {
        card->is_the_jobs = jf_gpu_is_chosen(sensors, card->sensor_name, card->uuid, false);
        card->why_not = "not chosen";
    }
}

/* A process that is on no card yet keeps those that it was given, as it may load its model late. */
static void find_used_cards(jf_sensors *sensors, jf_nvml_card *cards, size_t count) {
    jf_nvml_use *uses = jf_sensors_alloc(sensors, count * sizeof *uses);
    if (!uses)
        return;
    bool is_on_any = false;
    for (size_t i = 0; i < count; i++) {
        uses[i] = jf_nvml_find_use(&cards[i]);
        is_on_any |= uses[i] == JF_USED_BY_JOB;
    }
    if (!is_on_any)
        find_visible_cards(sensors, cards, count);
    if (!is_on_any && jf_job_variable(sensors, "CUDA_VISIBLE_DEVICES"))
        return;
    for (size_t i = 0; i < count; i++) {
        cards[i].is_the_jobs = uses[i] == (is_on_any ? JF_USED_BY_JOB : JF_USE_UNKNOWN);
        cards[i].why_not = "not used by the process";
        if (cards[i].is_the_jobs && !is_on_any)
            jf_sensors_warn(sensors,
                            jf_sensors_text(sensors,
                                            "%s is in the total, though the driver does not show "
                                            "whether this process uses it, as in a container. "
                                            "--gpus chooses the cards.",
                                            cards[i].sensor_name));
    }
}

void jf_nvml_find_job_cards(jf_sensors *sensors, jf_nvml_card *cards, size_t count) {
    if (count == 0)
        return;
    if (sensors->env.gpus)
        find_chosen_cards(sensors, cards, count);
    else if (sensors->env.process_id)
        find_used_cards(sensors, cards, count);
    else
        find_visible_cards(sensors, cards, count);
}
