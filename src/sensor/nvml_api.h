/* The part of NVIDIA's management library that we call. */
#ifndef JF_SENSOR_NVML_API_H
#define JF_SENSOR_NVML_API_H

#include "sensor/vendor.h"

enum {
    JF_NVML_SUCCESS = 0,
    JF_NVML_NOT_SUPPORTED = 3,
    JF_NVML_NO_PERMISSION = 4,
    JF_NVML_INSUFFICIENT_SIZE = 7,
    JF_NVML_DRIVER_NOT_LOADED = 9,
    JF_NVML_FUNCTION_NOT_FOUND = 13,
    JF_NVML_VERSION_MISMATCH = 18,
    JF_NVML_NO_DATA = 21,
};

enum { JF_NVML_MAXWELL = 3, JF_NVML_VOLTA = 5, JF_NVML_TURING = 6, JF_NVML_AMPERE = 7 };

enum {
    JF_NVML_POWER_CAP = 0x4,
    JF_NVML_HARDWARE_SLOWDOWN = 0x8,
    JF_NVML_SOFTWARE_THERMAL = 0x20,
    JF_NVML_HARDWARE_THERMAL = 0x40,
    JF_NVML_POWER_BRAKE = 0x80,
};

enum { JF_NVML_TEXT_BYTES = 96, JF_NVML_DIE_TEMPERATURE = 0, JF_NVML_TEMPERATURE_V1 = 0x0100000C };

typedef struct jf_nvml_handle *jf_nvml_device;

typedef struct {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
} jf_nvml_pci_info;

typedef struct {
    unsigned version;
    int sensor, celsius;
} jf_nvml_temperature;

typedef struct {
    unsigned gpu_percent, memory_percent;
} jf_nvml_utilization;

#define JF_NVML_SYMBOLS(X)                                                                         \
    X(JF_REQUIRED, int, nvmlInit_v2, void)                                                         \
    X(JF_REQUIRED, int, nvmlDeviceGetCount_v2, unsigned *)                                         \
    X(JF_REQUIRED, int, nvmlDeviceGetHandleByIndex_v2, unsigned, jf_nvml_device *)                 \
    X(JF_OPTIONAL, int, nvmlShutdown, void)                                                        \
    X(JF_OPTIONAL, const char *, nvmlErrorString, int)                                             \
    X(JF_OPTIONAL, int, nvmlDeviceGetHandleByUUID, const char *, jf_nvml_device *)                 \
    X(JF_OPTIONAL, int, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, jf_nvml_device,              \
      jf_nvml_device *)                                                                            \
    X(JF_OPTIONAL, int, nvmlDeviceGetName, jf_nvml_device, char *, unsigned)                       \
    X(JF_OPTIONAL, int, nvmlDeviceGetUUID, jf_nvml_device, char *, unsigned)                       \
    X(JF_OPTIONAL, int, nvmlDeviceGetPciInfo_v3, jf_nvml_device, jf_nvml_pci_info *)               \
    X(JF_OPTIONAL, int, nvmlDeviceGetArchitecture, jf_nvml_device, unsigned *)                     \
    X(JF_OPTIONAL, int, nvmlDeviceGetCudaComputeCapability, jf_nvml_device, int *, int *)          \
    X(JF_OPTIONAL, int, nvmlDeviceGetNumGpuCores, jf_nvml_device, unsigned *)                      \
    X(JF_OPTIONAL, int, nvmlDeviceGetMigMode, jf_nvml_device, unsigned *, unsigned *)              \
    X(JF_OPTIONAL, int, nvmlDeviceGetTotalEnergyConsumption, jf_nvml_device, unsigned long long *) \
    X(JF_OPTIONAL, int, nvmlDeviceGetPowerUsage, jf_nvml_device, unsigned *)                       \
    X(JF_OPTIONAL, int, nvmlDeviceGetEnforcedPowerLimit, jf_nvml_device, unsigned *)               \
    X(JF_OPTIONAL, int, nvmlSystemGetDriverVersion, char *, unsigned)                              \
    X(JF_OPTIONAL, int, nvmlDeviceGetTemperatureV, jf_nvml_device, jf_nvml_temperature *)          \
    X(JF_OPTIONAL, int, nvmlDeviceGetTemperature, jf_nvml_device, int, unsigned *)                 \
    X(JF_OPTIONAL, int, nvmlDeviceGetCurrentClocksEventReasons, jf_nvml_device,                    \
      unsigned long long *)                                                                        \
    X(JF_OPTIONAL, int, nvmlDeviceGetCurrentClocksThrottleReasons, jf_nvml_device,                 \
      unsigned long long *)                                                                        \
    X(JF_OPTIONAL, int, nvmlDeviceGetComputeRunningProcesses_v3, jf_nvml_device, unsigned *,       \
      void *)                                                                                      \
    X(JF_OPTIONAL, int, nvmlDeviceGetComputeRunningProcesses_v2, jf_nvml_device, unsigned *,       \
      void *)                                                                                      \
    X(JF_OPTIONAL, int, nvmlDeviceGetUtilizationRates, jf_nvml_device, jf_nvml_utilization *)

typedef struct {
    JF_NVML_SYMBOLS(JF_SYMBOL_MEMBER)
} jf_nvml_api;

/* Calls a function that an older driver may lack. */
#define JF_NVML_CALL(api, name, ...)                                                               \
    ((api)->name ? (api)->name(__VA_ARGS__) : JF_NVML_FUNCTION_NOT_FOUND)

#endif
