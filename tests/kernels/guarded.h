/* Awkward sizes, and random data that shows any access beyond it. */
#ifndef JF_TESTS_KERNELS_GUARDED_H
#define JF_TESTS_KERNELS_GUARDED_H

#include <stdbool.h>
#include <sys/mman.h>

#include "base/size.h"
#include "support/levels.h"
#include "support/test.h"

static const size_t SIZES[] = {0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130, 2100};
#define FOR_EACH_SIZE(count)                                                                       \
    for (size_t s_ = 0, (count) = 0; s_ < JF_COUNT_OF(SIZES) && ((count) = SIZES[s_], 1); s_++)

enum { SLOT_BYTES = 1 << 18, GUARD_BYTES = 1 << 16, SLOTS = 6 };
static const float CANARY = 12345;
static unsigned short seed[3];

/* Random floats in a numbered slot. They end at an unreadable page, since sanitizers do not see
 * masked loads and stores, and a canary stands before them. */
static inline float *guarded(int slot, size_t count, float range) {
    static char *slots[SLOTS];
    if (!slots[slot]) {
        slots[slot] = mmap(NULL, SLOT_BYTES + GUARD_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(slots[slot] != MAP_FAILED &&
                    !mprotect(slots[slot] + SLOT_BYTES, GUARD_BYTES, PROT_NONE),
                "cannot map");
    }
    require(count < SLOT_BYTES / sizeof(float), "the slot is too small");
    float *data = (float *)(slots[slot] + SLOT_BYTES) - count;
    data[-1] = CANARY;
    for (size_t i = 0; i < count; i++)
        data[i] = (float)(2 * erand48(seed) - 1) * range;
    return data;
}

#endif
