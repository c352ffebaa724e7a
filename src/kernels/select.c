#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "kernels/kernels.h"

#ifdef JF_X86_KERNELS
extern const jf_kernels jf_kernels_avx2, jf_kernels_avx512;
#endif

jf_status jf_kernels_select(const char *cap, const jf_kernels **kernels, jf_error *err) {
    const bool allow_avx512 = !cap || !*cap || strcmp(cap, "avx512") == 0;
    const bool allow_avx2 = allow_avx512 || strcmp(cap, "avx2") == 0;
    if (!allow_avx2 && strcmp(cap, "portable") != 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "JOULEFLOW_ISA is \"%s\"; it can be portable, avx2 or avx512", cap);
    *kernels = &jf_kernels_portable;
#ifdef JF_X86_KERNELS
    /* These also check that the system saves the wide registers. */
    if (allow_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        *kernels = &jf_kernels_avx2;
    if (allow_avx512 && __builtin_cpu_supports("avx512f"))
        *kernels = &jf_kernels_avx512;
#endif
    return JF_OK;
}
