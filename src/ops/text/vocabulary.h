/* What a tokenizer.json of the BERT kind says. */
#ifndef JF_OPS_TEXT_VOCABULARY_H
#define JF_OPS_TEXT_VOCABULARY_H

#include "base/text_set.h"
#include "ops/text/pieces.h"

typedef JF_ARRAY(int64_t) jf_token_ids;

typedef struct {
    jf_string text;
    int64_t id;
} jf_added_token;

typedef struct {
    bool cleans, parts_chinese, strips_accents, lowers;
    jf_text_set tokens;
    jf_token_ids id_of_token;
    size_t longest_token_bytes, longest_word;
    jf_string prefix; /* Of a token that continues a word. */
    int64_t unknown_id, padding_id;
    JF_ARRAY(jf_added_token) added; /* Found in the text as it is written. */
    jf_token_ids before, after;     /* Around each text. */
    size_t most_tokens;             /* With those; SIZE_MAX for no limit. */
    jf_arena arena;
} jf_vocabulary;

/* The vocabulary is zeroed at first, and must be freed even if this fails. */
jf_status jf_vocabulary_parse(jf_string json, jf_vocabulary *vocabulary, jf_error *err);

void jf_vocabulary_free(jf_vocabulary *vocabulary);

#endif
