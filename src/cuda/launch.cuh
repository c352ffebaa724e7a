/* The one piece of syntax that only nvcc knows. The tests put another file in this one's place. */
#ifndef JF_CUDA_LAUNCH_CUH
#define JF_CUDA_LAUNCH_CUH

#include "cuda/card.cuh"

namespace jf {

template <class Job>
jf_status launch_kernel(void (*kernel)(Job), unsigned blocks, unsigned threads, const task &work,
                        const Job &job, jf_error *err) {
    cudaGetLastError(); /* An earlier failure has been reported already. */
    kernel<<<blocks, threads, 0, work.card->stream>>>(job);
    return check(cudaGetLastError(), "a kernel's launch", err);
}

} // namespace jf

#endif
