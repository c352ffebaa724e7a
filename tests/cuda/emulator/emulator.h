/* A GPU on the CPU, for the plug-in's own source, compiled against NVIDIA's own headers. It does
 * what their documents say, and aborts at what they forbid. It shows nothing about speed. */
#ifndef JF_TESTS_EMULATOR_H
#define JF_TESTS_EMULATOR_H

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <functional>

#undef __shared__
#define __shared__ static

inline uint3 threadIdx, blockIdx, blockDim;

void __syncthreads();
void __syncwarp();
float __shfl_xor_sync(unsigned mask, float x, int distance);

namespace emulator {

#define REQUIRE(condition) ((condition) ? void() : emulator::forbid(#condition, __LINE__))
[[noreturn]] void forbid(const char *condition, int line);

/* Whether EMULATOR_FAULT, in the environment, is this. */
bool has_fault(const char *name);

/* Adds a line to the file that EMULATOR_LOG names, if any. */
void log(const char *event);

/* The work is done only when the stream is waited for, so a missing wait gives wrong results. */
void enqueue(cudaStream_t stream, std::function<void()> work);

void require_on_device(const void *start, size_t bytes);

void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &kernel);

} // namespace emulator

#endif
