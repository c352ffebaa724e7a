#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/error.h"
#include "kernels/kernels.h"

#if defined(__x86_64__)
extern const jf_kernels jf_kernels_avx2, jf_kernels_avx512;
extern const jf_multiplier jf_int8_avx2, jf_int8_avx512, jf_bf16_avx512;
extern const jf_multiplier jf_int16_avx2, jf_int16_avx512, jf_int16_vnni_avx512;

/* These tests also check that the system saves the wide registers. */
static void raise_level(bool allow_widest, jf_level *level) {
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        *level = (jf_level){&jf_kernels_avx2, &jf_int8_avx2, NULL, &jf_int16_avx2};
    if (!allow_widest || !__builtin_cpu_supports("avx512f"))
        return;
    level->kernels = &jf_kernels_avx512;
    if (!__builtin_cpu_supports("avx512bw"))
        return;
    level->int16 = &jf_int16_avx512;
    if (__builtin_cpu_supports("avx512vnni")) {
        level->int8 = &jf_int8_avx512;
        level->int16 = &jf_int16_vnni_avx512;
    }
    if (__builtin_cpu_supports("avx512bf16"))
        level->bf16 = &jf_bf16_avx512;
}
#elif defined(__aarch64__)
extern const jf_kernels jf_kernels_neon;
extern const jf_multiplier jf_int8_neon, jf_bf16_neon;

static void raise_level(bool allow_widest, jf_level *level) {
    (void)allow_widest;
    level->kernels = &jf_kernels_neon;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        level->int8 = &jf_int8_neon;
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16)
        level->bf16 = &jf_bf16_neon;
}
#else
static void raise_level(bool allow_widest, jf_level *level) {
    (void)allow_widest;
    (void)level;
}
#endif

jf_status jf_level_select(const char *cap, jf_level *level, jf_error *err) {
    const bool allow_widest = !cap || !*cap || strcmp(cap, "avx512") == 0;
    *level = (jf_level){&jf_kernels_portable, &jf_int8_portable, NULL, NULL};
    if (allow_widest || strcmp(cap, "avx2") == 0 || strcmp(cap, "neon") == 0)
        raise_level(allow_widest, level);
    else if (strcmp(cap, "portable") != 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "JOULEFLOW_ISA is \"%s\"; it can be neon, portable, avx2 or avx512", cap);
    return JF_OK;
}

const jf_multiplier *jf_level_multiplier(const jf_level *level, jf_precision wanted) {
    if (wanted == JF_PRECISION_INT16)
        return level->int16;
    if (wanted == JF_PRECISION_INT8 && level->int8 != &jf_int8_portable)
        return level->int8;
    return wanted == JF_PRECISION_INT8 || wanted == JF_PRECISION_BF16 ? level->bf16 : NULL;
}
