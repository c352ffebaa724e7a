/* The energy counters of AMD's GPUs, through AMD SMI. A card that has none is left to hwmon.
 * The library is never shut down: in some versions that would end it for its other users too. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sensor/amd_cards.h"
#include "sensor/vendor.h"

static const double UPDATE_S = 0.001, ENERGY_READ_S = 0.02, SLOW_READ_S = 0.5, BUSY_READ_S = 0.1;

static const char *const library_names[] = {"libamd_smi.so.26", "libamd_smi.so.25",
                                            "libamd_smi.so.24", "/opt/rocm/lib/libamd_smi.so"};

enum { SUCCESS = 0, INIT_AMD_GPUS = 2, HOTSPOT = 1, CURRENT_TEMPERATURE = 0 };
enum { MOST_SOCKETS = 128, MOST_PER_SOCKET = 64, START_ATTEMPTS = 3 };

/* These structs change between versions, but keep their first member. We leave ample room. */
typedef struct {
    char market_name[256];
    uint64_t rest[512];
} asic_info;

typedef struct {
    uint32_t graphics_percent, rest[63];
} engine_usage;

#define AMD_SMI_SYMBOLS(X)                                                                         \
    X(JF_REQUIRED, unsigned, amdsmi_init, uint64_t)                                                \
    X(JF_REQUIRED, unsigned, amdsmi_get_socket_handles, uint32_t *, void **)                       \
    X(JF_REQUIRED, unsigned, amdsmi_get_processor_handles, void *, uint32_t *, void **)            \
    X(JF_REQUIRED, unsigned, amdsmi_get_energy_count, void *, uint64_t *, float *, uint64_t *)     \
    X(JF_OPTIONAL, unsigned, amdsmi_get_gpu_bdf_id, void *, uint64_t *)                            \
    X(JF_OPTIONAL, unsigned, amdsmi_get_gpu_asic_info, void *, asic_info *)                        \
    X(JF_OPTIONAL, unsigned, amdsmi_get_temp_metric, void *, int, int, int64_t *)                  \
    X(JF_OPTIONAL, unsigned, amdsmi_get_gpu_activity, void *, engine_usage *)

typedef struct {
    AMD_SMI_SYMBOLS(JF_SYMBOL_MEMBER)
} amd_smi_api;

typedef struct {
    const amd_smi_api *api;
    void *handle;
    double unit_joules; /* 0 if it has no counter that works. */
} processor;

typedef struct {
    jf_sensors *sensors;
    amd_smi_api api;
    JF_ARRAY(jf_amd_card) cards;
} library;

/* A counter that has run since the machine started is not zero, and all ones means no value. */
static bool query_energy(const processor *gpu, int64_t *count, float *unit_microjoules) {
    uint64_t value = 0, time_ns;
    if (gpu->api->amdsmi_get_energy_count(gpu->handle, &value, unit_microjoules, &time_ns) !=
            SUCCESS ||
        value == 0 || value > INT64_MAX)
        return false;
    *count = (int64_t)value;
    return true;
}

static bool read_energy(void *gpu, int64_t *count) {
    float unit_microjoules;
    return query_energy(gpu, count, &unit_microjoules);
}

static bool read_temperature(void *state, int64_t *celsius) {
    const processor *gpu = state;
    return gpu->api->amdsmi_get_temp_metric &&
           gpu->api->amdsmi_get_temp_metric(gpu->handle, HOTSPOT, CURRENT_TEMPERATURE, celsius) ==
               SUCCESS;
}

static bool read_busy(void *state, int64_t *percent) {
    const processor *gpu = state;
    engine_usage usage;
    if (!gpu->api->amdsmi_get_gpu_activity ||
        gpu->api->amdsmi_get_gpu_activity(gpu->handle, &usage) != SUCCESS ||
        usage.graphics_percent > 100)
        return false;
    *percent = usage.graphics_percent;
    return true;
}

static double find_unit_joules(const processor *gpu) {
    int64_t count;
    float unit_microjoules = 0;
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++)
        if (query_energy(gpu, &count, &unit_microjoules) && unit_microjoules > 0 &&
            isfinite(unit_microjoules))
            return unit_microjoules * 1e-6;
    return 0;
}

static void list_processor(library *smi, void *handle) {
    const amd_smi_api *api = &smi->api;
    processor *gpu = jf_sensors_alloc(smi->sensors, sizeof *gpu);
    if (!gpu)
        return;
    *gpu = (processor){api, handle, 0};
    gpu->unit_joules = find_unit_joules(gpu);
    /* With no address, a card gets one that is no other's and keeps its place. */
    uint64_t id = (uint64_t)smi->cards.count << 8;
    asic_info asic = {.market_name = "AMD GPU"};
    if (api->amdsmi_get_gpu_bdf_id)
        api->amdsmi_get_gpu_bdf_id(handle, &id);
    if (api->amdsmi_get_gpu_asic_info)
        api->amdsmi_get_gpu_asic_info(handle, &asic);
    const char *model = jf_sensors_text(smi->sensors, "%.255s", asic.market_name);
    const jf_amd_card card = {
        .pci_address = jf_amd_pci_address(id >> 32, id),
        .model = model,
        .handle = gpu,
        .is_apu = strstr(model, "MI300A") != NULL,
        .is_second_die = strstr(model, "MI250") && gpu->unit_joules == 0,
    };
    /* The partitions of a card share its address and its counter. */
    for (size_t i = 0; i < smi->cards.count; i++)
        if (smi->cards.items[i].pci_address == card.pci_address)
            return;
    smi->sensors->out_of_memory |= !jf_array_push(&smi->cards, card);
}

static unsigned list_cards(library *smi) {
    void *sockets[MOST_SOCKETS], *handles[MOST_PER_SOCKET];
    uint32_t socket_count = MOST_SOCKETS;
    unsigned status = smi->api.amdsmi_init(INIT_AMD_GPUS);
    if (status == SUCCESS)
        status = smi->api.amdsmi_get_socket_handles(&socket_count, sockets);
    for (uint32_t s = 0; status == SUCCESS && s < JF_MIN(socket_count, MOST_SOCKETS); s++) {
        uint32_t count = MOST_PER_SOCKET;
        status = smi->api.amdsmi_get_processor_handles(sockets[s], &count, handles);
        for (uint32_t i = 0; status == SUCCESS && i < JF_MIN(count, MOST_PER_SOCKET); i++)
            list_processor(smi, handles[i]);
    }
    return status;
}

static void add_card(jf_sensors *sensors, const jf_amd_card *card) {
    processor *gpu = card->handle;
    if (gpu->unit_joules == 0)
        return;
    jf_sensors_claim(sensors, jf_amd_pci_name(sensors, card));
    const jf_sensor_info info = jf_amd_describe(sensors, card, "amdsmi");
    const jf_series energy = {info, JF_ENERGY, gpu->unit_joules, .max_watts = JF_MOST_WATTS,
                              .update_s = UPDATE_S};
    jf_vendor_add(
        sensors, (jf_probe){energy, read_energy, gpu, info.in_total ? ENERGY_READ_S : SLOW_READ_S});
    const jf_probe conditions[] = {
        {{info, JF_TEMPERATURE, .unit = 1}, read_temperature, gpu, SLOW_READ_S},
        {{info, JF_GPU_BUSY, .unit = 0.01}, read_busy, gpu, BUSY_READ_S},
    };
    int64_t value;
    for (size_t i = 0; info.in_total && i < JF_COUNT_OF(conditions); i++)
        if (conditions[i].read(gpu, &value))
            jf_vendor_add(sensors, conditions[i]);
}

static void start(void *state) {
    library *smi = state;
    jf_sensors *sensors = smi->sensors;
    const unsigned status = list_cards(smi);
    if (status == SUCCESS) {
        jf_amd_sort_cards(smi->cards.items, smi->cards.count);
        jf_amd_find_job_cards(sensors, smi->cards.items, smi->cards.count);
        for (size_t i = 0; i < smi->cards.count; i++)
            add_card(sensors, &smi->cards.items[i]);
    } else {
        jf_sensors_advise(
            sensors,
            jf_sensors_text(
                sensors,
                "AMD SMI: cannot list the GPUs (status %u). It needs the amdgpu driver, and:\n"
                "  sudo usermod -aG render,video \"$USER\"",
                status));
    }
    free(smi->cards.items);
}

void jf_amd_smi_open(jf_sensors *sensors) {
    library *smi = jf_sensors_alloc(sensors, sizeof *smi);
    if (!smi)
        return;
    smi->sensors = sensors;
    amd_smi_api *api = &smi->api;
    const jf_symbol symbols[] = {AMD_SMI_SYMBOLS(JF_SYMBOL_ENTRY)};
    for (size_t i = 0; i < JF_COUNT_OF(library_names); i++) {
        if (!jf_vendor_load(sensors, library_names[i], symbols, JF_COUNT_OF(symbols))) {
            jf_vendor_run(start, smi);
            return;
        }
    }
}
