#include "amd_smi_stand_in.h"

#include <stdio.h>
#include <string.h>

enum {
    SUCCESS = 0,
    INVALID = 1,
    NOT_SUPPORTED = 2,
    ASIC_INFO_BYTES = 896,
    ENGINE_USAGE_BYTES = 64
};

unsigned amdsmi_init(uint64_t flags);
unsigned amdsmi_get_socket_handles(uint32_t *count, void **sockets);
unsigned amdsmi_get_processor_handles(void *socket, uint32_t *count, void **handles);
unsigned amdsmi_get_energy_count(const stand_in_processor *gpu, uint64_t *count, float *unit_uj,
                                 uint64_t *time_ns);
unsigned amdsmi_get_gpu_bdf_id(const stand_in_processor *gpu, uint64_t *id);
unsigned amdsmi_get_gpu_asic_info(const stand_in_processor *gpu, char *info);
unsigned amdsmi_get_temp_metric(const stand_in_processor *gpu, int place, int metric,
                                int64_t *celsius);
unsigned amdsmi_get_gpu_activity(const stand_in_processor *gpu, uint32_t *usage);

stand_in_machine stand_in;

unsigned amdsmi_init(uint64_t flags) {
    return flags == 2 ? stand_in.init_status : INVALID;
}

unsigned amdsmi_get_socket_handles(uint32_t *count, void **sockets) {
    const uint32_t room = *count;
    for (*count = 0; *count < room && stand_in.processors[*count].name; ++*count)
        sockets[*count] = &stand_in.processors[*count];
    return SUCCESS;
}

unsigned amdsmi_get_processor_handles(void *socket, uint32_t *count, void **handles) {
    *count = 1;
    handles[0] = socket;
    return SUCCESS;
}

unsigned amdsmi_get_energy_count(const stand_in_processor *gpu, uint64_t *count, float *unit_uj,
                                 uint64_t *time_ns) {
    *count = gpu->energy_count;
    *unit_uj = 15.3F;
    *time_ns = 1;
    return gpu->status;
}

unsigned amdsmi_get_gpu_bdf_id(const stand_in_processor *gpu, uint64_t *id) {
    *id = gpu->bdf_id;
    return SUCCESS;
}

unsigned amdsmi_get_gpu_asic_info(const stand_in_processor *gpu, char *info) {
    memset(info, 0, ASIC_INFO_BYTES);
    snprintf(info, 256, "%s", gpu->name);
    return SUCCESS;
}

/* Like an MI300, it knows the temperature of its hottest spot only. */
unsigned amdsmi_get_temp_metric(const stand_in_processor *gpu, int place, int metric,
                                int64_t *celsius) {
    *celsius = 58;
    return place == 1 && metric == 0 ? gpu->status : NOT_SUPPORTED;
}

unsigned amdsmi_get_gpu_activity(const stand_in_processor *gpu, uint32_t *usage) {
    memset(usage, 0, ENGINE_USAGE_BYTES);
    usage[0] = 35;
    return gpu->status;
}
