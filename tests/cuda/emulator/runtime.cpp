/* The CUDA runtime: memory, streams, events and graphs. */
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "emulator.h"

using work_list = std::vector<std::function<void()>>;

struct CUgraph_st {
    work_list work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
    work_list work;
    CUgraph_st *capture;
};
struct CUevent_st {
    bool has_timing, has_happened;
    cudaStream_t stream;
    std::chrono::steady_clock::time_point time;
};

static std::recursive_mutex one_at_a_time;
static std::map<const char *, size_t, std::greater<>> device_memory, pinned_memory;
static thread_local bool is_capturing;

namespace emulator {

void forbid(const char *condition, int line) {
    fprintf(stderr, "the emulated GPU requires %s (line %d)\n", condition, line);
    abort();
}

bool has_fault(const char *name) {
    const char *fault = getenv("EMULATOR_FAULT");
    return fault && strcmp(fault, name) == 0;
}

void log(const char *event) {
    if (FILE *file = getenv("EMULATOR_LOG") ? fopen(getenv("EMULATOR_LOG"), "a") : nullptr) {
        fprintf(file, "%s\n", event);
        fclose(file);
    }
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
    REQUIRE(stream);
    (stream->capture ? stream->capture->work : stream->work).push_back(std::move(work));
}

static bool holds(const decltype(device_memory) &memory, const void *start, size_t bytes) {
    const std::lock_guard lock(one_at_a_time);
    const auto block = memory.lower_bound(static_cast<const char *>(start));
    return block != memory.end() &&
           static_cast<const char *>(start) + bytes <= block->first + block->second;
}

void require_on_device(const void *start, size_t bytes) {
    REQUIRE(holds(device_memory, start, bytes));
}

/* It is full of NaNs, and ends at a page that faults. So does all of it, once it is freed. */
static cudaError_t allocate(decltype(device_memory) &memory, void **start, size_t bytes) {
    const std::lock_guard lock(one_at_a_time);
    REQUIRE(!is_capturing && bytes);
    if (has_fault("memory"))
        return cudaErrorMemoryAllocation;
    const size_t page = getpagesize(), room = (bytes + page - 1) / page * page;
    char *pages = static_cast<char *>(
        mmap(nullptr, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(pages, room, PROT_READ | PROT_WRITE) == 0);
    memset(pages, 0xff, room);
    memory[static_cast<char *>(*start = pages + (room - bytes) / 256 * 256)] = bytes;
    log("allocate");
    return cudaSuccess;
}

static cudaError_t release(decltype(device_memory) &memory, void *start) {
    const std::lock_guard lock(one_at_a_time);
    if (!start)
        return cudaSuccess;
    const auto block = memory.find(static_cast<char *>(start));
    REQUIRE(!is_capturing && block != memory.end());
    const size_t skipped = reinterpret_cast<uintptr_t>(start) % getpagesize();
    mmap(static_cast<char *>(start) - skipped, skipped + block->second, PROT_NONE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memory.erase(block);
    log("free");
    return cudaSuccess;
}

} // namespace emulator

using namespace emulator;

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory"
           : error == cudaErrorNoDevice       ? "no CUDA-capable device is detected"
                                              : "an emulated error";
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return has_fault("no driver") || has_fault("old driver") ? cudaErrorInsufficientDriver
           : has_fault("no card")                            ? cudaErrorNoDevice
                                                             : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = has_fault("no driver") ? 0 : has_fault("old driver") ? 11080 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *card, int) {
    *card = {"Emulated GPU"};
    card->major = has_fault("turing") || has_fault("volta") ? 7 : 8;
    card->minor = has_fault("turing") ? 5 : 0;
    card->multiProcessorCount = 108;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    REQUIRE(attribute == cudaDevAttrClockRate);
    *value = 1410000;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **start, size_t bytes) {
    return allocate(device_memory, start, bytes);
}

cudaError_t cudaMallocHost(void **start, size_t bytes) {
    return allocate(pinned_memory, start, bytes);
}

cudaError_t cudaFree(void *start) {
    return release(device_memory, start);
}

cudaError_t cudaFreeHost(void *start) {
    return release(pinned_memory, start);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    const bool uploads = kind == cudaMemcpyHostToDevice;
    require_on_device(uploads ? to : from, bytes);
    REQUIRE(!stream->capture || holds(pinned_memory, uploads ? from : to, bytes));
    log(uploads ? "upload" : "download");
    enqueue(stream, [=] { memcpy(to, from, bytes); });
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    *stream = new CUstream_st{};
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const std::lock_guard lock(one_at_a_time);
    REQUIRE(!is_capturing);
    for (const auto &work : stream->work)
        work();
    stream->work.clear();
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = new CUevent_st{!(flags & cudaEventDisableTiming)};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    REQUIRE((flags == cudaEventRecordExternal) == (stream->capture != nullptr));
    event->stream = stream;
    event->has_happened = false;
    enqueue(stream, [=] {
        event->time = std::chrono::steady_clock::now();
        event->has_happened = true;
    });
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return cudaStreamSynchronize(event->stream);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    REQUIRE(start->has_timing && start->has_happened && end->has_timing && end->has_happened);
    *ms = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    REQUIRE(!stream->capture);
    stream->capture = new CUgraph_st;
    is_capturing = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    *graph = std::exchange(stream->capture, nullptr);
    is_capturing = false;
    if (!has_fault("capture"))
        return cudaSuccess;
    delete std::exchange(*graph, nullptr);
    return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned long long) {
    *ready = new CUgraphExec_st{*graph};
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
    log("replay");
    for (const auto &work : graph->work)
        enqueue(stream, work);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
    delete graph;
    return cudaSuccess;
}
