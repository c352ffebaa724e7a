/* Reading and writing elements of any type. A kernel learns the types at run time: every thread
 * takes the same branch, and the kernels that use this wait on memory, not on arithmetic. */
#ifndef JF_CUDA_ELEMENTS_CUH
#define JF_CUDA_ELEMENTS_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>

#include "cuda/launch.cuh"

namespace jf {

/* A thread moves WIDE neighbouring elements at once, where shapes and addresses allow. */
constexpr unsigned WARP = 32, WHOLE_WARP = 0xffffffff, BLOCK = 128, WIDE = 4;

inline unsigned blocks_for(int64_t threads) {
    return static_cast<unsigned>((threads + BLOCK - 1) / BLOCK);
}

inline bool is_float(jf_type type) {
    return type == JF_FLOAT32 || type == JF_FLOAT16 || type == JF_BFLOAT16;
}

inline __device__ unsigned thread_number() {
    return blockIdx.x * BLOCK + threadIdx.x;
}

template <class T, int N> struct alignas(sizeof(T) * N) pack { T of[N]; };

template <class Stored, class Through, class T, int N>
__device__ void read_as(const void *data, size_t at, T (&to)[N]) {
    const auto stored =
        *reinterpret_cast<const pack<Stored, N> *>(static_cast<const Stored *>(data) + at);
#pragma unroll
    for (int i = 0; i < N; i++)
        to[i] = static_cast<T>(static_cast<Through>(stored.of[i]));
}

/* Reads N neighbours, from a multiple of N. An absent tensor gives zeros. Integers are read only
 * one at a time. */
template <class T, int N> __device__ void read(tensor from, size_t at, T (&to)[N]) {
    if (from.type == JF_FLOAT16)
        return read_as<__half, float>(from.data, at, to);
    if (from.type == JF_BFLOAT16)
        return read_as<__nv_bfloat16, float>(from.data, at, to);
    if (from.type == JF_FLOAT32)
        return read_as<float, float>(from.data, at, to);
    if constexpr (N == 1) {
        if (from.type == JF_INT64)
            return read_as<int64_t, int64_t>(from.data, at, to);
        if (from.type == JF_INT32)
            return read_as<int32_t, int32_t>(from.data, at, to);
        if (from.type == JF_BOOL)
            return read_as<uint8_t, bool>(from.data, at, to);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        to[i] = 0;
}

template <class T> __device__ T read_one(tensor from, size_t at) {
    T x[1];
    read(from, at, x);
    return x[0];
}

template <class Stored, class T, int N>
__device__ void write_floats(void *data, size_t at, const T (&from)[N]) {
    pack<Stored, N> stored;
#pragma unroll
    for (int i = 0; i < N; i++)
        stored.of[i] = static_cast<Stored>(static_cast<float>(from[i]));
    *reinterpret_cast<pack<Stored, N> *>(static_cast<Stored *>(data) + at) = stored;
}

/* As on the CPU, an integer wraps, a float saturates, and a NaN becomes 0. */
inline __device__ int64_t to_integer(int64_t x, int64_t) {
    return x;
}

inline __device__ int64_t to_integer(float x, int64_t highest) {
    const float limit = static_cast<float>(highest);
    return x != x ? 0 : x >= limit ? highest : x <= -limit ? -highest - 1 : static_cast<int64_t>(x);
}

template <class T, int N> __device__ void write(tensor to, size_t at, const T (&from)[N]) {
    if (to.type == JF_FLOAT16)
        return write_floats<__half>(to.data, at, from);
    if (to.type == JF_BFLOAT16)
        return write_floats<__nv_bfloat16>(to.data, at, from);
    if (N > 1 || to.type == JF_FLOAT32)
        return write_floats<float>(to.data, at, from);
    if (to.type == JF_INT64)
        static_cast<int64_t *>(to.data)[at] = to_integer(from[0], INT64_MAX);
    else if (to.type == JF_INT32)
        static_cast<int32_t *>(to.data)[at] = static_cast<int32_t>(to_integer(from[0], INT32_MAX));
    else
        static_cast<uint8_t *>(to.data)[at] = from[0] != 0;
}

/* A NaN wins, as on the CPU. */
template <class T> __device__ T larger(T a, T b) {
    return a > b || a != a ? a : b;
}

template <class T> __device__ T smaller(T a, T b) {
    return a < b || a != a ? a : b;
}

} // namespace jf

#endif
