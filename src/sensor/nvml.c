/* NVIDIA's GPUs, through NVML. Instant power (field 186) is never read, because on some cards that
 * makes the energy counter lose its unfinished step. */
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "sensor/hwmon.h"
#include "sensor/nvml_users.h"

/* A GPU outside the total is only shown, so it is not worth the sampler's time. */
static const double OUTSIDE_TOTAL_READ_S = 0.5;

typedef struct {
    jf_nvml_api api;
    pid_t owner_id;
} library;

/* These return NVML's status, and leave a value that means nothing unless it is success. */
typedef int query(jf_nvml_card *card, int64_t *raw);

static int query_energy(jf_nvml_card *card, int64_t *millijoules) {
    unsigned long long count = 0;
    const int status =
        JF_NVML_CALL(card->api, nvmlDeviceGetTotalEnergyConsumption, card->device, &count);
    if (status != JF_NVML_SUCCESS)
        return status;
    /* Some drivers answer frequent reads with a zero now and then. */
    if (count > INT64_MAX || (count == 0 && card->has_counted))
        return JF_NVML_NO_DATA;
    card->has_counted = count > 0;
    *millijoules = (int64_t)count;
    return status;
}

static int query_power(jf_nvml_card *card, int64_t *milliwatts) {
    unsigned value = 0;
    const int status = JF_NVML_CALL(card->api, nvmlDeviceGetPowerUsage, card->device, &value);
    *milliwatts = value;
    return status;
}

static int query_temperature(jf_nvml_card *card, int64_t *celsius) {
    jf_nvml_temperature newer = {JF_NVML_TEMPERATURE_V1, JF_NVML_DIE_TEMPERATURE, 0};
    int status = JF_NVML_CALL(card->api, nvmlDeviceGetTemperatureV, card->device, &newer);
    *celsius = newer.celsius;
    if (status == JF_NVML_FUNCTION_NOT_FOUND) {
        unsigned older = 0;
        status = JF_NVML_CALL(card->api, nvmlDeviceGetTemperature, card->device,
                              JF_NVML_DIE_TEMPERATURE, &older);
        *celsius = older;
    }
    return status;
}

static int query_throttled(jf_nvml_card *card, int64_t *reasons) {
    unsigned long long all = 0;
    int status =
        JF_NVML_CALL(card->api, nvmlDeviceGetCurrentClocksEventReasons, card->device, &all);
    if (status == JF_NVML_FUNCTION_NOT_FOUND)
        status =
            JF_NVML_CALL(card->api, nvmlDeviceGetCurrentClocksThrottleReasons, card->device, &all);
    *reasons =
        (int64_t)(all & (JF_NVML_POWER_CAP | JF_NVML_HARDWARE_SLOWDOWN | JF_NVML_SOFTWARE_THERMAL |
                         JF_NVML_HARDWARE_THERMAL | JF_NVML_POWER_BRAKE));
    return status;
}

static int query_busy(jf_nvml_card *card, int64_t *percent) {
    jf_nvml_utilization busy = {0};
    const int status = JF_NVML_CALL(card->api, nvmlDeviceGetUtilizationRates, card->device, &busy);
    *percent = busy.gpu_percent;
    return status;
}

typedef struct {
    query *ask;
    jf_quantity quantity;
    double unit, read_s, update_s, averaging_s;
} channel;

static const channel ENERGY = {query_energy, JF_ENERGY, 1e-3, .read_s = 0.02, .update_s = 0.1};

static const channel LATE_USE = {jf_nvml_count_users, JF_GPU_CONTEXTS, .unit = 1};

static const channel CONDITIONS[] = {
    {query_temperature, JF_TEMPERATURE, 1, .read_s = 0.5},
    {query_throttled, JF_THROTTLED, 1, .read_s = 0.25},
    {jf_nvml_count_users, JF_GPU_CONTEXTS, 1, .read_s = 0.25},
    /* The window is from 1/6 s to 1 s by product, and NVML does not say which. */
    {query_busy, JF_GPU_BUSY, 0.01, .read_s = 0.1, .update_s = 1.0 / 6, .averaging_s = 1.0 / 6},
};

static bool is_ga100(const jf_nvml_card *card) {
    int major = 0, minor = 0;
    (void)JF_NVML_CALL(card->api, nvmlDeviceGetCudaComputeCapability, card->device, &major, &minor);
    return major == 8 && minor == 0;
}

static channel power_gauge(double update_s, double averaging_s) {
    return (channel){query_power, JF_POWER, 1e-3, .read_s = 0.05, update_s, averaging_s};
}

/* The one-second window is documented. The other times are from arXiv 2312.02741. */
static channel power_channel(const jf_nvml_card *card) {
    /* A driver that cannot name the architecture is older than Ampere. */
    unsigned architecture = JF_NVML_TURING;
    (void)JF_NVML_CALL(card->api, nvmlDeviceGetArchitecture, card->device, &architecture);
    if (architecture <= JF_NVML_MAXWELL)
        return power_gauge(0.02, 0.2);
    if (architecture <= JF_NVML_VOLTA)
        return power_gauge(0.02, 0.01);
    if (architecture == JF_NVML_TURING)
        return power_gauge(0.1, 0.1);
    return power_gauge(0.1, architecture == JF_NVML_AMPERE && is_ga100(card) ? 0.025 : 1);
}

typedef struct {
    jf_nvml_card *card;
    query *ask;
} reader;

static bool read_channel(void *state, int64_t *raw) {
    const reader *from = state;
    int64_t value;
    if (from->ask(from->card, &value) != JF_NVML_SUCCESS)
        return false;
    *raw = value;
    return true;
}

/* Any refusal but a lasting one keeps the channel, since it may pass. */
static bool add_channel(jf_sensors *sensors, jf_nvml_card *card, jf_sensor_info info, channel c) {
    int64_t value;
    const int status = c.ask(card, &value);
    reader *state = jf_sensors_alloc(sensors, sizeof *state);
    if (!state || status == JF_NVML_NOT_SUPPORTED || status == JF_NVML_FUNCTION_NOT_FOUND ||
        status == JF_NVML_NO_PERMISSION)
        return false;
    *state = (reader){card, c.ask};
    const bool gives_joules = c.quantity == JF_ENERGY || c.quantity == JF_POWER;
    const jf_series series = {info,
                              c.quantity,
                              c.unit,
                              .max_watts = gives_joules ? JF_MOST_WATTS : 0,
                              .update_s = c.update_s,
                              .averaging_s = c.averaging_s};
    jf_vendor_add(sensors, (jf_probe){series, read_channel, state,
                                      info.in_total ? c.read_s : OUTSIDE_TOTAL_READ_S});
    return true;
}

static jf_sensor_info describe(jf_sensors *sensors, const jf_nvml_card *card) {
    const bool is_on_rail = jf_sensors_claimed(sensors, JF_JETSON_GPU) &&
                            (strstr(card->model, "nvgpu") || strstr(card->model, "Thor"));
    return (jf_sensor_info){
        .name = card->sensor_name,
        .source = "nvml",
        .detail =
            jf_sensors_text(sensors, "%s%s%s%s%s%s%s%s", card->model, *card->uuid ? ", " : "",
                            card->uuid, card->is_split ? "; shared by its MIG slices" : "",
                            is_on_rail ? "; the module's rails include it" : "",
                            card->is_the_jobs ? "" : "; ", card->is_the_jobs ? "" : card->why_not,
                            card->is_guess ? "; CUDA's numbering is a guess" : ""),
        .kind = JF_KIND_GPU,
        .in_total = card->is_the_jobs && !is_on_rail,
    };
}

static void note_settings(jf_sensors *sensors, const jf_nvml_card *card,
                          const jf_sensor_info *info) {
    char driver[JF_NVML_TEXT_BYTES] = "";
    unsigned milliwatts = 0;
    (void)JF_NVML_CALL(card->api, nvmlSystemGetDriverVersion, driver, sizeof driver);
    (void)JF_NVML_CALL(card->api, nvmlDeviceGetEnforcedPowerLimit, card->device, &milliwatts);
    jf_sensors_note_gpu(sensors, info, card->model, driver, milliwatts / 1e3);
}

static void add_card(jf_sensors *sensors, jf_nvml_card *card) {
    const jf_sensor_info info = describe(sensors, card);
    /* The counter of a GH200 or its like covers the CPU too, which has a figure of its own. */
    const bool has_own_counter = fnmatch("*G[HB][0-9]00*", card->model, 0) != 0;
    bool gives_joules;
    if (info.in_total) {
        note_settings(sensors, card, &info);
        gives_joules = has_own_counter && add_channel(sensors, card, info, ENERGY);
        gives_joules |= add_channel(sensors, card, info, power_channel(card));
        for (size_t i = 0; gives_joules && i < JF_COUNT_OF(CONDITIONS); i++)
            add_channel(sensors, card, info, CONDITIONS[i]);
    } else {
        /* Power comes first: to read the counter might disturb it for the card's own user. */
        gives_joules = add_channel(sensors, card, info, power_channel(card)) ||
                       (has_own_counter && add_channel(sensors, card, info, ENERGY));
        if (gives_joules && !card->is_the_jobs && sensors->env.process_id && !sensors->env.gpus)
            add_channel(sensors, card, info, LATE_USE);
    }
    if (!gives_joules && info.in_total)
        jf_sensors_advise(
            sensors,
            jf_sensors_text(
                sensors,
                "NVML: %s (%s) reports no power or energy of its own, so the total leaves it out.",
                info.name, card->model));
}

static void advise_on_failure(jf_sensors *sensors, const jf_nvml_api *api, const char *what,
                              int status) {
    const char *remedy = status == JF_NVML_DRIVER_NOT_LOADED ? "\n  sudo modprobe nvidia"
                         : status == JF_NVML_VERSION_MISMATCH
                             ? "\nAfter an update of the driver, reboot."
                             : "";
    jf_sensors_advise(
        sensors, jf_sensors_text(sensors, "NVML: cannot %s: %s (status %d).%s", what,
                                 api->nvmlErrorString ? api->nvmlErrorString(status) : "failed",
                                 status, remedy));
}

static size_t open_cards(jf_sensors *sensors, const jf_nvml_api *api, jf_nvml_card *cards,
                         unsigned listed_count) {
    size_t count = 0;
    for (unsigned index = 0; index < listed_count; index++) {
        jf_nvml_card *card = &cards[count];
        *card = (jf_nvml_card){api, sensors, .sensor_name = jf_sensors_name_gpu(sensors),
                               .model = "NVIDIA GPU"};
        const int status = api->nvmlDeviceGetHandleByIndex_v2(index, &card->device);
        if (status != JF_NVML_SUCCESS) {
            /* A scheduler forbids the cards of other jobs, and CUDA does not number those. */
            if (status != JF_NVML_NO_PERMISSION)
                advise_on_failure(sensors, api,
                                  jf_sensors_text(sensors, "open %s", card->sensor_name), status);
            continue;
        }
        unsigned mig_mode = 0, pending_mode;
        (void)JF_NVML_CALL(api, nvmlDeviceGetName, card->device, card->model, sizeof card->model);
        (void)JF_NVML_CALL(api, nvmlDeviceGetUUID, card->device, card->uuid, sizeof card->uuid);
        (void)JF_NVML_CALL(api, nvmlDeviceGetMigMode, card->device, &mig_mode, &pending_mode);
        card->is_split = mig_mode == 1;
        count++;
    }
    return count;
}

static void shut_down(void *state) {
    ((library *)state)->api.nvmlShutdown();
}

/* A forked child shares the parent's session with the driver, and must leave it open. */
static void release(void *state) {
    const library *nvml = state;
    if (nvml->owner_id == getpid() && nvml->api.nvmlShutdown)
        jf_vendor_run(shut_down, state);
}

typedef struct {
    jf_sensors *sensors;
    library *nvml;
} opening;

static void start(void *state) {
    jf_sensors *sensors = ((opening *)state)->sensors;
    library *nvml = ((opening *)state)->nvml;
    const jf_nvml_api *api = &nvml->api;
    int status = api->nvmlInit_v2();
    unsigned listed_count = 0;
    if (status == JF_NVML_SUCCESS) {
        nvml->owner_id = getpid();
        status = api->nvmlDeviceGetCount_v2(&listed_count);
    }
    if (status != JF_NVML_SUCCESS) {
        advise_on_failure(sensors, api, "start", status);
        return;
    }
    jf_nvml_card *cards = jf_sensors_alloc(sensors, listed_count * sizeof *cards);
    if (!cards)
        return;
    const size_t count = open_cards(sensors, api, cards, listed_count);
    jf_nvml_find_job_cards(sensors, cards, count);
    for (size_t i = 0; i < count; i++)
        add_card(sensors, &cards[i]);
}

void jf_nvml_open(jf_sensors *sensors) {
    library *nvml = jf_sensors_alloc(sensors, sizeof *nvml);
    if (!nvml || !jf_sensors_own(sensors, release, nvml))
        return;
    jf_nvml_api *api = &nvml->api;
    const jf_symbol symbols[] = {JF_NVML_SYMBOLS(JF_SYMBOL_ENTRY)};
    const char *failure =
        jf_vendor_load(sensors, "libnvidia-ml.so.1", symbols, JF_COUNT_OF(symbols));
    if (failure)
        jf_sensors_advise(sensors, jf_sensors_text(sensors, "NVML, for NVIDIA GPUs: %s.", failure));
    else
        jf_vendor_run(start, &(opening){sensors, nvml});
}
