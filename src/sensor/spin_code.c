#include "sensor/spin_code.h"

#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__)
#include <asm/perf_regs.h>

const uint64_t jf_instruction_pointer_mask = UINT64_C(1) << PERF_REG_X86_IP;

static bool ends_with(const uint8_t *end, const char *bytes, size_t count) {
    return memcmp(end - count, bytes, count) == 0;
}

/* TPAUSE and UMWAIT, with any register. */
static bool ends_with_timed_pause(const uint8_t *end) {
    const uint8_t prefix = (end[-4] & 0xF0) == 0x40 ? end[-5] : end[-4];
    return (prefix == 0x66 || prefix == 0xF2) && ends_with(end - 1, "\x0F\xAE", 2) &&
           (end[-1] & 0xF8) == 0xF0;
}

jf_code_kind jf_code_kind_of(const uint8_t code[JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER]) {
    static const char PAUSE[] = "\xF3\x90", CALL_24[] = "\xB8\x18\0\0\0\x0F\x05",
                      NOPS[] = "\x90\x90\x90\x90\x90\x90\x90\x90";
    const uint8_t *next = code + JF_CODE_BYTES_BEFORE;
    if (ends_with(next, PAUSE, 2) || ends_with(next + 2, PAUSE, 2) || ends_with_timed_pause(next))
        return JF_CODE_PAUSES;
    if (ends_with(next, CALL_24, 7))
        return JF_CODE_YIELDS;
    const size_t count = JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER;
    return memmem(code, count, PAUSE, 2) || memmem(code, count, NOPS, 8) ? JF_CODE_NEAR_PAUSE
                                                                         : JF_CODE_WORKS;
}

#elif defined(__aarch64__)
#include <asm/perf_regs.h>

const uint64_t jf_instruction_pointer_mask = UINT64_C(1) << PERF_REG_ARM64_PC;

static bool is_pause(uint32_t instruction) {
    static const uint32_t YIELD = 0xD503203F, WFE = 0xD503205F, ISB = 0xD5033FDF;
    return instruction == YIELD || instruction == WFE || instruction == ISB;
}

jf_code_kind jf_code_kind_of(const uint8_t code[JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER]) {
    static const uint32_t MOV_X8_124 = 0xD2800F88, SVC = 0xD4000001;
    uint32_t words[3];
    memcpy(words, code + JF_CODE_BYTES_BEFORE - 2 * sizeof *words, sizeof words);
    if (is_pause(words[1]) || is_pause(words[2]))
        return JF_CODE_PAUSES;
    return words[0] == MOV_X8_124 && words[1] == SVC ? JF_CODE_YIELDS : JF_CODE_WORKS;
}

#else
const uint64_t jf_instruction_pointer_mask = 0;

jf_code_kind jf_code_kind_of(const uint8_t code[JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER]) {
    (void)code;
    return JF_CODE_WORKS;
}
#endif
