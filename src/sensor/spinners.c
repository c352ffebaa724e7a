#include "sensor/spinners.h"

const jf_spinner jf_spinners[JF_SPINNER_COUNT] = {
    {"spin-openmp",
     "OpenMP",
     {"libgomp", "libomp", "libiomp"},
     "Set OMP_WAIT_POLICY=PASSIVE (with Intel's or LLVM's runtime, KMP_BLOCKTIME=0), or lower "
     "OMP_NUM_THREADS."},
    {"spin-onnxruntime",
     "ONNX Runtime",
     {"onnxruntime"},
     "Set the session option session.intra_op.allow_spinning to 0, or lower "
     "intra_op_num_threads."},
    {"spin-openblas",
     "OpenBLAS",
     {"openblas"},
     "Lower OPENBLAS_NUM_THREADS, or for the waits between calls set OPENBLAS_THREAD_TIMEOUT=4."},
    {"spin-cuda",
     "the CUDA driver",
     {"libcuda.so"},
     "Wait on an event with the flag cudaEventBlockingSync (in PyTorch, "
     "torch.cuda.Event(blocking=True)), or synchronise less often."},
    {"spin-other",
     "the job",
     {0},
     "Let waiting threads block on a lock or a condition, or use fewer threads."},
};
