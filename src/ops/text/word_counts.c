#include "ops/text/word_counts.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/pages.h"

/* Words are looked up in batches, so that their entries' cache misses overlap. */
enum { BATCH = 32, FIRST_CAPACITY = 1024, INLINE_BYTES = 16 };

static inline uint64_t hash_of(const jf_word_entry *key) {
    if (key->length > INLINE_BYTES)
        return key->longer.hash;
    const __uint128_t product = (__uint128_t)(key->words[0] ^ UINT64_C(0x9e3779b97f4a7c15)) *
                                ((key->words[1] + key->length) ^ UINT64_C(0xbf58476d1ce4e5b9));
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Where 16 bytes can be read from its start, a short word takes no call to copy. */
static inline jf_word_entry key_of(jf_string word, bool can_read_on, uint64_t times) {
    jf_word_entry key = {.length = word.length, .count = times};
    if (word.length > INLINE_BYTES) {
        key.longer.bytes = word.bytes;
        key.longer.hash = jf_hash_bytes(word.bytes, word.length);
    } else if (can_read_on) {
        static const uint8_t masks[2 * INLINE_BYTES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                        255, 255, 255, 255, 255, 255, 255, 255};
        uint64_t mask[2];
        memcpy(mask, masks + INLINE_BYTES - word.length, sizeof mask);
        memcpy(key.words, word.bytes, sizeof key.words);
        key.words[0] &= mask[0];
        key.words[1] &= mask[1];
    } else {
        memcpy(key.words, word.bytes, word.length);
    }
    return key;
}

static inline jf_word_entry *find_entry(const jf_word_counts *counts, const jf_word_entry *key,
                                        uint64_t hash) {
    for (;; hash++) {
        jf_word_entry *entry = &counts->entries[hash & (counts->capacity - 1)];
        if (!entry->count)
            return entry;
        if (entry->length == key->length && entry->words[1] == key->words[1] &&
            (key->length <= INLINE_BYTES
                 ? entry->words[0] == key->words[0]
                 : memcmp(entry->longer.bytes, key->longer.bytes, key->length) == 0))
            return entry;
    }
}

static bool make_room(jf_word_counts *counts) {
    if (10 * (counts->count + BATCH) < 7 * counts->capacity)
        return true;
    const jf_word_counts old = *counts;
    const size_t capacity = JF_MAX(2 * old.capacity, FIRST_CAPACITY);
    jf_word_entry *entries = jf_pages_alloc(capacity * sizeof *entries);
    if (!entries)
        return false;
    counts->entries = memset(entries, 0, capacity * sizeof *entries);
    counts->capacity = capacity;
    for (const jf_word_entry *entry = old.entries;
         old.entries && entry < old.entries + old.capacity; entry++)
        if (entry->count)
            *find_entry(counts, entry, hash_of(entry)) = *entry;
    free(old.entries);
    return true;
}

static bool add_batch(jf_word_counts *counts, const jf_word_entry *keys, size_t key_count) {
    if (!make_room(counts))
        return false;
    uint64_t hashes[BATCH];
    for (size_t i = 0; i < key_count; i++) {
        hashes[i] = hash_of(&keys[i]);
        __builtin_prefetch(&counts->entries[hashes[i] & (counts->capacity - 1)], 1);
    }
    for (size_t i = 0; i < key_count; i++) {
        jf_word_entry *entry = find_entry(counts, &keys[i], hashes[i]);
        if (entry->count) {
            entry->count += keys[i].count;
            continue;
        }
        jf_word_entry added = keys[i];
        if (added.length > INLINE_BYTES &&
            !(added.longer.bytes = jf_arena_text(&counts->arena, added.longer.bytes, added.length)))
            return false;
        *entry = added;
        counts->count++;
    }
    return true;
}

bool jf_count_word(jf_word_counts *counts, jf_string word, uint64_t times) {
    const jf_word_entry key = key_of(word, false, times);
    return add_batch(counts, &key, 1);
}

bool jf_count_words(jf_word_counts *counts, const jf_string *words, size_t word_count) {
    jf_word_entry keys[BATCH];
    for (size_t first = 0; first < word_count; first += BATCH) {
        const size_t count = JF_MIN(word_count - first, BATCH);
        for (size_t i = 0; i < count; i++)
            keys[i] = key_of(words[first + i], false, 1);
        if (!add_batch(counts, keys, count))
            return false;
    }
    return true;
}

/* A bit for each of 64 bytes, set where it is a space. */
static inline uint64_t space_bits(const char *block) {
    typedef uint8_t bytes __attribute__((vector_size(16)));
    uint64_t bits = 0;
    for (int part = 0; part < 64; part += 16) {
        bytes text;
        memcpy(&text, block + part, sizeof text);
        const bytes is_space = (bytes)((text == ' ') | (text - '\t' <= '\r' - '\t')) & 1;
        uint64_t halves[2];
        memcpy(halves, &is_space, sizeof halves);
        /* The product gathers the lowest bit of each byte in its top byte. */
        for (int half = 0; half < 2; half++)
            bits |= (halves[half] * UINT64_C(0x0102040810204080)) >> 56 << (part + 8 * half);
    }
    return bits;
}

bool jf_count_spaced_words(jf_word_counts *counts, jf_string text) {
    jf_word_entry keys[BATCH];
    size_t key_count = 0, start = 0;
    uint64_t after_space = 1;
    for (size_t offset = 0; offset <= text.length; offset += 64) {
        char last_block[64];
        const size_t left = text.length - offset;
        const char *block = left >= 64
                                ? text.bytes + offset
                                : memcpy(memset(last_block, ' ', 64), text.bytes + offset, left);
        const uint64_t spaces = space_bits(block), before = spaces << 1 | after_space;
        uint64_t starts = ~spaces & before, ends = spaces & ~before;
        for (bool is_open = !after_space; ends; ends &= ends - 1, is_open = false) {
            if (!is_open) {
                start = offset + (size_t)__builtin_ctzll(starts);
                starts &= starts - 1;
            }
            const jf_string word = {text.bytes + start,
                                    offset + (size_t)__builtin_ctzll(ends) - start};
            keys[key_count++] = key_of(word, start + INLINE_BYTES <= text.length, 1);
            if (key_count == BATCH && !add_batch(counts, keys, key_count))
                return false;
            key_count %= BATCH;
        }
        start = starts ? offset + (size_t)__builtin_ctzll(starts) : start;
        after_space = spaces >> 63;
    }
    return add_batch(counts, keys, key_count);
}

void jf_word_counts_free(jf_word_counts *counts) {
    free(counts->entries);
    jf_arena_free(&counts->arena);
    *counts = (jf_word_counts){0};
}

static int commonest_first(const void *left, const void *right) {
    const jf_word_entry *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    const int order =
        memcmp(jf_word_of(a).bytes, jf_word_of(b).bytes, JF_MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

jf_status jf_word_counts_to_tensors(jf_word_counts *total, jf_tensor **outputs, jf_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < total->capacity; i++)
        if (total->entries[i].count)
            total->entries[count++] = total->entries[i];
    if (count > 0)
        qsort(total->entries, count, sizeof *total->entries, commonest_first);
    const jf_shape shape = {1, {(int64_t)count}};
    JF_TRY(jf_tensor_allocate(JF_STRING, &shape, &outputs[0], err));
    JF_TRY(jf_tensor_allocate(JF_INT64, &shape, &outputs[1], err));
    for (size_t i = 0; i < count; i++) {
        ((jf_string *)outputs[0]->data)[i] = jf_word_of(&total->entries[i]);
        ((int64_t *)outputs[1]->data)[i] = (int64_t)total->entries[i].count;
    }
    return jf_tensor_keep_strings(outputs[0], err);
}
