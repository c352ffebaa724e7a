/* Convolutions, by cuDNN, with channels last. */
#include <initializer_list>
#include <new>

#include "cuda/card.cuh"

namespace jf {
namespace {

using sliding_axis = decltype(jf_window_form::rows);

constexpr size_t MOST_CONVOLUTION_SCRATCH_BYTES = 1 << 30;

/* cuDNN pads both ends alike. That will do whenever it gives as many outputs. */
bool pads_evenly(const sliding_axis &axis) {
    const int64_t padded = axis.input + 2 * axis.pad_before;
    const int64_t room = padded - (axis.kernel - 1) * axis.dilation - 1;
    return padded <= INT32_MAX && room >= 0 && room / axis.stride + 1 == axis.output;
}

class convolution final : public library_call {
  public:
    jf_status prepare(const task &work, jf_error *err) override {
        jf_card *card = work.card;
        if (!card->dnn)
            JF_CALL(cudnnCreate, &card->dnn);
        JF_CALL(cudnnSetStream, card->dnn, card->stream);
        JF_TRY(describe_operands(work, err));
        JF_TRY(describe_operation(work, err));
        /* The first is the usual one for this layout, and the only one that fuses with no ReLU. */
        algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
        const jf_operand *operands = work.command->operands;
        const bool adds_its_input = operands[JF_D].type &&
                                    operands[JF_D].fixed == operands[JF_A].fixed &&
                                    operands[JF_D].offset == operands[JF_A].offset;
        fuses = operands[JF_C].type && !adds_its_input;
        if (size_scratch(card, nullptr) == JF_OK && scratch_bytes <= MOST_CONVOLUTION_SCRATCH_BYTES)
            return JF_OK;
        algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
        fuses = false;
        return size_scratch(card, err);
    }

    /* cuDNN cannot be asked ahead whether it has the fused form, so the first launch finds out. */
    jf_status launch(const task &work, jf_error *err) override {
        const jf_window_form &form = work.command->window;
        const tensor *operands = work.operands;
        const float one = 1, zero = 0;
        void *out = operands[JF_OUT].data;
        const void *addend = operands[JF_D].data;
        fuses = fuses && cudnnConvolutionBiasActivationForward(
                             work.card->dnn, &one, input, operands[JF_A].data, filters,
                             operands[JF_B].data, operation, algorithm, work.scratch, scratch_bytes,
                             addend ? &one : &zero, output, addend ? addend : out, bias,
                             operands[JF_C].data, activation, output, out) == CUDNN_STATUS_SUCCESS;
        if (fuses && is_relu(work.command->unary))
            return JF_OK;
        if (!fuses)
            JF_CALL(cudnnConvolutionForward, work.card->dnn, &one, input, operands[JF_A].data,
                    filters, operands[JF_B].data, operation, algorithm, work.scratch, scratch_bytes,
                    &zero, output, out);
        return launch_finish(work, form.images * form.rows.output * form.columns.output,
                             form.filters, !fuses, err);
    }

    ~convolution() override {
        for (cudnnTensorDescriptor_t described : {input, output, bias})
            if (described)
                cudnnDestroyTensorDescriptor(described);
        if (filters)
            cudnnDestroyFilterDescriptor(filters);
        if (operation)
            cudnnDestroyConvolutionDescriptor(operation);
        if (activation)
            cudnnDestroyActivationDescriptor(activation);
    }

  private:
    jf_status describe_operands(const task &work, jf_error *err) {
        const jf_window_form &form = work.command->window;
        const jf_type stored = work.operands[JF_A].type;
        const cudnnDataType_t type = stored == JF_FLOAT16    ? CUDNN_DATA_HALF
                                     : stored == JF_BFLOAT16 ? CUDNN_DATA_BFLOAT16
                                                             : CUDNN_DATA_FLOAT;
        for (cudnnTensorDescriptor_t *described : {&input, &output, &bias})
            JF_CALL(cudnnCreateTensorDescriptor, described);
        JF_CALL(cudnnSetTensor4dDescriptor, input, CUDNN_TENSOR_NHWC, type, form.images,
                form.channels, form.rows.input, form.columns.input);
        JF_CALL(cudnnSetTensor4dDescriptor, output, CUDNN_TENSOR_NHWC, type, form.images,
                form.filters, form.rows.output, form.columns.output);
        JF_CALL(cudnnSetTensor4dDescriptor, bias, CUDNN_TENSOR_NHWC, type, 1, form.filters, 1, 1);
        JF_CALL(cudnnCreateFilterDescriptor, &filters);
        JF_CALL(cudnnSetFilter4dDescriptor, filters, type, CUDNN_TENSOR_NHWC, form.filters,
                form.channels / form.groups, form.rows.kernel, form.columns.kernel);
        return JF_OK;
    }

    /* For float32, the default arithmetic is tf32, and only FMA is not. */
    jf_status describe_operation(const task &work, jf_error *err) {
        const jf_window_form &form = work.command->window;
        const jf_precision precision = work.command->precision;
        JF_CALL(cudnnCreateConvolutionDescriptor, &operation);
        JF_CALL(cudnnSetConvolution2dDescriptor, operation, form.rows.pad_before,
                form.columns.pad_before, form.rows.stride, form.columns.stride, form.rows.dilation,
                form.columns.dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
        JF_CALL(cudnnSetConvolutionGroupCount, operation, form.groups);
        JF_CALL(cudnnSetConvolutionMathType, operation,
                precision == JF_PRECISION_FP32   ? CUDNN_FMA_MATH
                : precision == JF_PRECISION_TF32 ? CUDNN_DEFAULT_MATH
                                                 : CUDNN_TENSOR_OP_MATH);
        JF_CALL(cudnnCreateActivationDescriptor, &activation);
        JF_CALL(cudnnSetActivationDescriptor, activation,
                is_relu(work.command->unary) ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                CUDNN_NOT_PROPAGATE_NAN, 0);
        return JF_OK;
    }

    jf_status size_scratch(const jf_card *card, jf_error *err) {
        JF_CALL(cudnnGetConvolutionForwardWorkspaceSize, card->dnn, input, filters, operation,
                output, algorithm, &scratch_bytes);
        return JF_OK;
    }

    cudnnTensorDescriptor_t input = nullptr, output = nullptr, bias = nullptr;
    cudnnFilterDescriptor_t filters = nullptr;
    cudnnConvolutionDescriptor_t operation = nullptr;
    cudnnActivationDescriptor_t activation = nullptr;
    cudnnConvolutionFwdAlgo_t algorithm = {};
    bool fuses = false;
};

} // namespace

bool supports_convolution(const jf_window_form &form) {
    return pads_evenly(form.rows) && pads_evenly(form.columns);
}

library_call *new_convolution() {
    return new (std::nothrow) convolution;
}

} // namespace jf
