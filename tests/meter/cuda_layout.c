/* Compiles only if src/meter/cuda/api.h agrees with NVIDIA's headers. test_cuda_layout.py gives it
 * the newest of each record's versions as KERNEL, COPY, FILL and PEER_COPY. */
#include <assert.h>
#include <stddef.h>

#include <cupti.h>

#include "meter/cuda/api.h"

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs), #ours)
#define FIELD(our_type, our_field, their_type, their_field)                                        \
    SAME(offsetof(our_type, our_field), offsetof(their_type, their_field));                        \
    SAME(sizeof((our_type *)0)->our_field, sizeof((their_type *)0)->their_field)
#define WORK(our_type, their_type)                                                                 \
    FIELD(our_type, kind, their_type, kind);                                                       \
    FIELD(our_type, start_ns, their_type, start);                                                  \
    FIELD(our_type, end_ns, their_type, end);                                                      \
    FIELD(our_type, device, their_type, deviceId);                                                 \
    FIELD(our_type, correlation, their_type, correlationId)

WORK(jf_cupti_kernel, KERNEL);
WORK(jf_cupti_transfer, COPY);
WORK(jf_cupti_transfer, FILL);
WORK(jf_cupti_peer_copy, PEER_COPY);
FIELD(jf_cupti_transfer, runtime_correlation, COPY, runtimeCorrelationId);

SAME(sizeof(jf_cupti_call), sizeof(CUpti_ActivityAPI));
FIELD(jf_cupti_call, start_ns, CUpti_ActivityAPI, start);
FIELD(jf_cupti_call, end_ns, CUpti_ActivityAPI, end);
FIELD(jf_cupti_call, thread_id, CUpti_ActivityAPI, threadId);
FIELD(jf_cupti_call, correlation, CUpti_ActivityAPI, correlationId);
FIELD(jf_cupti_callback_data, site, CUpti_CallbackData, callbackSite);
FIELD(jf_cupti_callback_data, function_name, CUpti_CallbackData, functionName);
FIELD(jf_cupti_callback_data, result, CUpti_CallbackData, functionReturnValue);

SAME(JF_CUDA_SUCCESS, CUDA_SUCCESS);
SAME(JF_CUDA_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
SAME(JF_CUDA_CAPTURE_INVALIDATED, cudaErrorStreamCaptureInvalidated);
SAME(JF_CUDA_CAPTURE_UNJOINED, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
SAME(JF_CUDA_CAPTURE_UNJOINED, cudaErrorStreamCaptureUnjoined);
SAME(JF_CUDA_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(JF_CUDA_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(JF_CUDA_LEGACY_STREAM, CU_STREAM_LEGACY);
SAME(JF_CUDA_UUID_BYTES, sizeof(CUuuid));

SAME(JF_CUPTI_SUCCESS, CUPTI_SUCCESS);
SAME(JF_CUPTI_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(JF_CUPTI_HAS_OTHER_CLIENT, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(JF_CUPTI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(JF_CUPTI_SYSTEM_THREAD_IDS, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
SAME(JF_CUPTI_DRIVER_CALLS, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(JF_CUPTI_RUNTIME_CALLS, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(JF_CUPTI_ON_ENTRY, CUPTI_API_ENTER);
SAME(JF_CUPTI_GET_LAST_ERROR, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020);
SAME(JF_CUPTI_PEEK_AT_LAST_ERROR, CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020);
SAME(JF_CUPTI_SET_DEVICE, CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020);
SAME(JF_CUPTI_GET_DEVICE, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
SAME(JF_CUPTI_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(JF_CUPTI_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(JF_CUPTI_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(JF_CUPTI_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(JF_CUPTI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(JF_CUPTI_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(JF_CUPTI_INTERNAL_CALL, CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API);
