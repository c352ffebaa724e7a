#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/error.h"
#include "kernels/kernels.h"

typedef enum { UP_TO_256_BITS, UP_TO_AVX512, UP_TO_AMX } level_cap;

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const jf_kernels jf_kernels_avx2, jf_kernels_avx512;
extern const jf_multiplier jf_int8_avx2, jf_int8_avx512, jf_bf16_avx512;
extern const jf_multiplier jf_int16_avx2, jf_int16_avx512, jf_int16_vnni_avx512;
extern const jf_multiplier jf_int8_amx, jf_bf16_amx;

/* Linux lets a process use the tiles once it has asked, and refuses if a signal stack is too small
 * for them. Older headers lack these numbers. */
static bool may_use_amx(void) {
    enum {
        REQUEST_PERMISSION = 0x1023,
        TILE_DATA = 18,
        BF16_TILE_INT8 = 1 << 22 | 1 << 24 | 1 << 25
    };
    unsigned a, b, c, features;
    return __get_cpuid_count(7, 0, &a, &b, &c, &features) &&
           (features & BF16_TILE_INT8) == BF16_TILE_INT8 &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

/* These tests also check that the system saves the wide registers. */
static void raise_level(level_cap cap, jf_level *level) {
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        *level = (jf_level){&jf_kernels_avx2, &jf_int8_avx2, NULL, &jf_int16_avx2};
    if (cap < UP_TO_AVX512 || !__builtin_cpu_supports("avx512f"))
        return;
    level->kernels = &jf_kernels_avx512;
    if (!__builtin_cpu_supports("avx512bw"))
        return;
    level->int16 = &jf_int16_avx512;
    if (__builtin_cpu_supports("avx512vnni")) {
        level->int8 = &jf_int8_avx512;
        level->int16 = &jf_int16_vnni_avx512;
    }
    if (!__builtin_cpu_supports("avx512bf16"))
        return;
    level->bf16 = &jf_bf16_avx512;
    if (cap >= UP_TO_AMX && level->int8 == &jf_int8_avx512 && may_use_amx()) {
        level->int8 = &jf_int8_amx;
        level->bf16 = &jf_bf16_amx;
    }
}
#elif defined(__aarch64__)
extern const jf_kernels jf_kernels_neon;
extern const jf_multiplier jf_int8_neon, jf_bf16_neon;

static void raise_level(level_cap cap, jf_level *level) {
    (void)cap;
    level->kernels = &jf_kernels_neon;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        level->int8 = &jf_int8_neon;
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16)
        level->bf16 = &jf_bf16_neon;
}
#else
static void raise_level(level_cap cap, jf_level *level) {
    (void)cap;
    (void)level;
}
#endif

jf_status jf_level_select(const char *cap, jf_level *level, jf_error *err) {
    *level = (jf_level){&jf_kernels_portable, &jf_int8_portable, NULL, NULL};
    if (!cap || !*cap || strcmp(cap, "amx") == 0)
        raise_level(UP_TO_AMX, level);
    else if (strcmp(cap, "avx512") == 0)
        raise_level(UP_TO_AVX512, level);
    else if (strcmp(cap, "avx2") == 0 || strcmp(cap, "neon") == 0)
        raise_level(UP_TO_256_BITS, level);
    else if (strcmp(cap, "portable") != 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "JOULEFLOW_ISA is \"%s\"; it can be neon, portable, avx2, avx512 or amx",
                       cap);
    return JF_OK;
}

const char *jf_level_name(const jf_level *level) {
#if defined(__x86_64__)
    if (level->int8 == &jf_int8_amx)
        return "amx";
#endif
    return level->kernels->name;
}

const jf_multiplier *jf_level_multiplier(const jf_level *level, jf_precision wanted) {
    if (wanted == JF_PRECISION_INT16)
        return level->int16;
    if (wanted == JF_PRECISION_INT8 && level->int8 != &jf_int8_portable)
        return level->int8;
    return wanted == JF_PRECISION_INT8 || wanted == JF_PRECISION_BF16 ? level->bf16 : NULL;
}
