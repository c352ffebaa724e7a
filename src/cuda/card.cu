/* Opens the card, keeps weights on it, and gives the library the plug-in's table. */
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <new>

#include "cuda/card.cuh"

namespace jf {

jf_status fail(jf_error *err, jf_status status, const char *format, ...) {
    if (!err)
        return status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return err->status = status;
}

static jf_status fail_call(bool is_memory, const char *call, const char *reason, jf_error *err) {
    return fail(err, is_memory ? JF_NO_MEMORY : JF_SYSTEM, "the GPU failed in %s: %s", call,
                reason);
}

jf_status check(cudaError_t result, const char *call, jf_error *err) {
    return result == cudaSuccess ? JF_OK
                                 : fail_call(result == cudaErrorMemoryAllocation, call,
                                             cudaGetErrorString(result), err);
}

jf_status check(cublasStatus_t result, const char *call, jf_error *err) {
    return result == CUBLAS_STATUS_SUCCESS ? JF_OK
                                           : fail_call(result == CUBLAS_STATUS_ALLOC_FAILED, call,
                                                       cublasLtGetStatusString(result), err);
}

jf_status check(cudnnStatus_t result, const char *call, jf_error *err) {
    return result == CUDNN_STATUS_SUCCESS
               ? JF_OK
               : fail_call(false, call, cudnnGetErrorString(result), err);
}

/* Setting the device also binds its context to a thread that has made no call yet. */
using_card::using_card(const jf_card *card) : ours(card->ordinal), theirs(card->ordinal) {
    cudaGetDevice(&theirs);
    cudaSetDevice(ours);
}

using_card::~using_card() {
    if (theirs != ours)
        cudaSetDevice(theirs);
}

static jf_status find_card(jf_error *err) {
    int driver = 0, count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaSuccess && count > 0)
        return JF_OK;
    if (result == cudaErrorInitializationError)
        return fail(err, JF_UNAVAILABLE,
                    "CUDA cannot start, as in a process that was forked after it had; start the "
                    "process by \"spawn\"");
    cudaDriverGetVersion(&driver);
    if (driver == 0 || result == cudaErrorStubLibrary)
        return fail(err, JF_UNAVAILABLE,
                    "the NVIDIA driver (libcuda.so.1) is missing; install it, or start the "
                    "container with --gpus all");
    if (result == cudaErrorInsufficientDriver)
        return fail(err, JF_UNAVAILABLE,
                    "the NVIDIA driver is for CUDA %d.%d, but the plug-in needs %d; update the "
                    "driver, or build with an older toolkit",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return fail(err, JF_UNAVAILABLE,
                "no CUDA GPU can be used (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result));
}

/* Dense operations of one multiprocessor in a cycle, which follow from NVIDIA's data sheets. The
 * tensor cores sum in float32, and do half as much in tf32, or on a GeForce. */
static const struct {
    int capability, fp32, fp16;
} RATES[] = {{75, 128, 1024}, {80, 128, 2048},  {86, 256, 1024}, {89, 256, 1024},
             {90, 256, 4096}, {100, 256, 8192}, {120, 256, 1024}};

static jf_status describe(int ordinal, jf_device_facts *facts, jf_error *err) {
    cudaDeviceProp card;
    int clock_khz;
    JF_CALL(cudaGetDeviceProperties, &card, ordinal);
    JF_CALL(cudaDeviceGetAttribute, &clock_khz, cudaDevAttrClockRate, ordinal);
    snprintf(facts->name, sizeof facts->name, "%s", card.name);
    const int capability = card.major * 10 + card.minor;
    if (capability < 75)
        return fail(err, JF_UNAVAILABLE, "%s has compute capability %d.%d, but 7.5 is needed",
                    card.name, card.major, card.minor);
    facts->has[JF_PRECISION_FP32] = facts->has[JF_PRECISION_FP16] = true;
    facts->has[JF_PRECISION_TF32] = facts->has[JF_PRECISION_BF16] = capability >= 80;
    const double cycles_per_s = 1e3 * clock_khz * card.multiProcessorCount;
    double *peaks = facts->peak_operations_per_s;
    for (const auto &rate : RATES) {
        if (rate.capability != capability)
            continue;
        peaks[JF_PRECISION_FP32] = cycles_per_s * rate.fp32;
        peaks[JF_PRECISION_FP16] = peaks[JF_PRECISION_BF16] =
            cycles_per_s * rate.fp16 / (strstr(card.name, "GeForce") ? 2 : 1);
        peaks[JF_PRECISION_TF32] = peaks[JF_PRECISION_FP16] / 2;
    }
    return JF_OK;
}

static jf_status open_card(jf_card **opened, jf_device_facts *facts, jf_error *err) {
    JF_TRY(find_card(err));
    int ordinal;
    JF_CALL(cudaGetDevice, &ordinal);
    JF_TRY(describe(ordinal, facts, err));
    JF_CALL(cudaSetDevice, ordinal);
    jf_card *card = *opened = new (std::nothrow) jf_card{};
    if (!card)
        return fail(err, JF_NO_MEMORY, "out of memory");
    card->ordinal = ordinal;
    JF_CALL(cudaStreamCreateWithFlags, &card->stream, cudaStreamNonBlocking);
    JF_CALL(cudaEventCreateWithFlags, &card->finished,
            cudaEventBlockingSync | cudaEventDisableTiming);
    JF_CALL(cublasLtCreate, &card->blas);
    return JF_OK;
}

static void close_card(jf_card *card) {
    const using_card current(card);
    if (card->dnn)
        cudnnDestroy(card->dnn);
    if (card->blas)
        cublasLtDestroy(card->blas);
    if (card->finished)
        cudaEventDestroy(card->finished);
    if (card->stream)
        cudaStreamDestroy(card->stream);
    cudaFree(card->workspace);
    cudaFreeHost(card->staging);
    delete card;
}

static bool supports(const jf_card *, const jf_command *command) {
    switch (command->kind) {
    case JF_COMMAND_CONVOLUTION:
        return supports_convolution(command->window);
    case JF_COMMAND_ATTENTION:
        return supports_attention(command->attention);
    default:
        return true;
    }
}

static void release(jf_card *card, void *fixed) {
    const using_card current(card);
    cudaFree(fixed);
}

/* A plain cudaMemcpy may return before the bytes arrive, and our stream would not wait for them. */
static jf_status copy_to_card(jf_card *card, const void *data, size_t bytes, void *to,
                              jf_error *err) {
    JF_CALL(cudaMemcpyAsync, to, data, bytes, cudaMemcpyHostToDevice, card->stream);
    JF_CALL(cudaStreamSynchronize, card->stream);
    return JF_OK;
}

static jf_status upload(jf_card *card, const void *data, size_t bytes, void **fixed,
                        jf_error *err) {
    const using_card current(card);
    JF_CALL(cudaMalloc, fixed, bytes);
    const jf_status status = copy_to_card(card, data, bytes, *fixed, err);
    if (status != JF_OK)
        cudaFree(*fixed);
    return status;
}

} // namespace jf

const jf_plugin *jf_plugin_table(void) {
    using namespace jf;
    static const jf_plugin table = {JF_PLUGIN_VERSION, open_card, close_card, supports, upload,
                                    release,           load,      unload,     stage,    run};
    return &table;
}
