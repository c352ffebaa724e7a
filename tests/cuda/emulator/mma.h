/* Stands in for NVIDIA's warp matrix functions. Their fragments are opaque, so here each thread
 * holds eight elements of the result, and reads its operands when it multiplies. */
#ifndef JF_TESTS_MMA_H
#define JF_TESTS_MMA_H

#include <cstdint>
#include <type_traits>

#include "emulator.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

template <class Use, int M, int N, int K, class T, class Order = void> struct fragment {
    static_assert(M == 16 && N == 16 && K == 16);
    const T *data;
    unsigned pitch;
    float sums[8];

    float at(int row, int column) const {
        return data[std::is_same_v<Order, row_major> ? row * pitch + column : column * pitch + row];
    }
};

template <class T> void require_aligned(const T *data, unsigned pitch) {
    REQUIRE(reinterpret_cast<uintptr_t>(data) % 32 == 0 && pitch * sizeof(T) % 16 == 0);
}

template <class Sums> void fill_fragment(Sums &total, float x) {
    for (float &sum : total.sums)
        sum = x;
}

template <class Operand, class T>
void load_matrix_sync(Operand &to, const T *data, unsigned pitch) {
    require_aligned(data, pitch);
    to.data = data;
    to.pitch = pitch;
}

/* The share is a part of a column, which no thread of the kernel reads back alone. */
template <class Sums, class A, class B>
void mma_sync(Sums &total, const A &a, const B &b, const Sums &before) {
    const int first_row = threadIdx.x % 32 / 16 * 8, column = threadIdx.x % 16;
    total = before;
    for (int k = 0; k < 16; k++) {
        const float right = b.at(k, column);
        for (int i = 0; i < 8; i++)
            total.sums[i] += a.at(first_row + i, k) * right;
    }
}

template <class Sums>
void store_matrix_sync(float *to, const Sums &from, unsigned pitch, layout_t) {
    require_aligned(to, pitch);
    for (int i = 0; i < 8; i++)
        to[(threadIdx.x % 32 / 16 * 8 + i) * pitch + threadIdx.x % 16] = from.sums[i];
}

} // namespace nvcuda::wmma

#endif
