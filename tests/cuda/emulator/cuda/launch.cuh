/* Stands in for src/cuda/launch.cuh. */
#ifndef JF_CUDA_LAUNCH_CUH
#define JF_CUDA_LAUNCH_CUH

#include "cuda/card.cuh"
#include "emulator.h"

namespace jf {

template <class Job>
jf_status launch_kernel(void (*kernel)(Job), unsigned blocks, unsigned threads, const task &work,
                        const Job &job, jf_error *) {
    REQUIRE(blocks > 0 && blocks <= INT32_MAX && threads <= 1024 && sizeof job <= 4096);
    emulator::log("kernel");
    emulator::enqueue(work.card->stream,
                      [=] { emulator::run_grid(blocks, threads, [&] { kernel(job); }); });
    return JF_OK;
}

} // namespace jf

#endif
