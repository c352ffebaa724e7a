/* A value in shared memory with one writer, who never waits. It fills the sheet that is not on show
 * and then moves the edition on, and a reader that was overtaken reads again. */
#ifndef JF_METER_SHEETS_H
#define JF_METER_SHEETS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* In both functions, sheets has twice as many words as the value. */
static inline void jf_sheets_post(_Atomic uint64_t *edition, _Atomic uint64_t *sheets,
                                  const uint64_t *value, size_t words) {
    _Atomic uint64_t *sheet = sheets + (*edition + 1) % 2 * words;
    for (size_t word = 0; word < words; word++)
        sheet[word] = value[word];
    ++*edition;
}

static inline void jf_sheets_read(const _Atomic uint64_t *edition, const _Atomic uint64_t *sheets,
                                  uint64_t *value, size_t words) {
    uint64_t shown;
    do {
        shown = *edition;
        for (size_t word = 0; word < words; word++)
            value[word] = sheets[shown % 2 * words + word];
    } while (*edition != shown);
}

#endif
