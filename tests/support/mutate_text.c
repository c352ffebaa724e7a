/* A mutator for fuzz targets whose input is lines with numbers. Changes to single bytes seldom turn
 * one valid number into another that is far away. */
#include <ctype.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/size.h"
#include "support/fuzz.h"

/* It is absent when inputs are only replayed. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct {
    uint8_t *data;
    size_t size, room;
    uint64_t random;
} text;

typedef struct {
    size_t start, end;
} range;

static size_t pick(text *t, size_t count) {
    t->random = jf_hash_mix(t->random + 1);
    return t->random % count;
}

static void replace(text *t, range old, const void *bytes, size_t length) {
    uint8_t copy[1024];
    const size_t size = t->size - (old.end - old.start) + length;
    if (length > sizeof copy || size > t->room || size == 0)
        return;
    memcpy(copy, bytes, length);
    memmove(t->data + old.start + length, t->data + old.end, t->size - old.end);
    memcpy(t->data + old.start, copy, length);
    t->size = size;
}

static int is_in_number(int c) {
    return isdigit(c) || c == '.';
}

static int is_in_word(int c) {
    return isalpha(c) || c == '_' || c == '(' || c == ')';
}

static int is_in_line(int c) {
    return c != '\n';
}

/* The next run of such characters after a random place. */
static range pick_run(text *t, int (*is_in)(int)) {
    range found = {.start = pick(t, t->size)};
    while (found.start < t->size && !is_in(t->data[found.start]))
        found.start++;
    found.end = found.start;
    while (found.start > 0 && is_in(t->data[found.start - 1]))
        found.start--;
    while (found.end < t->size && is_in(t->data[found.end]))
        found.end++;
    return found;
}

static void change_number(text *t) {
    // clang-format off
    static const char *const edges[] = {
        "0", "1", "2", "-1", "1e-18", "1e-300", "1e6", "1e9", "1e12", "1e300", "1e999", "65535",
        "16777215", "4294967295", "2305843009", "2305843009213693952", "-2305843009213693952",
        "1152921504606846976", "4611686018427387904", "9223372036854775807", "-9223372036854775808"};
    // clang-format on
    const range old = pick_run(t, is_in_number);
    char number[32] = "";
    memcpy(number, t->data + old.start, JF_MIN(old.end - old.start, sizeof number - 1));
    const uint64_t value = strtoull(number, NULL, 10);
    const uint64_t near[] = {
        value + 1,    value - (value > 0), value / 2,   value * 3,
        value / 1000, value * 1000,        pick(t, 16), t->random >> pick(t, 64)};
    snprintf(number, sizeof number, "%" PRIu64, near[pick(t, JF_COUNT_OF(near))]);
    const char *chosen = pick(t, 2) ? number : edges[pick(t, JF_COUNT_OF(edges))];
    replace(t, old, chosen, strlen(chosen));
}

static void copy_run(text *t, int (*is_in)(int)) {
    const range from = pick_run(t, is_in);
    replace(t, pick_run(t, is_in), t->data + from.start, from.end - from.start);
}

static void repeat_or_drop_line(text *t) {
    range line = pick_run(t, is_in_line);
    line.end += line.end < t->size;
    if (pick(t, 2))
        replace(t, line, "", 0);
    else
        replace(t, (range){line.start, line.start}, t->data + line.start, line.end - line.start);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    text t = {data, size, room, seed};
    if (size == 0 || pick(&t, 3) == 0)
        return LLVMFuzzerMutate(data, size, room);
    do {
        const size_t kind = pick(&t, 8);
        if (kind < 5)
            change_number(&t);
        else if (kind < 7)
            copy_run(&t, kind == 5 ? is_in_number : is_in_word);
        else
            repeat_or_drop_line(&t);
    } while (pick(&t, 2));
    return t.size;
}
