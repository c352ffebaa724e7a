/* Base-128 numbers, low bits first. Signed ones are zigzag coded, and taken modulo 2^64. */
#ifndef JF_RECORD_VARINT_H
#define JF_RECORD_VARINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JF_VARINT_MOST_BYTES = 10 };

static inline uint8_t *jf_put_unsigned(uint8_t *next, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    return next;
}

static inline uint8_t *jf_put_signed(uint8_t *next, uint64_t value) {
    return jf_put_unsigned(next, value << 1 ^ -(value >> 63));
}

typedef struct {
    const uint8_t *bytes;
    size_t length, position;
    bool damaged;
} jf_varints;

static inline uint64_t jf_take_unsigned(jf_varints *from) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && from->position < from->length; shift += 7) {
        const uint8_t byte = from->bytes[from->position++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    from->damaged = true;
    return 0;
}

static inline uint64_t jf_take_signed(jf_varints *from) {
    const uint64_t value = jf_take_unsigned(from);
    return value >> 1 ^ -(value & 1);
}

#endif
