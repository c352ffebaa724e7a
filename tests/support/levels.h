/* Every set of kernels that this machine can run. */
#ifndef JF_TESTS_LEVELS_H
#define JF_TESTS_LEVELS_H

#include <stdlib.h>

#include "kernels/kernels.h"

extern const jf_kernels jf_kernels_emulated_avx512;

/* The portable kernels are level 0. NULL after the last level. */
static inline const jf_kernels *kernel_level(size_t index) {
    static const char *const caps[] = {"portable", "avx2", "avx512"};
    const jf_kernels *levels[5] = {0}, *kernels = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 3; i++) {
        if (jf_kernels_select(caps[i], &kernels, NULL) != JF_OK)
            abort();
        if (count == 0 || kernels != levels[count - 1])
            levels[count++] = kernels;
    }
    levels[count] = &jf_kernels_emulated_avx512;
    return levels[index];
}

#define FOR_EACH_LEVEL(kernels)                                                                    \
    for (size_t level_ = 0; kernel_level(level_); level_++)                                        \
        for (const jf_kernels *(kernels) = kernel_level(level_); (kernels); (kernels) = NULL)

#endif
