/* Joining, cutting and respelling strings. */
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/text_set.h"
#include "ops/infer.h"
#include "ops/text/unicode.h"
#include "ops/walk.h"

/* A text of n characters has about n^3 / 6 in its substrings. This is that of some 1,800. */
static const double MOST_SUBSTRING_BYTES = 1e9;

/* Broadcasting, or doubling in a loop, would otherwise fill the memory bit by bit. */
static const double MOST_JOINED_BYTES = 4e9;

/* The time to sort them grows as the square. Unicode's stream-safe form has at most 30. */
enum { MOST_MARKS_IN_A_ROW = 1000 };

/* What an operator works with, and frees afterwards. */
typedef struct {
    const jf_call *call;
    const jf_string *texts; /* Those of input 0. */
    size_t count;
    jf_pieces pieces;
    jf_text_buffer buffer;
    jf_text_set stop_words;
    jf_arena arena;
} work;

static jf_status create_strings(const jf_shape *shape, jf_tensor **tensor, jf_error *err) {
    return jf_tensor_create(JF_STRING, shape->rank, shape->dims, tensor, err);
}

static double mean_bytes(const jf_string *texts, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += texts[i].length;
    return (double)bytes / (double)JF_MAX(count, 1);
}

static jf_status concat(work *w, jf_error *err) {
    const jf_call *call = w->call;
    const jf_string *seconds;
    size_t count;
    jf_shape shape = call->inputs[0]->shape;
    JF_TRY(jf_string_input(call, 1, &seconds, &count, err));
    JF_TRY(jf_broadcast(&shape, &call->inputs[1]->shape, err));
    JF_TRY(jf_shape_check(&shape, err));
    const double bytes = (mean_bytes(w->texts, w->count) + mean_bytes(seconds, count)) *
                         (double)jf_shape_count(&shape);
    if (bytes > MOST_JOINED_BYTES)
        return jf_fail(err, JF_UNSUPPORTED,
                       "its result would take %.3g GB, and more than %g GB is not supported",
                       bytes / 1e9, MOST_JOINED_BYTES / 1e9);
    JF_TRY(create_strings(&shape, &call->outputs[0], err));
    count = jf_shape_count(&shape);
    jf_string *sides[2];
    for (int side = 0; side < 2; side++) {
        if (!JF_ARENA_FILL(&w->arena, sides[side], count))
            return jf_fail_memory(err);
        jf_copy_strided(NULL, JF_STRING, &shape, call->inputs[side]->data,
                        jf_dense_strides(&call->inputs[side]->shape, shape.rank), sides[side],
                        jf_dense_strides(&shape, shape.rank));
    }
    for (size_t i = 0; i < count; i++) {
        w->buffer.count = 0;
        if (!jf_buffer_append(&w->buffer, sides[0][i].bytes, sides[0][i].length) ||
            !jf_buffer_append(&w->buffer, sides[1][i].bytes, sides[1][i].length))
            return jf_fail_memory(err);
        JF_TRY(jf_tensor_set_string(call->outputs[0], i, w->buffer.items, w->buffer.count, err));
    }
    return JF_OK;
}

static bool split_text(work *w, size_t index) {
    const int64_t most_cuts = jf_node_integer(w->call->node, "maxsplit", -1);
    return jf_split(w->texts[index], jf_string_attribute(w->call->node, "delimiter"),
                    most_cuts < 0 ? SIZE_MAX : (size_t)most_cuts, &w->pieces);
}

static jf_status split_flat(work *w, jf_error *err) {
    for (size_t i = 0; i < w->count; i++)
        if (!split_text(w, i))
            return jf_fail_memory(err);
    return jf_pieces_to_tensor(&w->pieces, 0, &w->call->outputs[0], err);
}

static jf_status split_padded(work *w, jf_error *err) {
    jf_tensor **outputs = w->call->outputs;
    const jf_shape *shape = &w->call->inputs[0]->shape;
    JF_TRY(jf_tensor_allocate(JF_INT64, shape, &outputs[1], err));
    int64_t *counts = outputs[1]->data, dims[JF_MAX_RANK + 1] = {0};
    memcpy(dims, shape->dims, (size_t)shape->rank * sizeof *dims);
    for (size_t i = 0; i < w->count; i++) {
        const size_t before = w->pieces.count;
        if (!split_text(w, i))
            return jf_fail_memory(err);
        counts[i] = (int64_t)(w->pieces.count - before);
        dims[shape->rank] = JF_MAX(dims[shape->rank], counts[i]);
    }
    JF_TRY(jf_tensor_create(JF_STRING, shape->rank + 1, dims, &outputs[0], err));
    for (size_t i = 0, next = 0; i < w->count; i++)
        for (int64_t part = 0; part < counts[i] && next < w->pieces.count; part++)
            ((jf_string *)outputs[0]->data)[(int64_t)i * dims[shape->rank] + part] =
                w->pieces.items[next++];
    return jf_tensor_keep_strings(outputs[0], err);
}

static jf_status substrings(work *w, jf_error *err) {
    double bytes = 0;
    for (size_t i = 0; i < w->count; i++) {
        const double length = (double)w->texts[i].length;
        bytes += length * length * (length / 6 + sizeof(jf_string) / 2.0);
    }
    if (bytes > MOST_SUBSTRING_BYTES)
        return jf_fail(err, JF_UNSUPPORTED,
                       "its substrings would take %.3g GB, and more than 1 GB is not supported",
                       bytes / 1e9);
    for (size_t i = 0; i < w->count; i++) {
        const char *end = w->texts[i].bytes + w->texts[i].length;
        for (const char *start = w->texts[i].bytes; start < end; jf_next_character(&start, end)) {
            for (const char *stop = start; stop < end;) {
                jf_next_character(&stop, end);
                if (!jf_array_push(&w->pieces, (jf_string){start, (size_t)(stop - start)}))
                    return jf_fail_memory(err);
            }
        }
    }
    return jf_pieces_to_tensor(&w->pieces, 0, &w->call->outputs[0], err);
}

/* Gives the text as the action "LOWER", "UPPER" or "NONE" leaves it. It lasts until the next call.
 */
static jf_status in_case(work *w, const char *action, jf_string text, jf_string *result,
                         jf_error *err) {
    *result = text;
    if (strcmp(action, "NONE") == 0)
        return JF_OK;
    if (strcmp(action, "LOWER") != 0 && strcmp(action, "UPPER") != 0)
        return jf_fail(err, JF_BAD_MODEL, "case_change_action is \"%s\", not LOWER, UPPER or NONE",
                       action);
    w->buffer.count = 0;
    if (!jf_append_in_case(&w->buffer, text, *action == 'U'))
        return jf_fail_memory(err);
    *result = (jf_string){w->buffer.items, w->buffer.count};
    return JF_OK;
}

/* Two modifier letters of half-width Katakana decompose into marks. */
static bool has_too_many_marks(jf_string text) {
    size_t run = 0;
    for (const char *at = text.bytes, *end = at + text.length;
         run <= MOST_MARKS_IN_A_ROW && run + (size_t)(end - at) > MOST_MARKS_IN_A_ROW;) {
        const int32_t character = (unsigned char)*at < 128 ? *at++ : jf_next_character(&at, end);
        const utf8proc_category_t category =
            character < 128 ? UTF8PROC_CATEGORY_CN : utf8proc_category(character);
        const bool is_mark = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
                             character == 0xff9e || character == 0xff9f;
        run = is_mark ? run + 1 : 0;
    }
    return run > MOST_MARKS_IN_A_ROW;
}

static jf_status normalize(work *w, jf_error *err) {
    const char *form = jf_node_text(w->call->node, "form", "NFC");
    const bool composes = strcmp(form, "NFC") == 0 || strcmp(form, "NFKC") == 0;
    if (!composes && strcmp(form, "NFD") != 0 && strcmp(form, "NFKD") != 0)
        return jf_fail(err, JF_BAD_MODEL, "form is \"%s\", not NFC, NFD, NFKC or NFKD", form);
    const unsigned options = UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                             (form[2] == 'K' ? UTF8PROC_COMPAT : 0);
    JF_TRY(create_strings(&w->call->inputs[0]->shape, &w->call->outputs[0], err));
    for (size_t i = 0; i < w->count; i++) {
        jf_string text;
        JF_TRY(in_case(w, jf_node_text(w->call->node, "case_change_action", "NONE"), w->texts[i],
                       &text, err));
        if (has_too_many_marks(text))
            return jf_fail(err, JF_UNSUPPORTED,
                           "string %zu has more than %d combining marks in a row, which is not "
                           "supported",
                           i, MOST_MARKS_IN_A_ROW);
        utf8proc_uint8_t *normal = NULL;
        const utf8proc_ssize_t length =
            utf8proc_map((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length,
                         &normal, (utf8proc_option_t)options);
        const jf_status status =
            length == UTF8PROC_ERROR_NOMEM ? jf_fail_memory(err)
            : length < 0
                ? jf_fail(err, JF_BAD_ARGUMENT, "string %zu: %s", i, utf8proc_errmsg(length))
                : jf_tensor_set_string(w->call->outputs[0], i, (char *)normal, (size_t)length, err);
        free(normal);
        JF_TRY(status);
    }
    return JF_OK;
}

static jf_status drop_stop_words(work *w, jf_error *err) {
    const jf_node *node = w->call->node;
    const jf_shape *shape = &w->call->inputs[0]->shape;
    if (shape->rank != 1 && !(shape->rank == 2 && shape->dims[0] == 1))
        return jf_fail(err, JF_BAD_MODEL, "its input has shape %s, not [N] or [1, N]",
                       jf_shape_format(shape).text);
    const jf_attribute *given = jf_node_attribute(node, "stopwords");
    const char *folding = jf_node_integer(node, "is_case_sensitive", 0) ? "NONE" : "LOWER";
    jf_string text;
    uint32_t number;
    for (size_t i = 0; given && i < given->text_count; i++) {
        JF_TRY(in_case(w, folding, given->texts[i], &text, err));
        if (!jf_text_set_add(&w->stop_words, text.bytes, text.length, &number))
            return jf_fail_memory(err);
    }
    for (size_t i = 0; i < w->count; i++) {
        JF_TRY(in_case(w, folding, w->texts[i], &text, err));
        if (jf_text_set_find(&w->stop_words, text.bytes, text.length, &number))
            continue;
        JF_TRY(
            in_case(w, jf_node_text(node, "case_change_action", "NONE"), w->texts[i], &text, err));
        if (!jf_strings_keep(&text, 1, &w->arena) || !jf_array_push(&w->pieces, text))
            return jf_fail_memory(err);
    }
    if (w->pieces.count == 0 && !jf_array_push(&w->pieces, (jf_string){"", 0}))
        return jf_fail_memory(err);
    return jf_pieces_to_tensor(&w->pieces, shape->rank == 2 ? w->pieces.count : 0,
                               &w->call->outputs[0], err);
}

enum { CONCAT, SPLIT_PADDED, DROP_STOP_WORDS, SPLIT_FLAT, SUBSTRINGS, NORMALIZE };

static jf_status evaluate(const jf_call *call, jf_error *err) {
    static jf_status (*const bodies[])(work *, jf_error *) = {[CONCAT] = concat,
                                                              [SPLIT_PADDED] = split_padded,
                                                              [DROP_STOP_WORDS] = drop_stop_words,
                                                              [SPLIT_FLAT] = split_flat,
                                                              [SUBSTRINGS] = substrings,
                                                              [NORMALIZE] = normalize};
    work w = {.call = call};
    JF_TRY(jf_string_input(call, 0, &w.texts, &w.count, err));
    const jf_status status = bodies[call->op->variant](&w, err);
    free(w.pieces.items);
    free(w.buffer.items);
    jf_text_set_free(&w.stop_words);
    jf_arena_free(&w.arena);
    return status;
}

const jf_op jf_string_ops[] = {
    {"StringConcat", 2, 2, .evaluate = evaluate, .variant = CONCAT},
    {"StringSplit", 1, 1, .evaluate = evaluate, .variant = SPLIT_PADDED, .extra_outputs = 1},
    {"StringNormalizer", 1, 1, .evaluate = evaluate, .variant = DROP_STOP_WORDS},
    {"jouleflow.Split", 1, 1, .evaluate = evaluate, .variant = SPLIT_FLAT},
    {"jouleflow.Substrings", 1, 1, .evaluate = evaluate, .variant = SUBSTRINGS},
    {"jouleflow.Normalize", 1, 1, .evaluate = evaluate, .variant = NORMALIZE},
    {0},
};
