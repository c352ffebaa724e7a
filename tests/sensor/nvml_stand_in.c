#include "nvml_stand_in.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "sensor/nvml_api.h"

#define DECLARE(need, result, name, ...) result name(__VA_ARGS__);
JF_NVML_SYMBOLS(DECLARE)

enum { MOST_CARDS = 8, NOT_FOUND = 6, GPU_LOST = 15, NOT_READY = 27, INSTANT_POWER_FIELD = 186 };
static const int64_t STEP_NS = 100 * JF_NS_PER_MS;

struct jf_nvml_handle {
    int index, energy_read_count;
    double millijoules;
    int64_t accruing_since_ns, next_step_ns;
};

typedef struct {
    unsigned id, scope;
    long long time_us, latency_us;
    int type, status;
    unsigned long long value;
} field_value;

int nvmlDeviceGetFieldValues(jf_nvml_device card, int count, field_value *fields);

_Atomic int stand_in_session_count, stand_in_power_reads_under_way,
    stand_in_started_with_signals_blocked;
static struct jf_nvml_handle cards[MOST_CARDS], slices[MOST_CARDS];

static bool text_setting(jf_nvml_device card, const char *name, char *text, unsigned capacity) {
    char path[128];
    snprintf(path, sizeof path, "nvml/%d/%s", card ? card->index : -1, name);
    if (access(path, R_OK) != 0)
        snprintf(path, sizeof path, "nvml/%s", name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const bool found = fgets(text, (int)capacity, file) != NULL;
    fclose(file);
    if (found)
        text[strcspn(text, "\n")] = '\0';
    return found;
}

static int setting(jf_nvml_device card, const char *name, int usual) {
    char text[32];
    return text_setting(card, name, text, sizeof text) ? (int)strtol(text, NULL, 0) : usual;
}

#define STATUS(card)                                                                               \
    (setting(card, "lost", 0) ? GPU_LOST : setting(card, __func__, JF_NVML_SUCCESS))

/* Like the real library, it leaves the result alone when it fails. */
#define ANSWER(card, result, value)                                                                \
    do {                                                                                           \
        const int status = STATUS(card);                                                           \
        if (status == JF_NVML_SUCCESS)                                                             \
            (result) = (value);                                                                    \
        return status;                                                                             \
    } while (0)

static int milliwatts(jf_nvml_device card) {
    return setting(card, "milliwatts", 150000);
}

typedef struct {
    double seconds, millijoules;
} load_sum;

static load_sum sum_loads(jf_nvml_device card, int64_t from_ns, int64_t to_ns) {
    char path[64];
    snprintf(path, sizeof path, "nvml/%d/loads", card->index);
    FILE *file = fopen(path, "re");
    load_sum sum = {0};
    for (stand_in_load load; file && fread(&load, sizeof load, 1, file) == 1;) {
        const double seconds =
            jf_seconds(JF_MAX(JF_MIN(load.end_ns, to_ns) - JF_MAX(load.start_ns, from_ns), 0));
        sum.seconds += seconds;
        sum.millijoules += 1e3 * load.watts * seconds;
    }
    if (file)
        fclose(file);
    return sum;
}

/* The mean over the window that ended at the last step. */
static load_sum mean_load(jf_nvml_device card, int64_t window_ns) {
    const int64_t step_ns = jf_now_ns() / STEP_NS * STEP_NS;
    const load_sum sum = sum_loads(card, step_ns - window_ns, step_ns);
    return (load_sum){sum.seconds / jf_seconds(window_ns), sum.millijoules / jf_seconds(window_ns)};
}

static void advance_counter(jf_nvml_device card, bool loses_unfinished_step) {
    const int64_t now_ns = jf_now_ns();
    for (; card->next_step_ns <= now_ns; card->next_step_ns += STEP_NS) {
        card->millijoules +=
            milliwatts(card) * jf_seconds(card->next_step_ns - card->accruing_since_ns) +
            sum_loads(card, card->accruing_since_ns, card->next_step_ns).millijoules;
        card->accruing_since_ns = card->next_step_ns;
    }
    if (loses_unfinished_step)
        card->accruing_since_ns = now_ns;
}

int nvmlInit_v2(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    stand_in_started_with_signals_blocked = sigismember(&blocked, SIGINT);
    const int64_t now_ns = jf_now_ns();
    for (int i = 0; i < MOST_CARDS; i++)
        cards[i] = slices[i] = (struct jf_nvml_handle){i, 0, 5e9, now_ns, now_ns + STEP_NS};
    ANSWER(NULL, stand_in_session_count, stand_in_session_count + 1);
}

int nvmlShutdown(void) {
    ANSWER(NULL, stand_in_session_count, stand_in_session_count - 1);
}

const char *nvmlErrorString(int status) {
    return status == GPU_LOST ? "GPU is lost" : "some fault";
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    ANSWER(NULL, *count, setting(NULL, "count", 1));
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, jf_nvml_device *card) {
    ANSWER(&cards[index], *card, &cards[index]);
}

int nvmlDeviceGetName(jf_nvml_device card, char *name, unsigned capacity) {
    if (!text_setting(card, "name", name, capacity))
        snprintf(name, capacity, "NVIDIA H100");
    return JF_NVML_SUCCESS;
}

int nvmlDeviceGetUUID(jf_nvml_device card, char *uuid, unsigned capacity) {
    if (!text_setting(card, "uuid", uuid, capacity))
        snprintf(uuid, capacity, "GPU-ab%d0cdef-0123", card->index);
    return JF_NVML_SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(jf_nvml_device card, jf_nvml_pci_info *pci) {
    ANSWER(card, *pci, (jf_nvml_pci_info){.bus = setting(card, "bus", 16 + card->index)});
}

int nvmlDeviceGetTotalEnergyConsumption(jf_nvml_device card, unsigned long long *millijoules) {
    /* Each spell of "not ready" lasts for a quarter of the period, which is counted in reads. */
    const int period = setting(card, "not_ready_period", 0);
    if (period > 0 && card->energy_read_count++ % period < period / 4)
        return NOT_READY;
    advance_counter(card, setting(card, "loses_step_to_counter_reads", 0));
    ANSWER(card, *millijoules,
           setting(card, "counter_reads_zero", 0) ? 0 : (unsigned long long)card->millijoules);
}

int nvmlDeviceGetFieldValues(jf_nvml_device card, int count, field_value *fields) {
    for (int i = 0; i < count; i++) {
        const bool is_instant = fields[i].id == INSTANT_POWER_FIELD;
        advance_counter(card, is_instant && setting(card, "loses_step_to_instant_power", 0));
        fields[i].status = is_instant ? JF_NVML_SUCCESS : JF_NVML_NOT_SUPPORTED;
        fields[i].type = 1;
        fields[i].value = milliwatts(card);
    }
    return STATUS(card);
}

int nvmlDeviceGetPowerUsage(jf_nvml_device card, unsigned *power) {
    stand_in_power_reads_under_way++;
    while (setting(card, "hangs", 0))
        usleep(1000);
    const int delay_us = setting(card, "power_delay_us", 0);
    if (delay_us > 0)
        usleep(delay_us);
    stand_in_power_reads_under_way--;
    ANSWER(card, *power, milliwatts(card) + (int)mean_load(card, JF_NS_PER_S).millijoules);
}

int nvmlDeviceGetTemperature(jf_nvml_device card, int sensor, unsigned *celsius) {
    ANSWER(card, *celsius, sensor == 0 ? 61 : 0);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(jf_nvml_device card, unsigned long long *reasons) {
    ANSWER(card, *reasons, setting(card, "reasons", 0x1));
}

int nvmlDeviceGetUtilizationRates(jf_nvml_device card, jf_nvml_utilization *busy) {
    const int percent = (int)(100 * mean_load(card, JF_NS_PER_S / 6).seconds);
    ANSWER(card, *busy,
           ((jf_nvml_utilization){setting(card, "busy_percent", JF_MIN(percent, 100)), 7}));
}

/* The users are those in "pids", and as many strangers as "processes" says. It writes 32 bytes for
 * each, as some drivers do, unless "entry_bytes" says otherwise. */
static int list_processes(jf_nvml_device card, unsigned *count, void *entries) {
    char text[128] = "";
    text_setting(card, "pids", text, sizeof text);
    unsigned ids[sizeof text], id_count = 0;
    for (char *next = text; *next;)
        ids[id_count++] = (unsigned)strtoul(next, &next, 10);
    const unsigned room = *count;
    const size_t entry_bytes = setting(card, "entry_bytes", 32);
    *count = id_count + setting(card, "processes", 0);
    if (*count > room)
        return JF_NVML_INSUFFICIENT_SIZE;
    if (*count > 0)
        memset(entries, 1, *count * entry_bytes);
    for (size_t i = 0; i < id_count; i++)
        memcpy((char *)entries + i * entry_bytes, &ids[i], sizeof *ids);
    return JF_NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(jf_nvml_device card, unsigned *count, void *entries) {
    return STATUS(card) ? STATUS(card) : list_processes(card, count, entries);
}

#ifndef OLD_DRIVER

int nvmlDeviceGetComputeRunningProcesses_v3(jf_nvml_device card, unsigned *count, void *entries) {
    return STATUS(card) ? STATUS(card) : list_processes(card, count, entries);
}

int nvmlDeviceGetTemperatureV(jf_nvml_device card, jf_nvml_temperature *temperature) {
    ANSWER(card, temperature->celsius,
           temperature->version == (1 << 24 | sizeof *temperature) ? 61 : 0);
}

int nvmlDeviceGetCurrentClocksEventReasons(jf_nvml_device card, unsigned long long *reasons) {
    ANSWER(card, *reasons, setting(card, "reasons", 0x1));
}

int nvmlDeviceGetEnforcedPowerLimit(jf_nvml_device card, unsigned *limit_milliwatts) {
    ANSWER(card, *limit_milliwatts, 350000);
}

int nvmlSystemGetDriverVersion(char *version, unsigned capacity) {
    snprintf(version, capacity, "570.86.15");
    return JF_NVML_SUCCESS;
}

int nvmlDeviceGetArchitecture(jf_nvml_device card, unsigned *architecture) {
    ANSWER(card, *architecture, setting(card, "architecture", 9));
}

int nvmlDeviceGetCudaComputeCapability(jf_nvml_device card, int *major, int *minor) {
    *major = setting(card, "capability", 90) / 10;
    ANSWER(card, *minor, setting(card, "capability", 90) % 10);
}

int nvmlDeviceGetNumGpuCores(jf_nvml_device card, unsigned *count) {
    ANSWER(card, *count, setting(card, "cores", 16896));
}

int nvmlDeviceGetMigMode(jf_nvml_device card, unsigned *mode, unsigned *pending_mode) {
    ANSWER(card, *mode, *pending_mode = setting(card, "mig", 0));
}

int nvmlDeviceGetHandleByUUID(const char *uuid, jf_nvml_device *slice) {
    for (int i = 0; i < MOST_CARDS; i++) {
        char own[32];
        snprintf(own, sizeof own, "MIG-77%d0-4567", i);
        if (setting(&cards[i], "mig", 0) && strcmp(own, uuid) == 0)
            ANSWER(&cards[i], *slice, &slices[i]);
    }
    return NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(jf_nvml_device slice, jf_nvml_device *card) {
    ANSWER(slice, *card, &cards[slice->index]);
}

#endif
