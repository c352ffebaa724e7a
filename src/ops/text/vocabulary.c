#include "ops/text/vocabulary.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"

/* Half a million tokens take about 15 MB. The work for each byte of a text grows with
 * the length of the longest token. */
enum { MOST_FILE_MIB = 64, MOST_TOKEN_BYTES = 1024, MOST_TEMPLATE_TOKENS = 1024 };

static bool has_text(const json_t *object, const char *key, const char *text) {
    const char *found = json_string_value(json_object_get(object, key));
    return found && strcmp(found, text) == 0;
}

static jf_status refuse(const json_t *part, const char *name, jf_error *err) {
    const char *type = json_string_value(json_object_get(part, "type"));
    return jf_fail(err, JF_UNSUPPORTED,
                   "the tokenizer's %s (%s) is not supported; it must be BERT's", name,
                   type ? type : "of no type");
}

/* It is borrowed from the value. */
static jf_status read_text(const json_t *value, jf_string *text, jf_error *err) {
    *text = (jf_string){json_string_value(value), json_string_length(value)};
    return text->bytes ? JF_OK
                       : jf_fail(err, JF_BAD_FILE,
                                 "the tokenizer has a token or a prefix that is no string");
}

static jf_status check_length(jf_string token, jf_error *err) {
    return token.length <= MOST_TOKEN_BYTES
               ? JF_OK
               : jf_fail(err, JF_UNSUPPORTED,
                         "the tokenizer has a token or a prefix of more than %d bytes, which is "
                         "not supported",
                         MOST_TOKEN_BYTES);
}

static bool is_count(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static jf_status add_id(const json_t *id, jf_token_ids *ids, jf_error *err) {
    if (!is_count(id))
        return jf_fail(err, JF_BAD_FILE, "the tokenizer has an id that is no whole number from 0");
    return jf_array_push(ids, json_integer_value(id)) ? JF_OK : jf_fail_memory(err);
}

/* A token that comes twice keeps its first id. */
static jf_status add_token(jf_string token, const json_t *id, jf_token_table *table,
                           jf_error *err) {
    uint32_t number;
    JF_TRY(check_length(token, err));
    if (!jf_text_set_add(&table->texts, token.bytes, token.length, &number))
        return jf_fail_memory(err);
    table->longest_bytes = JF_MAX(table->longest_bytes, token.length);
    return number == table->ids.count ? add_id(id, &table->ids, err) : JF_OK;
}

static jf_status read_normalizer(const json_t *root, jf_vocabulary *v, jf_error *err) {
    const json_t *normalizer = json_object_get(root, "normalizer"),
                 *cutter = json_object_get(root, "pre_tokenizer");
    if (json_is_object(normalizer) && !has_text(normalizer, "type", "BertNormalizer"))
        return refuse(normalizer, "normalizer", err);
    if (!has_text(cutter, "type", "BertPreTokenizer"))
        return refuse(cutter, "pre_tokenizer", err);
    const json_t *strips = json_object_get(normalizer, "strip_accents");
    v->cleans = json_is_true(json_object_get(normalizer, "clean_text"));
    v->parts_chinese = json_is_true(json_object_get(normalizer, "handle_chinese_chars"));
    v->lowers = json_is_true(json_object_get(normalizer, "lowercase"));
    v->strips_accents = json_is_boolean(strips) ? json_is_true(strips) : v->lowers;
    return JF_OK;
}

static jf_status read_model(const json_t *model, jf_vocabulary *v, jf_error *err) {
    json_t *tokens = json_object_get(model, "vocab"), *id;
    const json_t *longest = json_object_get(model, "max_input_chars_per_word");
    /* Older files give the model no type. */
    if (!json_is_object(tokens) || !longest)
        return refuse(model, "model", err);
    if (!is_count(longest))
        return jf_fail(err, JF_BAD_FILE,
                       "the tokenizer's max_input_chars_per_word is no whole number from 0");
    v->longest_word = (size_t)json_integer_value(longest);
    JF_TRY(read_text(json_object_get(model, "continuing_subword_prefix"), &v->prefix, err));
    JF_TRY(check_length(v->prefix, err));
    if (!jf_strings_keep(&v->prefix, 1, &v->arena))
        return jf_fail_memory(err);
    const char *token;
    json_object_foreach(tokens, token, id) {
        JF_TRY(add_token((jf_string){token, strlen(token)}, id, &v->pieces, err));
    }
    const char *unknown = json_string_value(json_object_get(model, "unk_token"));
    id = unknown ? json_object_get(tokens, unknown) : NULL;
    v->unknown_id = json_integer_value(id);
    v->padding_id = json_integer_value(json_object_get(tokens, "[PAD]"));
    return id ? JF_OK
              : jf_fail(err, JF_BAD_FILE, "the tokenizer's unk_token is not in its vocabulary");
}

static jf_status read_added(const json_t *list, jf_vocabulary *v, jf_error *err) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        jf_string token;
        JF_TRY(read_text(json_object_get(entry, "content"), &token, err));
        if (json_is_true(json_object_get(entry, "normalized")) ||
            json_is_true(json_object_get(entry, "single_word")))
            return jf_fail(
                err, JF_UNSUPPORTED,
                "the added token %.*s is normalized or single_word, which is not supported",
                (int)JF_MIN(token.length, 100), token.bytes);
        JF_TRY(add_token(token, json_object_get(entry, "id"), &v->added, err));
        v->starts_added[(unsigned char)*token.bytes] = true;
    }
    return JF_OK;
}

static jf_status read_template(const json_t *processor, jf_vocabulary *v, jf_error *err) {
    if (!json_is_object(processor))
        return JF_OK;
    if (has_text(processor, "type", "BertProcessing")) {
        JF_TRY(add_id(json_array_get(json_object_get(processor, "cls"), 1), &v->before, err));
        return add_id(json_array_get(json_object_get(processor, "sep"), 1), &v->after, err);
    }
    const json_t *parts = json_object_get(processor, "single");
    size_t sequences = 0;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *special = json_object_get(json_array_get(parts, i), "SpecialToken");
        const json_t *part =
            special ? special : json_object_get(json_array_get(parts, i), "Sequence");
        const char *name = json_string_value(json_object_get(special, "id"));
        const json_t *ids = json_object_get(
            json_object_get(json_object_get(processor, "special_tokens"), name ? name : ""), "ids");
        if (json_integer_value(json_object_get(part, "type_id")) != 0)
            return refuse(processor, "post_processor", err);
        if (special && !json_is_array(ids))
            return jf_fail(err, JF_BAD_FILE,
                           "the tokenizer's post_processor has no ids for its token \"%.100s\"",
                           name ? name : "");
        if (v->before.count + v->after.count + json_array_size(ids) > MOST_TEMPLATE_TOKENS)
            return jf_fail(err, JF_UNSUPPORTED,
                           "the tokenizer puts more than %d tokens around a text, which is not "
                           "supported",
                           MOST_TEMPLATE_TOKENS);
        sequences += !special;
        for (size_t j = 0; j < json_array_size(ids); j++)
            JF_TRY(add_id(json_array_get(ids, j), sequences ? &v->after : &v->before, err));
    }
    return sequences == 1 ? JF_OK : refuse(processor, "post_processor", err);
}

static jf_status read_root(const json_t *root, jf_vocabulary *v, jf_error *err) {
    JF_TRY(read_model(json_object_get(root, "model"), v, err));
    JF_TRY(read_normalizer(root, v, err));
    JF_TRY(read_added(json_object_get(root, "added_tokens"), v, err));
    JF_TRY(read_template(json_object_get(root, "post_processor"), v, err));
    const json_t *padding_id = json_object_get(json_object_get(root, "padding"), "pad_id");
    const json_t *most = json_object_get(json_object_get(root, "truncation"), "max_length");
    if (json_is_object(json_object_get(root, "truncation")) && json_integer_value(most) <= 0)
        return jf_fail(err, JF_BAD_FILE, "the tokenizer's max_length is not a positive integer");
    if (padding_id && !is_count(padding_id))
        return jf_fail(err, JF_BAD_FILE, "the tokenizer's pad_id is no whole number from 0");
    v->padding_id = json_is_integer(padding_id) ? json_integer_value(padding_id) : v->padding_id;
    v->most_tokens = json_is_integer(most) ? (size_t)json_integer_value(most) : SIZE_MAX;
    return JF_OK;
}

jf_status jf_vocabulary_parse(jf_string json, jf_vocabulary *vocabulary, jf_error *err) {
    if (json.length > (size_t)MOST_FILE_MIB << 20)
        return jf_fail(err, JF_UNSUPPORTED, "a tokenizer of more than %d MiB is not supported",
                       MOST_FILE_MIB);
    json_t *root;
    JF_TRY(jf_json_parse("the tokenizer", json.bytes, json.length, 0, &root, err));
    const jf_status status = read_root(root, vocabulary, err);
    json_decref(root);
    return status;
}

static void free_table(jf_token_table *table) {
    jf_text_set_free(&table->texts);
    free(table->ids.items);
}

void jf_vocabulary_free(jf_vocabulary *vocabulary) {
    free_table(&vocabulary->pieces);
    free_table(&vocabulary->added);
    free(vocabulary->before.items);
    free(vocabulary->after.items);
    jf_arena_free(&vocabulary->arena);
}
