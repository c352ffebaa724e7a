/* The library that CUDA_INJECTION64_PATH names. NVIDIA fixes the name of the function that the
 * driver calls, and libjouleflow exports only its own names. */
#include "meter/cuda/tracer.h"

JF_API int InitializeInjection(void);

int InitializeInjection(void) {
    jf_tracer_inject();
    return 1; /* The job goes on whatever became of the trace. */
}
