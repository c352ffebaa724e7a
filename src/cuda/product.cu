/* Products, by cuBLASLt. Its matrices are stored by columns, so each of ours reads as its own
 * transpose, and A B is asked for as B' A'. Its rows are then our columns, as the bias needs. */
#include <new>

#include "cuda/card.cuh"

namespace jf {
namespace {

/* What NVIDIA advises for Hopper. Older cards ask for less. */
constexpr uint64_t MOST_PRODUCT_SCRATCH_BYTES = 32 << 20;

template <class T>
jf_status set(cublasLtMatmulDesc_t description, cublasLtMatmulDescAttributes_t name, T value,
              jf_error *err) {
    JF_CALL(cublasLtMatmulDescSetAttribute, description, name, &value, sizeof value);
    return JF_OK;
}

class product final : public library_call {
  public:
    jf_status prepare(const task &work, jf_error *err) override {
        const jf_product_form &form = work.command->product;
        JF_CALL(cublasLtMatmulDescCreate, &description,
                work.command->precision == JF_PRECISION_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                             : CUBLAS_COMPUTE_32F,
                CUDA_R_32F);
        JF_TRY(set<int32_t>(description, CUBLASLT_MATMUL_DESC_TRANSA,
                            form.b_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, err));
        JF_TRY(set<int32_t>(description, CUBLASLT_MATMUL_DESC_TRANSB,
                            form.a_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, err));
        JF_TRY(
            lay_out(work, JF_A, form.rows, form.depth, form.a_is_transposed, form.a_stride, err));
        JF_TRY(lay_out(work, JF_B, form.depth, form.columns, form.b_is_transposed, form.b_stride,
                       err));
        JF_TRY(
            lay_out(work, JF_OUT, form.rows, form.columns, false, form.rows * form.columns, err));
        JF_TRY(state_preference(err));
        takes_terms = form.batches == 1;
        if (takes_terms && choose(work, nullptr) == JF_OK)
            return JF_OK;
        takes_terms = false;
        return choose(work, err);
    }

    jf_status launch(const task &work, jf_error *err) override {
        const jf_product_form &form = work.command->product;
        void *out = work.operands[JF_OUT].data;
        const void *addend = takes_terms ? work.operands[JF_D].data : nullptr;
        const float beta = addend ? 1 : 0;
        if (takes_terms && work.operands[JF_C].data)
            JF_TRY(
                set(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, work.operands[JF_C].data, err));
        JF_CALL(cublasLtMatmul, work.card->blas, description, &form.scale, work.operands[JF_B].data,
                layouts[JF_B], work.operands[JF_A].data, layouts[JF_A], &beta,
                addend ? addend : out, layouts[JF_OUT], out, layouts[JF_OUT], &choice.algo,
                work.scratch, scratch_bytes, work.card->stream);
        return takes_unary
                   ? JF_OK
                   : launch_finish(work, form.batches * form.rows, form.columns, !takes_terms, err);
    }

    ~product() override {
        for (cublasLtMatrixLayout_t layout : layouts)
            if (layout)
                cublasLtMatrixLayoutDestroy(layout);
        if (preference)
            cublasLtMatmulPreferenceDestroy(preference);
        if (description)
            cublasLtMatmulDescDestroy(description);
    }

  private:
    jf_status lay_out(const task &work, int operand, int64_t rows, int64_t columns,
                      bool is_transposed, int64_t stride, jf_error *err) {
        const jf_type type = work.operands[operand].type;
        const int64_t adjacent = is_transposed ? rows : columns;
        cublasLtMatrixLayout_t &layout = layouts[operand];
        JF_CALL(cublasLtMatrixLayoutCreate, &layout,
                type == JF_FLOAT16    ? CUDA_R_16F
                : type == JF_BFLOAT16 ? CUDA_R_16BF
                                      : CUDA_R_32F,
                adjacent, is_transposed ? columns : rows, adjacent);
        const int32_t batches = static_cast<int32_t>(work.command->product.batches);
        if (batches == 1)
            return JF_OK;
        JF_CALL(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                &batches, sizeof batches);
        JF_CALL(cublasLtMatrixLayoutSetAttribute, layout,
                CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
        return JF_OK;
    }

    /* Where the depth is split, the parts must not be summed in 16 bits. */
    jf_status state_preference(jf_error *err) {
        const uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
        JF_CALL(cublasLtMatmulPreferenceCreate, &preference);
        JF_CALL(cublasLtMatmulPreferenceSetAttribute, preference,
                CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &MOST_PRODUCT_SCRATCH_BYTES,
                sizeof MOST_PRODUCT_SCRATCH_BYTES);
        JF_CALL(cublasLtMatmulPreferenceSetAttribute, preference,
                CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes);
        return JF_OK;
    }

    /* Its GELU is the form with tanh, so the exact one is left to our kernel. */
    jf_status choose(const task &work, jf_error *err) {
        const jf_unary unary = work.command->unary;
        const uint32_t bias = takes_terms && work.operands[JF_C].type ? CUBLASLT_EPILOGUE_BIAS : 0;
        const uint32_t function = !takes_terms                       ? 0
                                  : is_relu(unary)                   ? CUBLASLT_EPILOGUE_RELU
                                  : unary.kind == JF_UNARY_GELU_TANH ? CUBLASLT_EPILOGUE_GELU
                                                                     : 0;
        takes_unary = function != 0;
        JF_TRY(set<uint32_t>(description, CUBLASLT_MATMUL_DESC_EPILOGUE,
                             bias || function ? bias | function : +CUBLASLT_EPILOGUE_DEFAULT, err));
        /* The choice goes by the bias's alignment, which is the same wherever it lies. */
        if (bias)
            JF_TRY(
                set(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, work.operands[JF_C].data, err));
        int found = 0;
        JF_CALL(cublasLtMatmulAlgoGetHeuristic, work.card->blas, description, layouts[JF_B],
                layouts[JF_A], layouts[JF_OUT], layouts[JF_OUT], preference, 1, &choice, &found);
        if (!found)
            return check(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic", err);
        scratch_bytes = choice.workspaceSize;
        return JF_OK;
    }

    cublasLtMatmulDesc_t description = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatrixLayout_t layouts[JF_B + 1] = {};
    cublasLtMatmulHeuristicResult_t choice = {};
    bool takes_terms = false, takes_unary = false;
};

} // namespace

library_call *new_product() {
    return new (std::nothrow) product;
}

} // namespace jf
