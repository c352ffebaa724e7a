/* cuBLASLt's product and cuDNN's convolution, in their own terms. Both fill the scratch memory that
 * they ask for, and tf32 drops its 13 bits. */
#include <cublasLt.h>
#include <cudnn.h>

#include <cmath>
#include <cstring>
#include <map>
#include <vector>

#include "emulator.h"

using namespace emulator;

namespace {

constexpr size_t SCRATCH_BYTES = 1000;

size_t bytes_of(cudaDataType type) {
    return type == CUDA_R_32F ? 4 : 2;
}

float get(cudaDataType type, const void *data, size_t at) {
    return type == CUDA_R_16F    ? float(static_cast<const __half *>(data)[at])
           : type == CUDA_R_16BF ? float(static_cast<const __nv_bfloat16 *>(data)[at])
                                 : static_cast<const float *>(data)[at];
}

void put(cudaDataType type, void *data, size_t at, float x) {
    if (type == CUDA_R_16F)
        static_cast<__half *>(data)[at] = x;
    else if (type == CUDA_R_16BF)
        static_cast<__nv_bfloat16 *>(data)[at] = x;
    else
        static_cast<float *>(data)[at] = x;
}

float narrowed(float x, bool is_tf32) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = is_tf32 && std::isfinite(x) ? (bits + 0x1000) & ~0x1fffU : bits;
    memcpy(&x, &bits, sizeof bits);
    return x;
}

float dot(const float *a, const float *b, size_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void require_operand(const void *data, cudaDataType type, size_t count) {
    REQUIRE(reinterpret_cast<uintptr_t>(data) % 256 == 0);
    require_on_device(data, count * bytes_of(type));
}

void use_scratch(cudaStream_t stream, void *scratch, size_t bytes) {
    REQUIRE(bytes >= SCRATCH_BYTES);
    require_operand(scratch, CUDA_R_16F, bytes / 2);
    enqueue(stream, [=] { memset(scratch, 0xff, bytes); });
}

/* Any of cuBLASLt's descriptors. Each attribute must be set at its own size. */
struct description {
    cublasComputeType_t compute;
    cudaDataType type;
    int64_t rows, columns, pitch;
    std::map<int, int64_t> attributes;

    cublasStatus_t set(int name, const void *value, size_t bytes, bool is_long) {
        REQUIRE(bytes == (is_long ? 8 : 4));
        memcpy(&(attributes[name] = 0), value, bytes);
        return CUBLAS_STATUS_SUCCESS;
    }
    int64_t find(int name, int64_t otherwise = 0) const {
        return attributes.count(name) ? attributes.at(name) : otherwise;
    }
    int64_t batches() const {
        return find(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
    }
    size_t at(int64_t batch, int64_t row, int64_t column) const {
        return batch * find(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) + column * pitch + row;
    }
    void require_at(const void *data) const {
        require_operand(data, type, at(batches() - 1, rows - 1, columns - 1) + 1);
    }
    /* Its rows, or else its columns, each as adjacent floats. */
    std::vector<float> lines(const void *data, int64_t batch, bool by_rows, bool is_tf32) const {
        std::vector<float> all(rows * columns);
        const size_t first = at(batch, 0, 0);
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = 0; row < rows; row++)
                all[by_rows ? row * columns + column : column * rows + row] =
                    narrowed(get(type, data, first + column * pitch + row), is_tf32);
        return all;
    }
};

description &of(const void *handle) {
    return *static_cast<description *>(const_cast<void *>(handle));
}

template <class Handle> cublasStatus_t make(Handle *handle, description contents = {}) {
    *handle = reinterpret_cast<Handle>(new description(contents));
    return CUBLAS_STATUS_SUCCESS;
}

} // namespace

#define LT_DESTROY(function, Handle)                                                               \
    cublasStatus_t function(Handle handle) {                                                       \
        delete &of(handle);                                                                        \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }
LT_DESTROY(cublasLtDestroy, cublasLtHandle_t)
LT_DESTROY(cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t)
LT_DESTROY(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t)
LT_DESTROY(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t)

const char *cublasLtGetStatusString(cublasStatus_t) {
    return "an emulated error";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    return make(handle);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
    return make(preference);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
    REQUIRE(scale == CUDA_R_32F);
    return make(operation, {compute});
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t pitch) {
    REQUIRE(rows && columns && pitch >= int64_t(rows));
    return make(layout, {{}, type, int64_t(rows), int64_t(columns), pitch});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t bytes) {
    return of(operation).set(name, value, bytes, name == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void *value, size_t bytes) {
    return of(layout).set(name, value, bytes, name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void *value, size_t bytes) {
    return of(preference).set(name, value, bytes, name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t *results,
                                              int *found) {
    *found = !has_fault("no fusion") ||
             of(operation).find(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_DEFAULT;
    results->workspaceSize = SCRATCH_BYTES;
    return CUBLAS_STATUS_SUCCESS;
}

/* D = epilogue(alpha op(A) op(B) + beta C), with a bias for each row. */
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                              const void *alpha_at, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta_at,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *,
                              void *scratch, size_t scratch_bytes, cudaStream_t stream) {
    const description op = of(operation), A = of(a_layout), B = of(b_layout), D = of(d_layout);
    const float alpha = get(CUDA_R_32F, alpha_at, 0), beta = get(CUDA_R_32F, beta_at, 0);
    const bool turns_a = op.find(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
    const bool turns_b = op.find(CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_T;
    const bool is_tf32 = op.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    const int64_t depth = turns_a ? A.rows : A.columns;
    const int64_t epilogue = op.find(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
    const auto *bias = reinterpret_cast<void *>(op.find(CUBLASLT_MATMUL_DESC_BIAS_POINTER));
    REQUIRE(A.type == D.type && B.type == D.type && c_layout == d_layout && a != d && b != d);
    REQUIRE(is_tf32 ? D.type == CUDA_R_32F : op.compute == CUBLAS_COMPUTE_32F);
    REQUIRE(D.rows == (turns_a ? A.columns : A.rows) && depth == (turns_b ? B.columns : B.rows) &&
            D.columns == (turns_b ? B.rows : B.columns));
    REQUIRE(A.batches() == D.batches() && B.batches() == D.batches());
    REQUIRE(epilogue == CUBLASLT_EPILOGUE_DEFAULT || (epilogue && epilogue % 2 == 0));
    A.require_at(a), B.require_at(b), D.require_at(c), D.require_at(d);
    if (epilogue & CUBLASLT_EPILOGUE_BIAS)
        require_operand(bias, D.type, D.rows);
    use_scratch(stream, scratch, scratch_bytes);
    log("product");
    enqueue(stream, [=] {
        for (int64_t batch = 0; batch < D.batches(); batch++) {
            const auto left = A.lines(a, batch, !turns_a, is_tf32);
            const auto right = B.lines(b, batch, turns_b, is_tf32);
            const size_t first = D.at(batch, 0, 0);
            for (int64_t i = 0; i < D.rows * D.columns; i++) {
                const int64_t row = i / D.columns, column = i % D.columns;
                const size_t at = first + column * D.pitch + row;
                float x = alpha * dot(&left[row * depth], &right[column * depth], depth);
                x += beta != 0 ? beta * get(D.type, c, at) : 0;
                x += epilogue & CUBLASLT_EPILOGUE_BIAS ? get(D.type, bias, row) : 0;
                if (epilogue & CUBLASLT_EPILOGUE_GELU)
                    x *= (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
                put(D.type, d, at, epilogue & CUBLASLT_EPILOGUE_RELU ? fmaxf(x, 0) : x);
            }
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

struct cudnnContext {
    cudaStream_t stream;
};
struct cudnnTensorStruct {
    cudaDataType type;
    int n, c, h, w;

    size_t count() const {
        return size_t(n) * c * h * w;
    }
    std::vector<float> floats(const void *data, bool is_tf32) const {
        std::vector<float> all(count());
        for (size_t i = 0; i < all.size(); i++)
            all[i] = narrowed(get(type, data, i), is_tf32);
        return all;
    }
};
struct cudnnFilterStruct : cudnnTensorStruct {};
struct cudnnConvolutionStruct {
    int pad_h, pad_w, u, v, dilation_h, dilation_w, groups = 1;
    cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};
struct cudnnActivationStruct {
    cudnnActivationMode_t mode;
};

#define DNN_HANDLE(suffix, Struct)                                                                 \
    cudnnStatus_t cudnnCreate##suffix(Struct **handle) {                                           \
        *handle = new Struct{};                                                                    \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }                                                                                              \
    cudnnStatus_t cudnnDestroy##suffix(Struct *handle) {                                           \
        delete handle;                                                                             \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }
DNN_HANDLE(, cudnnContext)
DNN_HANDLE(TensorDescriptor, cudnnTensorStruct)
DNN_HANDLE(FilterDescriptor, cudnnFilterStruct)
DNN_HANDLE(ConvolutionDescriptor, cudnnConvolutionStruct)
DNN_HANDLE(ActivationDescriptor, cudnnActivationStruct)

const char *cudnnGetErrorString(cudnnStatus_t) {
    return "an emulated error";
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
    REQUIRE(format == CUDNN_TENSOR_NHWC && n > 0 && c > 0 && h > 0 && w > 0);
    *tensor = {type == CUDNN_DATA_HALF       ? CUDA_R_16F
               : type == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF
                                             : CUDA_R_32F,
               n, c, h, w};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
    return cudnnSetTensor4dDescriptor(filter, format, type, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t conv, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
    REQUIRE(mode == CUDNN_CROSS_CORRELATION && compute == CUDNN_DATA_FLOAT);
    *conv = {pad_h, pad_w, u, v, dilation_h, dilation_w};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t conv, int groups) {
    conv->groups = groups;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t conv, cudnnMathType_t math) {
    conv->math = math;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activation,
                                           cudnnActivationMode_t mode, cudnnNanPropagation_t nans,
                                           double) {
    REQUIRE(nans == CUDNN_NOT_PROPAGATE_NAN);
    activation->mode = mode;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t x,
                                                      cudnnFilterDescriptor_t w,
                                                      cudnnConvolutionDescriptor_t conv,
                                                      cudnnTensorDescriptor_t y,
                                                      cudnnConvolutionFwdAlgo_t, size_t *bytes) {
    REQUIRE(x->type == y->type && w->type == y->type && x->n == y->n && y->c == w->n &&
            x->c == w->c * conv->groups);
    REQUIRE(y->h == 1 + (x->h + 2 * conv->pad_h - (w->h - 1) * conv->dilation_h - 1) / conv->u &&
            y->w == 1 + (x->w + 2 * conv->pad_w - (w->w - 1) * conv->dilation_w - 1) / conv->v);
    *bytes = SCRATCH_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

/* y = activation(alpha1 conv(x) + alpha2 z + bias) */
cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha1_at, cudnnTensorDescriptor_t x_shape, const void *x,
    cudnnFilterDescriptor_t w_shape, const void *w, cudnnConvolutionDescriptor_t operation,
    cudnnConvolutionFwdAlgo_t algorithm, void *scratch, size_t scratch_bytes, const void *alpha2_at,
    cudnnTensorDescriptor_t z_shape, const void *z, cudnnTensorDescriptor_t bias_shape,
    const void *bias, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y_shape,
    void *y) {
    const cudnnTensorStruct X = *x_shape, W = *w_shape, Y = *y_shape;
    const cudnnConvolutionStruct conv = *operation;
    const float alpha1 = get(CUDA_R_32F, alpha1_at, 0), alpha2 = get(CUDA_R_32F, alpha2_at, 0);
    const bool is_tf32 = X.type == CUDA_R_32F && conv.math != CUDNN_FMA_MATH;
    const bool has_relu = activation && activation->mode == CUDNN_ACTIVATION_RELU;
    if (activation) {
        if (has_fault("no fusion"))
            return CUDNN_STATUS_NOT_SUPPORTED;
        REQUIRE(has_relu || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
        REQUIRE(bias_shape->type == Y.type && bias_shape->count() == size_t(Y.c));
        require_operand(bias, Y.type, Y.c);
    }
    REQUIRE(z_shape == y_shape && x != y && x != z);
    require_operand(x, X.type, X.count()), require_operand(w, W.type, W.count());
    require_operand(z, Y.type, Y.count()), require_operand(y, Y.type, Y.count());
    use_scratch(handle->stream, scratch, scratch_bytes);
    log("convolution");
    enqueue(handle->stream, [=] {
        const auto image = X.floats(x, is_tf32), filters = W.floats(w, is_tf32);
        const size_t taps = W.h * W.w, depth = taps * W.c;
        std::vector<float> patches(conv.groups * depth);
        for (size_t pixel = 0; pixel < Y.count() / Y.c; pixel++) {
            for (size_t i = 0; i < conv.groups * taps; i++) {
                const int row =
                    pixel / Y.w % Y.h * conv.u + i % taps / W.w * conv.dilation_h - conv.pad_h;
                const int column = pixel % Y.w * conv.v + i % W.w * conv.dilation_w - conv.pad_w;
                const bool is_inside = row >= 0 && row < X.h && column >= 0 && column < X.w;
                const size_t at = ((pixel / Y.w / Y.h * X.h + row) * X.w + column) * X.c;
                for (int c = 0; c < W.c; c++)
                    patches[i * W.c + c] = is_inside ? image[at + i / taps * W.c + c] : 0;
            }
            for (int k = 0; k < Y.c; k++) {
                const float *patch = &patches[k / (Y.c / conv.groups) * depth];
                float sum = alpha1 * dot(patch, &filters[k * depth], depth);
                sum += alpha2 != 0 ? alpha2 * get(Y.type, z, pixel * Y.c + k) : 0;
                sum += bias ? get(Y.type, bias, k) : 0;
                put(Y.type, y, pixel * Y.c + k, has_relu ? fmaxf(sum, 0) : sum);
            }
        }
    });
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t operation,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *scratch,
                                      size_t scratch_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y) {
    return cudnnConvolutionBiasActivationForward(handle, alpha, x_shape, x, w_shape, w, operation,
                                                 algorithm, scratch, scratch_bytes, beta, y_shape,
                                                 y, nullptr, nullptr, nullptr, y_shape, y);
}
