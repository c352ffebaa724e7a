/* bfloat16 is the upper half of a float. */
#ifndef JF_BASE_BFLOAT16_H
#define JF_BASE_BFLOAT16_H

#include <stdint.h>
#include <string.h>

/* Ties go to even, and a NaN stays one. Loops over this vectorise. */
static inline uint16_t jf_nearest_bfloat16(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1), quiet_nan = bits | 0x400000;
    return (uint16_t)(((bits & 0x7fffffff) > 0x7f800000 ? quiet_nan : rounded) >> 16);
}

#endif
