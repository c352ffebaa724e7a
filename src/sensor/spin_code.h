/* Telling a wait from work by the machine code at which a thread was interrupted. */
#ifndef JF_SENSOR_SPIN_CODE_H
#define JF_SENSOR_SPIN_CODE_H

#include <stdint.h>

enum { JF_CODE_BYTES_BEFORE = 24, JF_CODE_BYTES_AFTER = 8 };

typedef enum {
    JF_CODE_WORKS,
    JF_CODE_PAUSES, /* An instruction that exists only for spin loops. */
    JF_CODE_YIELDS, /* The system call sched_yield. */
    /* Near a pause, or near the row of eight NOPs that OpenBLAS uses for one. Other code may hold
     * the same bytes by chance, so this counts only in a library that is known to spin. */
    JF_CODE_NEAR_PAUSE,
} jf_code_kind;

/* Takes the bytes on both sides of the next instruction's address. An interrupt comes between
 * instructions, and mostly right after a slow one such as these. */
jf_code_kind jf_code_kind_of(const uint8_t code[JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER]);

/* The bit of the instruction pointer in perf's mask of registers; 0 on an unknown processor. */
extern const uint64_t jf_instruction_pointer_mask;

#endif
