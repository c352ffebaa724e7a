/* From sentences to the inputs of a BERT model. */
#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "ops/text/unicode.h"
#include "ops/text/vocabulary.h"

enum { TEXTS_PER_PIECE = 16, REPLACEMENT_CHARACTER = 0xfffd };

typedef struct {
    const jf_vocabulary *vocabulary;
    jf_token_ids *ids;
    jf_text_buffer word, candidate;
    size_t word_characters;
} tokenizer;

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* Finds the longest token that starts there, and gives where it ends: start, if there is none. */
static bool take_piece(tokenizer *t, size_t start, size_t *end) {
    const jf_vocabulary *v = t->vocabulary;
    const size_t prefix_bytes = start ? v->prefix.length : 0;
    *end = JF_MIN(t->word.count, start + v->pieces.longest_bytes);
    t->candidate.count = 0;
    if (!jf_buffer_append(&t->candidate, v->prefix.bytes, prefix_bytes) ||
        !jf_buffer_append(&t->candidate, t->word.items + start, *end - start))
        return false;
    for (uint32_t number; *end > start; --*end)
        if ((*end == t->word.count || !is_continuation(t->word.items[*end])) &&
            jf_text_set_find(&v->pieces.texts, t->candidate.items, prefix_bytes + *end - start,
                             &number))
            return jf_array_push(t->ids, v->pieces.ids.items[number]);
    return true;
}

/* A word with any part that has no token is unknown as a whole. */
static bool end_word(tokenizer *t) {
    const size_t first_id = t->ids->count;
    bool is_known = t->word_characters <= t->vocabulary->longest_word;
    for (size_t start = 0, end; is_known && start < t->word.count; start = end) {
        if (!take_piece(t, start, &end))
            return false;
        is_known = end > start;
    }
    t->word.count = t->word_characters = 0;
    t->ids->count = is_known ? t->ids->count : first_id;
    return is_known || jf_array_push(t->ids, t->vocabulary->unknown_id);
}

static bool is_chinese(int32_t character) {
    static const int32_t blocks[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
                                        {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                        {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < JF_COUNT_OF(blocks) && character >= blocks[i][0]; i++)
        if (character <= blocks[i][1])
            return true;
    return false;
}

static bool is_white_space(int32_t character, utf8proc_category_t category) {
    return (character < 128 && jf_is_space((char)character)) || character == 0x85 ||
           (UTF8PROC_CATEGORY_ZS <= category && category <= UTF8PROC_CATEGORY_ZP);
}

static bool add_normal_character(tokenizer *t, int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    if (t->vocabulary->strips_accents && category == UTF8PROC_CATEGORY_MN)
        return true;
    if (is_white_space(character, category))
        return end_word(t);
    const bool is_mark = character < 128
                             ? ispunct(character)
                             : UTF8PROC_CATEGORY_PC <= category && category <= UTF8PROC_CATEGORY_PO;
    if (is_mark && !end_word(t))
        return false;
    t->word_characters++;
    return (t->vocabulary->lowers ? jf_append_lower_character : jf_append_character)(&t->word,
                                                                                     character) &&
           (!is_mark || end_word(t));
}

static bool add_character(tokenizer *t, int32_t character) {
    const jf_vocabulary *v = t->vocabulary;
    const utf8proc_category_t category = utf8proc_category(character);
    const bool is_control = character != '\t' && character != '\n' && character != '\r' &&
                            (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
                             category == UTF8PROC_CATEGORY_CO);
    if (v->cleans && (is_control || character == REPLACEMENT_CHARACTER))
        return true;
    int32_t parts[8] = {character};
    const utf8proc_ssize_t count =
        v->strips_accents && character >= 128
            ? utf8proc_decompose_char(character, parts, JF_COUNT_OF(parts), UTF8PROC_DECOMPOSE,
                                      NULL)
            : 1;
    const bool stands_alone = v->parts_chinese && is_chinese(character);
    bool ok = !stands_alone || end_word(t);
    for (utf8proc_ssize_t i = 0; ok && i < count && i < (utf8proc_ssize_t)JF_COUNT_OF(parts); i++)
        ok = add_normal_character(t, parts[i]);
    return ok && (!stands_alone || end_word(t));
}

/* The length of the longest added token that starts there, or 0. */
static size_t find_added(const jf_vocabulary *v, const char *at, const char *end, int64_t *id) {
    if (!v->starts_added[(unsigned char)*at])
        return 0;
    uint32_t number;
    for (size_t length = JF_MIN((size_t)(end - at), v->added.longest_bytes); length > 0; length--) {
        if (jf_text_set_find(&v->added.texts, at, length, &number)) {
            *id = v->added.ids.items[number];
            return length;
        }
    }
    return 0;
}

static bool add_ids(jf_token_ids *ids, const jf_token_ids *more) {
    for (size_t i = 0; i < more->count; i++)
        if (!jf_array_push(ids, more->items[i]))
            return false;
    return true;
}

static bool tokenize(tokenizer *t, jf_string text) {
    const jf_vocabulary *v = t->vocabulary;
    const size_t most = v->most_tokens - v->after.count;
    bool ok = add_ids(t->ids, &v->before);
    for (const char *at = text.bytes, *end = at + text.length;
         ok && at < end && t->ids->count < most;) {
        int64_t added_id;
        const size_t added_bytes = find_added(v, at, end, &added_id);
        if (added_bytes) {
            at += added_bytes;
            ok = end_word(t) && jf_array_push(t->ids, added_id);
        } else {
            const int32_t character = jf_next_character(&at, end);
            ok = add_character(t, character < 0 ? REPLACEMENT_CHARACTER : character);
        }
    }
    ok = ok && end_word(t);
    t->ids->count = JF_MIN(t->ids->count, most);
    return ok && add_ids(t->ids, &v->after);
}

typedef struct {
    const jf_vocabulary *vocabulary;
    const jf_string *texts;
    jf_token_ids *rows;
    _Atomic bool out_of_memory;
} batch;

static void tokenize_range(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    batch *b = context;
    tokenizer t = {.vocabulary = b->vocabulary};
    for (size_t i = begin; i < end; i++) {
        t.ids = &b->rows[i];
        if (!tokenize(&t, b->texts[i]))
            b->out_of_memory = true;
    }
    free(t.word.items);
    free(t.candidate.items);
}

static jf_status pad_rows(const batch *b, size_t count, jf_tensor **outputs, jf_error *err) {
    enum { IDS, MASK, TYPES, OUTPUTS };
    size_t width = 0;
    for (size_t i = 0; i < count; i++)
        width = JF_MAX(width, b->rows[i].count);
    for (int output = 0; output < OUTPUTS; output++)
        JF_TRY(jf_tensor_create(JF_INT64, 2, (int64_t[]){(int64_t)count, (int64_t)width},
                                &outputs[output], err));
    int64_t *ids = outputs[IDS]->data, *mask = outputs[MASK]->data;
    for (const jf_token_ids *row = b->rows; row < b->rows + count; row++) {
        for (size_t i = 0; i < width; i++) {
            *ids++ = i < row->count ? row->items[i] : b->vocabulary->padding_id;
            *mask++ = i < row->count;
        }
    }
    return JF_OK;
}

static jf_status wordpiece_evaluate(const jf_call *call, jf_error *err) {
    batch b = {.vocabulary = call->state};
    size_t count;
    JF_TRY(jf_string_input(call, 0, &b.texts, &count, err));
    b.rows = calloc(count + 1, sizeof *b.rows);
    if (!b.rows)
        return jf_fail_memory(err);
    jf_parallel_for(call->context->pool, count, TEXTS_PER_PIECE, tokenize_range, &b);
    const jf_status status =
        b.out_of_memory ? jf_fail_memory(err) : pad_rows(&b, count, call->outputs, err);
    for (size_t i = 0; i < count; i++)
        free(b.rows[i].items);
    free(b.rows);
    return status;
}

static jf_status wordpiece_open(const jf_node *node, int64_t opset, void **state, jf_error *err) {
    (void)opset;
    jf_vocabulary *v = *state = calloc(1, sizeof *v);
    if (!v)
        return jf_fail_memory(err);
    JF_TRY(jf_vocabulary_parse(jf_string_attribute(node, "tokenizer"), v, err));
    const int64_t most = jf_node_integer(node, "max_length", 0);
    v->most_tokens = most ? (size_t)most : v->most_tokens;
    return most >= 0 && v->most_tokens > v->before.count + v->after.count
               ? JF_OK
               : jf_fail(err, JF_BAD_MODEL, "max_length leaves no room for a text");
}

static void wordpiece_close(void *state) {
    jf_vocabulary_free(state);
    free(state);
}

const jf_op jf_wordpiece_ops[] = {
    {"jouleflow.WordPiece", 1, 1, .evaluate = wordpiece_evaluate, .open = wordpiece_open,
     .close = wordpiece_close, .extra_outputs = 2, .uses_threads = true},
    {0},
};
