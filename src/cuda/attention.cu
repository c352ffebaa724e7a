/* Attention in one kernel. A block takes some queries of one head through the keys, a tile at a
 * time, and rescales its sums whenever a larger score turns up. So the scores never reach memory,
 * and they meet the mask in float32. A warp has 16 queries, with two threads for each. */
#include <mma.h>

#include <algorithm>
#include <type_traits>

#include "cuda/elements.cuh"

namespace jf {
namespace {

enum { BATCH, HEAD, ROW, COLUMN };

/* A tensor core's side, the keys of a tile, and a thread's share of them. */
constexpr int SIDE = 16, TILE = 32, SHARE = TILE / 2;

/* Rows of shared memory are padded, to spread them over its banks. */
constexpr int PADDING = 8, SUMS_PITCH = TILE + 4, WIDEST_HEAD = 128, CHUNK_BYTES = 16;

struct attention_job {
    tensor operands[JF_OPERANDS];
    jf_attention_form form;
    bool is_chunked[JF_OPERANDS]; /* Its rows are whole, aligned chunks. */
    unsigned blocks_per_head;
};

/* A warp multiplies SIDE rows of A by TILE columns of B. */
template <int DEPTH, bool B_IS_TRANSPOSED, class T>
__device__ void multiply(const T *a, const T *b, int b_pitch, float *sums) {
    constexpr int A_PITCH = DEPTH + PADDING;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    constexpr bool HAS_TENSOR_CORES = std::is_same_v<T, __half>;
#else
    constexpr bool HAS_TENSOR_CORES = sizeof(T) == 2;
#endif
    if constexpr (HAS_TENSOR_CORES) {
        namespace wmma = nvcuda::wmma;
        using b_order = std::conditional_t<B_IS_TRANSPOSED, wmma::col_major, wmma::row_major>;
        wmma::fragment<wmma::matrix_a, SIDE, SIDE, SIDE, T, wmma::row_major> left;
        wmma::fragment<wmma::matrix_b, SIDE, SIDE, SIDE, T, b_order> right;
        wmma::fragment<wmma::accumulator, SIDE, SIDE, SIDE, float> total;
#pragma unroll
        for (int column = 0; column < TILE; column += SIDE) {
            wmma::fill_fragment(total, 0.F);
#pragma unroll
            for (int k = 0; k < DEPTH; k += SIDE) {
                wmma::load_matrix_sync(left, a + k, A_PITCH);
                wmma::load_matrix_sync(
                    right, b + (B_IS_TRANSPOSED ? column * b_pitch + k : k * b_pitch + column),
                    b_pitch);
                wmma::mma_sync(total, left, right, total);
            }
            wmma::store_matrix_sync(sums + column, total, SUMS_PITCH, wmma::mem_row_major);
        }
    } else {
        const int row = threadIdx.x % WARP / 2, first = threadIdx.x % 2 * SHARE;
        float totals[SHARE] = {};
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < SHARE; i++)
                totals[i] +=
                    float(a[row * A_PITCH + k]) *
                    float(b[B_IS_TRANSPOSED ? (first + i) * b_pitch + k : k * b_pitch + first + i]);
        for (int i = 0; i < SHARE; i++)
            sums[row * SUMS_PITCH + first + i] = totals[i];
    }
    __syncwarp();
}

__device__ __forceinline__ int64_t start_of_row(const attention_job &job, int operand,
                                                int64_t row) {
    const unsigned head = blockIdx.x / job.blocks_per_head, heads = job.form.heads;
    return head / heads * job.form.strides[operand][BATCH] +
           head % heads * job.form.strides[operand][HEAD] + row * job.form.strides[operand][ROW];
}

/* The block copies rows of an operand to shared memory, with zeros beyond its edges. */
template <int OPERAND, int ROWS, int WIDTH, class T>
__device__ __forceinline__ void fetch(const attention_job &job, int first_row, T *tile) {
    constexpr int CHUNK = CHUNK_BYTES / sizeof(T);
    const int rows = (OPERAND == JF_A ? job.form.queries : job.form.keys) - first_row;
    const int width = OPERAND == JF_C ? job.form.value_width : job.form.key_width;
    const T *from =
        static_cast<const T *>(job.operands[OPERAND].data) + start_of_row(job, OPERAND, first_row);
    for (int at = threadIdx.x * CHUNK; at < ROWS * WIDTH; at += blockDim.x * CHUNK) {
        const int row = at / WIDTH, column = at % WIDTH;
        const int64_t start = row * job.form.strides[OPERAND][ROW];
        T *to = tile + row * (WIDTH + PADDING) + column;
        if (job.is_chunked[OPERAND] && row < rows && column < width) {
            *reinterpret_cast<uint4 *>(to) =
                *reinterpret_cast<const uint4 *>(from + start + column);
            continue;
        }
        for (int i = 0; i < CHUNK; i++)
            to[i] = row < rows && column + i < width
                        ? from[start + (column + i) * job.form.strides[OPERAND][COLUMN]]
                        : T(0.F);
    }
}

template <class T, int WIDTH, int WARPS> __global__ void attend(const attention_job job) {
    constexpr int QUERIES = WARPS * SIDE, PITCH = WIDTH + PADDING, WEIGHTS_PITCH = TILE + PADDING;
    __shared__ __align__(32) T queries[QUERIES * PITCH];
    __shared__ __align__(32) T keys[TILE * PITCH];
    __shared__ __align__(32) T values[TILE * PITCH];
    __shared__ __align__(32) T weights[QUERIES * WEIGHTS_PITCH];
    __shared__ __align__(32) float sums[QUERIES * SUMS_PITCH];
    const int warp_row = threadIdx.x / WARP * SIDE, row = threadIdx.x / 2;
    const int first = threadIdx.x % 2 * SHARE, key_count = job.form.keys;
    const int first_query = blockIdx.x % job.blocks_per_head * QUERIES;
    const bool has_query = first_query + row < job.form.queries;
    const int64_t mask_start = start_of_row(job, JF_D, first_query + row);
    const float *own_sums = sums + row * SUMS_PITCH + first;

    float largest = -INFINITY, total = 0, result[WIDTH / TILE][SHARE] = {};
    fetch<JF_A, QUERIES, WIDTH>(job, first_query, queries);
    for (int first_key = 0; first_key < key_count; first_key += TILE) {
        fetch<JF_B, TILE, WIDTH>(job, first_key, keys);
        fetch<JF_C, TILE, WIDTH>(job, first_key, values);
        __syncthreads();
        multiply<WIDTH, true>(queries + warp_row * PITCH, keys, PITCH,
                              sums + warp_row * SUMS_PITCH);

        float scores[SHARE], new_largest = largest;
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            const int key = first_key + first + i;
            scores[i] = has_query && key < key_count
                            ? own_sums[i] * job.form.scale +
                                  read_one<float>(job.operands[JF_D], mask_start + key)
                            : -INFINITY;
            new_largest = fmaxf(new_largest, scores[i]);
        }
        new_largest = fmaxf(new_largest, __shfl_xor_sync(WHOLE_WARP, new_largest, 1));
        const float base = new_largest == -INFINITY ? 0 : new_largest;
        const float rescaling = expf(largest - base);
        largest = new_largest;
        total *= rescaling;
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            const float weight = expf(scores[i] - base);
            total += weight;
            weights[row * WEIGHTS_PITCH + first + i] = T(weight);
        }

#pragma unroll
        for (int part = 0; part < WIDTH / TILE; part++) {
            __syncwarp();
            multiply<TILE, false>(weights + warp_row * WEIGHTS_PITCH, values + part * TILE, PITCH,
                                  sums + warp_row * SUMS_PITCH);
#pragma unroll
            for (int i = 0; i < SHARE; i++)
                result[part][i] = result[part][i] * rescaling + own_sums[i];
        }
        __syncthreads();
    }

    total += __shfl_xor_sync(WHOLE_WARP, total, 1);
    if (!has_query)
        return;
    const bool is_cleared = job.form.clears_nan && !(total > 0);
    const float inverse = 1 / total;
    T *out =
        static_cast<T *>(job.operands[JF_OUT].data) + start_of_row(job, JF_OUT, first_query + row);
#pragma unroll
    for (int part = 0; part < WIDTH / TILE; part++)
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (part * TILE + first + i < job.form.value_width)
                out[part * TILE + first + i] = T(is_cleared ? 0 : result[part][i] * inverse);
}

/* As many warps as have room in the 48 KB of shared memory that every card gives a block. */
template <class T, int WIDTH> jf_status launch_width(const task &work, jf_error *err) {
    constexpr int WARPS = std::min<int>(4, 512 / (WIDTH * sizeof(T)));
    const jf_attention_form &form = work.command->attention;
    attention_job job = {{}, form, {}, unsigned((form.queries - 1) / (WARPS * SIDE) + 1)};
    for (int i = 0; i < JF_OPERANDS; i++) {
        const int64_t *strides = form.strides[i];
        const int64_t width = i == JF_C ? form.value_width : form.key_width;
        job.operands[i] = work.operands[i];
        job.is_chunked[i] =
            strides[COLUMN] == 1 &&
            (width | strides[BATCH] | strides[HEAD] | strides[ROW]) * sizeof(T) % CHUNK_BYTES == 0;
    }
    return launch_kernel(attend<T, WIDTH, WARPS>, form.batches * form.heads * job.blocks_per_head,
                         WARPS * WARP, work, job, err);
}

int64_t width_of(const jf_attention_form &form) {
    return std::max(form.key_width, form.value_width);
}

template <class T> jf_status launch_type(const task &work, jf_error *err) {
    const int64_t width = width_of(work.command->attention);
    return width <= 32   ? launch_width<T, 32>(work, err)
           : width <= 64 ? launch_width<T, 64>(work, err)
                         : launch_width<T, WIDEST_HEAD>(work, err);
}

} // namespace

bool supports_attention(const jf_attention_form &form) {
    return width_of(form) <= WIDEST_HEAD && std::max(form.queries, form.keys) <= INT32_MAX / 2;
}

jf_status launch_attention(const task &work, jf_error *err) {
    const jf_type type = work.operands[JF_A].type;
    return type == JF_FLOAT16    ? launch_type<__half>(work, err)
           : type == JF_BFLOAT16 ? launch_type<__nv_bfloat16>(work, err)
                                 : launch_type<float>(work, err);
}

} // namespace jf
