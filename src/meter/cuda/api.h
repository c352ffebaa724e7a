/* The parts of the CUDA driver's and CUPTI's interfaces that we use, so that no toolkit is needed.
 * tests/meter/cuda_layout.c checks them against NVIDIA's headers. */
#ifndef JF_METER_CUDA_API_H
#define JF_METER_CUDA_API_H

#include "sensor/vendor.h"

enum {
    JF_CUDA_SUCCESS = 0,
    JF_CUDA_CAPTURE_INVALIDATED = 901,
    JF_CUDA_CAPTURE_UNJOINED = 904,
    JF_CUDA_NOT_CAPTURING = 0,
    JF_CUDA_CAPTURE_RELAXED = 2,
    JF_CUDA_LEGACY_STREAM = 1,
    JF_CUDA_UUID_BYTES = 16,
};

/* cuDeviceGetUuid names the card that holds a MIG slice, where its _v2 names the slice. */
#define JF_CUDA_SYMBOLS(X)                                                                         \
    X(JF_REQUIRED, int, cuDeviceGetCount, int *)                                                   \
    X(JF_REQUIRED, int, cuDeviceGet, int *, int)                                                   \
    X(JF_REQUIRED, int, cuDeviceGetUuid, uint8_t *, int)                                           \
    X(JF_REQUIRED, int, cuDevicePrimaryCtxGetState, int, unsigned *, int *)                        \
    X(JF_REQUIRED, int, cuDevicePrimaryCtxRetain, void **, int)                                    \
    X(JF_REQUIRED, int, cuDevicePrimaryCtxRelease_v2, int)                                         \
    X(JF_REQUIRED, int, cuCtxGetCurrent, void **)                                                  \
    X(JF_REQUIRED, int, cuCtxPushCurrent_v2, void *)                                               \
    X(JF_REQUIRED, int, cuCtxPopCurrent_v2, void **)                                               \
    X(JF_REQUIRED, int, cuCtxSynchronize, void)                                                    \
    X(JF_REQUIRED, int, cuStreamIsCapturing, uintptr_t, int *)                                     \
    X(JF_REQUIRED, int, cuStreamSynchronize, uintptr_t)                                            \
    X(JF_REQUIRED, int, cuThreadExchangeStreamCaptureMode, int *)

typedef struct {
    JF_CUDA_SYMBOLS(JF_SYMBOL_MEMBER)
} jf_cuda_api;

enum {
    JF_CUPTI_SUCCESS = 0,
    JF_CUPTI_END_OF_BUFFER = 12,
    JF_CUPTI_HAS_OTHER_CLIENT = 39,
    JF_CUPTI_FLUSH_FORCED = 1,
    JF_CUPTI_SYSTEM_THREAD_IDS = 1,
    JF_CUPTI_DRIVER_CALLS = 1,
    JF_CUPTI_RUNTIME_CALLS = 2,
    JF_CUPTI_ON_ENTRY = 0,
    JF_CUPTI_GET_LAST_ERROR = 10,
    JF_CUPTI_PEEK_AT_LAST_ERROR = 11,
    JF_CUPTI_SET_DEVICE = 16,
    JF_CUPTI_GET_DEVICE = 17,
};

/* The kinds of record. */
enum {
    JF_CUPTI_COPY = 1,
    JF_CUPTI_FILL = 2,
    JF_CUPTI_DRIVER_CALL = 4,
    JF_CUPTI_RUNTIME_CALL = 5,
    JF_CUPTI_KERNEL = 10,
    JF_CUPTI_PEER_COPY = 22,
    JF_CUPTI_INTERNAL_CALL = 48,
};

/* These are the first fields of the records, which have kept their places from CUDA 11 to 13. */

typedef struct {
    uint32_t kind, function;
    uint64_t start_ns, end_ns;
    uint32_t process_id, thread_id, correlation, result;
} jf_cupti_call;

typedef struct {
    uint32_t kind, unused_configuration[3];
    uint64_t start_ns, end_ns, unused_completed_ns;
    uint32_t device, unused_launch[12], correlation;
} jf_cupti_kernel;

/* A copy or a fill. Only a copy has the last field. */
typedef struct {
    uint32_t kind, unused_size[3];
    uint64_t start_ns, end_ns;
    uint32_t device, unused_stream[2], correlation, runtime_correlation;
} jf_cupti_transfer;

typedef struct {
    uint32_t kind, unused_size[3];
    uint64_t start_ns, end_ns;
    uint32_t device, unused_peers[6], correlation;
} jf_cupti_peer_copy;

typedef struct {
    uint32_t site;
    const char *function_name;
    const void *parameters;
    const int *result;
} jf_cupti_callback_data;

typedef void jf_cupti_lend(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void jf_cupti_return(void *context, uint32_t stream, uint8_t *buffer, size_t bytes,
                             size_t used_bytes);
typedef void jf_cupti_callback(void *user, uint32_t domain, uint32_t function, const void *data);

#define JF_CUPTI_SYMBOLS(X)                                                                        \
    X(JF_REQUIRED, int, cuptiGetResultString, int, const char **)                                  \
    X(JF_REQUIRED, int, cuptiGetTimestamp, uint64_t *)                                             \
    X(JF_REQUIRED, int, cuptiSetThreadIdType, int)                                                 \
    X(JF_REQUIRED, int, cuptiActivityRegisterCallbacks, jf_cupti_lend *, jf_cupti_return *)        \
    X(JF_REQUIRED, int, cuptiActivityEnable, int)                                                  \
    X(JF_REQUIRED, int, cuptiActivityDisable, int)                                                 \
    X(JF_OPTIONAL, int, cuptiActivityEnableRuntimeApi, uint32_t, uint8_t)                          \
    X(JF_REQUIRED, int, cuptiActivityFlushAll, uint32_t)                                           \
    X(JF_REQUIRED, int, cuptiActivityGetNextRecord, uint8_t *, size_t, const uint32_t **)          \
    X(JF_REQUIRED, int, cuptiActivityGetNumDroppedRecords, void *, uint32_t, size_t *)             \
    X(JF_REQUIRED, int, cuptiSubscribe, void **, jf_cupti_callback *, void *)                      \
    X(JF_REQUIRED, int, cuptiUnsubscribe, void *)                                                  \
    X(JF_REQUIRED, int, cuptiGetCallbackName, uint32_t, uint32_t, const char **)                   \
    X(JF_REQUIRED, int, cuptiEnableCallback, uint32_t, void *, uint32_t, uint32_t)

typedef struct {
    JF_CUPTI_SYMBOLS(JF_SYMBOL_MEMBER)
} jf_cupti_api;

/* Each loads its library on the first call, and gives NULL if it cannot be used. Loading the driver
 * does not initialise it. */
const jf_cuda_api *jf_cuda_driver(void);
const jf_cupti_api *jf_cupti(void);

/* Why jf_cupti gave NULL. */
const char *jf_cupti_failure(void);

#endif
