/* What the parts of the CUDA plug-in share. */
#ifndef JF_CUDA_CARD_CUH
#define JF_CUDA_CARD_CUH

#include <cublasLt.h>
#include <cuda_runtime.h>
#include <cudnn.h>

#include "base/error.h"
#include "device/plugin.h"

/* Runs take turns, so all of a session's routines share one workspace and one stream. */
struct jf_card {
    int ordinal;
    cudaStream_t stream;
    cudaEvent_t finished;
    cublasLtHandle_t blas;
    cudnnHandle_t dnn; /* NULL until the first convolution, since it is slow to make. */
    char *workspace, *staging;
    size_t workspace_bytes, staging_bytes;
    unsigned moves; /* How often those two have moved. A graph has their addresses in it. */
};

namespace jf {

jf_status fail(jf_error *err, jf_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

jf_status check(cudaError_t result, const char *call, jf_error *err);
jf_status check(cublasStatus_t result, const char *call, jf_error *err);
jf_status check(cudnnStatus_t result, const char *call, jf_error *err);

/* Calls one of NVIDIA's functions, and returns its failure in err. */
#define JF_CALL(function, ...) JF_TRY(jf::check(function(__VA_ARGS__), #function, err))

/* Makes the card current for a while. The thread may be using another, as through PyTorch. */
class using_card {
  public:
    explicit using_card(const jf_card *card);
    ~using_card();

  private:
    int ours, theirs;
};

constexpr size_t element_bytes(jf_type type) {
    return type == JF_BOOL                             ? 1
           : type == JF_FLOAT16 || type == JF_BFLOAT16 ? 2
           : type == JF_INT64                          ? 8
                                                       : 4;
}

struct tensor {
    void *data; /* NULL if it is absent. */
    jf_type type;
};

/* A command, with the memory that it has at one launch. */
struct task {
    jf_card *card;
    const jf_command *command;
    tensor operands[JF_OPERANDS];
    void *scratch;
};

/* What a library must be told once about a command, and then runs it. */
struct library_call {
    size_t scratch_bytes = 0;
    virtual jf_status prepare(const task &work, jf_error *err) = 0;
    virtual jf_status launch(const task &work, jf_error *err) = 0;
    virtual ~library_call() = default;
};

/* NULL with no memory. */
library_call *new_product();
library_call *new_convolution();

bool supports_convolution(const jf_window_form &form);
bool supports_attention(const jf_attention_form &form);

jf_status launch_map(const task &work, jf_error *err);
jf_status launch_lanes(const task &work, jf_error *err);
jf_status launch_pool(const task &work, jf_error *err);
jf_status launch_attention(const task &work, jf_error *err);

/* Applies the unary function to a result of this shape, in place, for a library that cannot.
 * With terms, it first adds the bias and the addend. */
jf_status launch_finish(const task &work, int64_t rows, int64_t columns, bool with_terms,
                        jf_error *err);

inline bool is_relu(jf_unary unary) {
    return unary.kind == JF_UNARY_CLAMP && unary.alpha == 0 && unary.beta == __builtin_inff();
}

jf_status load(jf_card *card, const jf_routine_form *form, jf_routine **routine, jf_error *err);
void unload(jf_routine *routine);
jf_status stage(jf_routine *routine, char **staging, jf_error *err);
jf_status run(jf_routine *routine, const jf_watcher *watcher, jf_error *err);

} // namespace jf

#endif
