/* Hashing for tables and for repeatable random signs. Not for secrets. */
#ifndef JF_BASE_HASH_H
#define JF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Every bit of the result depends on every bit of the value (SplitMix64's constants). */
static inline uint64_t jf_hash_mix(uint64_t value) {
    value += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t jf_hash_bytes(const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    uint64_t hash = length, word;
    for (; length >= sizeof word; next += sizeof word, length -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = jf_hash_mix(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | next[length - 1];
    return jf_hash_mix(hash ^ word);
}

#endif
