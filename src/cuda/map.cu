/* Element-wise arithmetic, conversions and strided copies, each with an activation after it. */
#include "cuda/elements.cuh"

namespace jf {
namespace {

/* The last axis comes first here, and counts groups of as many elements as a thread takes. */
struct map_job {
    tensor operands[JF_C + 1];
    unsigned count, dims[JF_MAP_RANK], strides[JF_C + 1][JF_MAP_RANK];
    int rank;
    jf_map_operation operation;
    jf_unary unary;
};

__device__ float clamp(float x, float low, float high) {
    return smaller(larger(x, low), high);
}

__device__ float apply(jf_unary f, float x) {
    switch (f.kind) {
    case JF_UNARY_CLAMP:
        return clamp(x, f.alpha, f.beta);
    case JF_UNARY_AFFINE:
        return f.alpha * x + f.beta;
    case JF_UNARY_LEAKY_RELU:
        return x < 0 ? f.alpha * x : x;
    case JF_UNARY_HARD_SIGMOID:
        return clamp(f.alpha * x + f.beta, 0, 1);
    case JF_UNARY_HARD_SWISH:
        return x * clamp(x * (1.F / 6) + 0.5F, 0, 1);
    case JF_UNARY_SIGMOID:
        return 1 / (1 + expf(-x));
    case JF_UNARY_SILU:
        return x / (1 + expf(-x));
    case JF_UNARY_TANH:
        return tanhf(x);
    case JF_UNARY_ERF:
        return erff(x);
    case JF_UNARY_GELU:
        return 0.5F * x * (1 + erff(x * 0.70710678F));
    case JF_UNARY_GELU_TANH:
        return 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)));
    case JF_UNARY_EXP:
        return expf(x);
    case JF_UNARY_SQRT:
        return sqrtf(x);
    case JF_UNARY_NEG:
        return -x;
    case JF_UNARY_ABS:
        return fabsf(x);
    default:
        return x;
    }
}

/* Sums and products are made in Wrapping, which for integers is unsigned. */
template <class T, class Wrapping> __device__ T combine(jf_map_operation operation, T a, T b, T c) {
    const Wrapping x = a, y = b, z = c;
    switch (operation) {
    case JF_MAP_ADD:
        return x + y + z;
    case JF_MAP_SUBTRACT:
        return x - y;
    case JF_MAP_MULTIPLY:
        return x * y;
    case JF_MAP_MULTIPLY_ADD:
        return x * y + z;
    case JF_MAP_MAXIMUM:
        return larger(a, b);
    case JF_MAP_MINIMUM:
        return smaller(a, b);
    case JF_MAP_EQUAL:
        return a == b;
    case JF_MAP_UNEQUAL:
        return a != b;
    case JF_MAP_LESS:
        return a < b;
    case JF_MAP_LESS_OR_EQUAL:
        return a <= b;
    case JF_MAP_GREATER:
        return a > b;
    case JF_MAP_GREATER_OR_EQUAL:
        return a >= b;
    case JF_MAP_CHOOSE:
        return c != 0 ? a : b;
    default:
        return a;
    }
}

__device__ int64_t compute(jf_map_operation operation, jf_unary, int64_t a, int64_t b, int64_t c) {
    return combine<int64_t, uint64_t>(operation, a, b, c);
}

__device__ float compute(jf_map_operation operation, jf_unary unary, float a, float b, float c) {
    return apply(unary, operation == JF_MAP_DIVIDE  ? a / b
                        : operation == JF_MAP_POWER ? powf(a, b)
                                                    : combine<float, float>(operation, a, b, c));
}

template <class T, int N> __global__ void map_elements(const map_job job) {
    unsigned rest = thread_number(), at[JF_C + 1] = {};
    if (rest >= job.count)
        return;
#pragma unroll
    for (int axis = 0; axis < JF_MAP_RANK; axis++) {
        if (axis >= job.rank)
            break;
        const unsigned further = axis + 1 < job.rank ? rest / job.dims[axis] : 0;
#pragma unroll
        for (int i = 0; i <= JF_C; i++)
            at[i] += (rest - further * job.dims[axis]) * job.strides[i][axis];
        rest = further;
    }
    T x[JF_C + 1][N];
#pragma unroll
    for (int i = JF_A; i <= JF_C; i++) {
        if (N == 1 || job.strides[i][0]) {
            read(job.operands[i], at[i], x[i]);
            continue;
        }
        const T repeated = read_one<T>(job.operands[i], at[i]);
#pragma unroll
        for (int n = 0; n < N; n++)
            x[i][n] = repeated;
    }
#pragma unroll
    for (int n = 0; n < N; n++)
        x[JF_OUT][n] = compute(job.operation, job.unary, x[JF_A][n], x[JF_B][n], x[JF_C][n]);
    write(job.operands[JF_OUT], at[JF_OUT], x[JF_OUT]);
}

bool can_go_wide(const tensor &operand, const int64_t *strides, int rank) {
    bool can =
        strides[rank - 1] == 1 && is_float(operand.type) &&
        reinterpret_cast<uintptr_t>(operand.data) % (WIDE * element_bytes(operand.type)) == 0;
    for (int axis = 0; axis < rank - 1; axis++)
        can = can && strides[axis] % WIDE == 0;
    return can;
}

jf_status launch_form(const task &work, const tensor *operands, const jf_map_form &form,
                      jf_error *err) {
    const int last = form.rank - 1;
    const bool of_floats = is_float(operands[JF_A].type);
    bool is_wide = of_floats && form.dims[last] % WIDE == 0;
    map_job job = {{}, 1, {}, {}, form.rank, form.operation, work.command->unary};
    for (int i = 0; i <= JF_C; i++) {
        job.operands[i] = operands[i];
        is_wide &=
            form.strides[i][last] == 0 || can_go_wide(operands[i], form.strides[i], form.rank);
    }
    for (int axis = 0; axis < form.rank; axis++) {
        const unsigned group = axis == 0 && is_wide ? WIDE : 1;
        job.count *= job.dims[axis] = form.dims[last - axis] / group;
        for (int i = 0; i <= JF_C; i++)
            job.strides[i][axis] = form.strides[i][last - axis] * group;
    }
    return launch_kernel(is_wide     ? map_elements<float, WIDE>
                         : of_floats ? map_elements<float, 1>
                                     : map_elements<int64_t, 1>,
                         blocks_for(job.count), BLOCK, work, job, err);
}

} // namespace

jf_status launch_map(const task &work, jf_error *err) {
    return launch_form(work, work.operands, work.command->map, err);
}

jf_status launch_finish(const task &work, int64_t rows, int64_t columns, bool with_terms,
                        jf_error *err) {
    const tensor out = work.operands[JF_OUT], none = {};
    const tensor operands[] = {out, out, with_terms ? work.operands[JF_C] : none,
                               with_terms ? work.operands[JF_D] : none};
    const int64_t has_bias = operands[JF_B].data != nullptr;
    const int64_t has_addend = operands[JF_C].data != nullptr;
    if (!has_bias && !has_addend && !work.command->unary.kind)
        return JF_OK;
    const jf_map_form flat = {JF_MAP_ADD, 1, {rows * columns}, {{1}, {1}, {0}, {has_addend}}};
    const jf_map_form by_rows = {
        JF_MAP_ADD,
        2,
        {rows, columns},
        {{columns, 1}, {columns, 1}, {0, 1}, {has_addend * columns, has_addend}}};
    return launch_form(work, operands, has_bias ? by_rows : flat, err);
}

} // namespace jf
