/* Counting equal strings. */
#ifndef JF_OPS_TEXT_WORD_COUNTS_H
#define JF_OPS_TEXT_WORD_COUNTS_H

#include "ops/text/pieces.h"

/* A word of up to 16 bytes lies whole in its entry, so counting it touches one cache line. */
typedef struct {
    union {
        uint64_t words[2]; /* Padded with zeros. */
        struct {
            const char *bytes;
            uint64_t hash;
        } longer;
    };
    uint64_t length, count; /* The count is 0 in a free entry. */
} jf_word_entry;

/* A zeroed one is empty. */
typedef struct {
    jf_word_entry *entries;
    size_t count, capacity;
    jf_arena arena;
} jf_word_counts;

static inline jf_string jf_word_of(const jf_word_entry *entry) {
    return (jf_string){entry->length <= sizeof entry->words ? (const char *)entry->words
                                                            : entry->longer.bytes,
                       entry->length};
}

/* Counts through the entries, up to the capacity. In the order of their hashes, words would crowd
 * one end of a smaller table. An odd stride mixes them. */
static inline const jf_word_entry *jf_word_entry_mixed(const jf_word_counts *counts, size_t index) {
    return &counts->entries[index * 40503 & (counts->capacity - 1)];
}

/* These give false with no memory. */
bool jf_count_word(jf_word_counts *counts, jf_string word, uint64_t times);
bool jf_count_words(jf_word_counts *counts, const jf_string *words, size_t word_count);

/* The same for the words between the spaces of a text, without listing them first. */
bool jf_count_spaced_words(jf_word_counts *counts, jf_string text);

/* Makes two outputs: the words, commonest first, and their counts. Afterwards the table can only be
 * freed. */
jf_status jf_word_counts_to_tensors(jf_word_counts *total, jf_tensor **outputs, jf_error *err);

/* Empties it. */
void jf_word_counts_free(jf_word_counts *counts);

#endif
