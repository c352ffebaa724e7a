/* Kernels that work along one axis: gathering, normalisation, softmax and reductions. */
#include "cuda/elements.cuh"

namespace jf {
namespace {

struct lanes_job {
    tensor out, a, b, c;
    unsigned outer, length, inner, index_count;
    jf_reduction reduction;
    float epsilon;
};

/* An index that is out of range reads the first entry. The library reports it after the run. */
template <class T, int N> __global__ void gather(const lanes_job job) {
    const unsigned groups = job.inner / N, picked = thread_number() / groups;
    if (picked >= job.outer * job.index_count)
        return;
    const unsigned column = thread_number() % groups * N;
    int64_t index = read_one<int64_t>(job.b, picked % job.index_count);
    index += index < 0 ? job.length : 0;
    const size_t place = index >= 0 && index < job.length ? index : 0;
    T x[N];
    read(job.a, (picked / job.index_count * job.length + place) * job.inner + column, x);
    write(job.out, picked * job.inner + column, x);
}

/* Every thread of the warp gets the result. */
__device__ float across_warp(float x, bool is_maximum) {
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
        const float other = __shfl_xor_sync(WHOLE_WARP, x, distance);
        x = is_maximum ? larger(x, other) : x + other;
    }
    return x;
}

__device__ unsigned warp_number() {
    return blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;
}

/* Hands the thread's share of its warp's row to visit, N elements at a time. A row is small
 * enough to stay in the cache from one pass to the next. */
template <int N, class Visit> __device__ void visit_row(tensor a, unsigned length, Visit visit) {
    for (unsigned at = threadIdx.x % WARP * N; at < length; at += WARP * N) {
        float x[N];
        read(a, warp_number() * length + at, x);
        visit(at, x);
    }
}

template <int N> __global__ void normalize(const lanes_job job) {
    if (warp_number() >= job.outer)
        return;
    float sum = 0, squares = 0;
    visit_row<N>(job.a, job.length, [&](unsigned, float(&x)[N]) {
        for (float element : x)
            sum += element;
    });
    const float mean = across_warp(sum, false) / job.length;
    visit_row<N>(job.a, job.length, [&](unsigned, float(&x)[N]) {
        for (float element : x)
            squares += (element - mean) * (element - mean);
    });
    const float inverse = 1 / sqrtf(across_warp(squares, false) / job.length + job.epsilon);
    visit_row<N>(job.a, job.length, [&](unsigned at, float(&x)[N]) {
        float scale[N], shift[N];
        read(job.b, at, scale);
        read(job.c, at, shift);
        for (int n = 0; n < N; n++)
            x[n] = (x[n] - mean) * inverse * (job.b.data ? scale[n] : 1) + shift[n];
        write(job.out, warp_number() * job.length + at, x);
    });
}

__device__ float reduce_row(tensor a, unsigned length, bool is_maximum) {
    float result = is_maximum ? -INFINITY : 0;
    visit_row<1>(a, length, [&](unsigned, float(&x)[1]) {
        result = is_maximum ? larger(result, x[0]) : result + x[0];
    });
    return across_warp(result, is_maximum);
}

__global__ void softmax(const lanes_job job) {
    if (warp_number() >= job.outer)
        return;
    const float largest = reduce_row(job.a, job.length, true);
    float sum = 0;
    visit_row<1>(job.a, job.length, [&](unsigned, float(&x)[1]) { sum += expf(x[0] - largest); });
    const float inverse = 1 / across_warp(sum, false);
    visit_row<1>(job.a, job.length, [&](unsigned at, float(&x)[1]) {
        x[0] = expf(x[0] - largest) * inverse;
        write(job.out, warp_number() * job.length + at, x);
    });
}

__device__ void write_reduced(const lanes_job &job, unsigned at, float result) {
    const float x[] = {job.reduction == JF_REDUCE_MEAN ? result / job.length : result};
    write(job.out, at, x);
}

__global__ void reduce_rows(const lanes_job job) {
    if (warp_number() >= job.outer)
        return;
    const float result = reduce_row(job.a, job.length, job.reduction == JF_REDUCE_MAXIMUM);
    if (threadIdx.x % WARP == 0)
        write_reduced(job, warp_number(), result);
}

__global__ void reduce_columns(const lanes_job job) {
    const unsigned lane = thread_number();
    if (lane >= job.outer * job.inner)
        return;
    const bool is_maximum = job.reduction == JF_REDUCE_MAXIMUM;
    const unsigned first = lane / job.inner * job.length * job.inner + lane % job.inner;
    float result = is_maximum ? -INFINITY : 0;
    for (unsigned i = 0; i < job.length; i++) {
        const float x = read_one<float>(job.a, first + i * job.inner);
        result = is_maximum ? larger(result, x) : result + x;
    }
    write_reduced(job, lane, result);
}

} // namespace

jf_status launch_lanes(const task &work, jf_error *err) {
    const jf_lanes_form &form = work.command->lanes;
    const tensor *operands = work.operands;
    const lanes_job job = {operands[JF_OUT],     operands[JF_A],
                           operands[JF_B],       operands[JF_C],
                           unsigned(form.outer), unsigned(form.length),
                           unsigned(form.inner), unsigned(form.index_count),
                           form.reduction,       form.epsilon};
    const auto start = [&](void (*kernel)(lanes_job), int64_t threads) {
        return launch_kernel(kernel, blocks_for(threads), BLOCK, work, job, err);
    };
    const int64_t picked = form.outer * form.index_count * form.inner;
    switch (work.command->kind) {
    case JF_COMMAND_GATHER:
        return !is_float(job.a.type)    ? start(gather<int64_t, 1>, picked)
               : form.inner % WIDE == 0 ? start(gather<float, WIDE>, picked / WIDE)
                                        : start(gather<float, 1>, picked);
    case JF_COMMAND_LAYER_NORM:
        return start(form.length % WIDE == 0 ? normalize<WIDE> : normalize<1>, form.outer * WARP);
    case JF_COMMAND_SOFTMAX:
        return start(softmax, form.outer * WARP);
    default:
        return form.inner == 1 ? start(reduce_rows, form.outer * WARP)
                               : start(reduce_columns, form.outer * form.inner);
    }
}

} // namespace jf
