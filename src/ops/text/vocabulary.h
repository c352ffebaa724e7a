/* What a tokenizer.json of the BERT kind says. */
#ifndef JF_OPS_TEXT_VOCABULARY_H
#define JF_OPS_TEXT_VOCABULARY_H

#include "base/text_set.h"
#include "ops/text/pieces.h"

typedef JF_ARRAY(int64_t) jf_token_ids;

typedef struct {
    jf_text_set texts;
    jf_token_ids ids; /* One for each text. */
    size_t longest_bytes;
} jf_token_table;

typedef struct {
    bool cleans, parts_chinese, strips_accents, lowers;
    jf_token_table pieces;
    size_t longest_word;
    jf_string prefix; /* Of a token that continues a word. */
    int64_t unknown_id, padding_id;
    jf_token_table added;       /* Found in the text as it is written. */
    bool starts_added[256];     /* Whether one of those starts with this byte. */
    jf_token_ids before, after; /* Around each text. */
    size_t most_tokens;         /* With those; SIZE_MAX for no limit. */
    jf_arena arena;
} jf_vocabulary;

/* The vocabulary is zeroed at first, and must be freed even if this fails. */
jf_status jf_vocabulary_parse(jf_string json, jf_vocabulary *vocabulary, jf_error *err);

void jf_vocabulary_free(jf_vocabulary *vocabulary);

#endif
