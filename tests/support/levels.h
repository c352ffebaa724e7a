/* Every set of kernels that this machine can run. */
#ifndef JF_TESTS_LEVELS_H
#define JF_TESTS_LEVELS_H

#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"

extern const jf_kernels jf_kernels_emulated_avx512;
extern const jf_multiplier jf_int8_emulated_avx512, jf_bf16_emulated_avx512;
extern const jf_multiplier jf_int16_emulated_avx512, jf_int16_vnni_emulated_avx512;
extern const jf_multiplier jf_int8_emulated_amx, jf_bf16_emulated_amx;

/* The portable kernels are level 0. NULL after the last level. */
static inline const jf_level *level_at(size_t index) {
    static const char *const caps[] = {"portable", "avx2", "avx512", "amx"};
    static jf_level levels[5];
    size_t count = 0;
    for (size_t i = 0; i < 4; i++) {
        if (jf_level_select(caps[i], &levels[count], NULL) != JF_OK)
            abort();
        count += count == 0 || memcmp(&levels[count], &levels[count - 1], sizeof *levels) != 0;
    }
#ifndef JF_NO_EMULATION
    levels[count++] = (jf_level){&jf_kernels_emulated_avx512, &jf_int8_emulated_avx512,
                                 &jf_bf16_emulated_avx512, &jf_int16_vnni_emulated_avx512};
#endif
    return index < count ? &levels[index] : NULL;
}

#define FOR_EACH_LEVEL(level)                                                                      \
    for (size_t index_ = 0; level_at(index_); index_++)                                            \
        for (const jf_level *(level) = level_at(index_); (level); (level) = NULL)

#define FOR_EACH_KERNELS(table)                                                                    \
    FOR_EACH_LEVEL(level_)                                                                         \
    for (const jf_kernels *(table) = level_->kernels; (table); (table) = NULL)

#endif
