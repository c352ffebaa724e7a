/* How often each word occurs, in strings or in files of any size. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ops/text/files.h"
#include "ops/text/pattern.h"
#include "ops/text/unicode.h"
#include "ops/text/word_counts.h"

/* The threads' own tables together hold at most about this many words, and then add them to the
 * shared one. So memory beyond the result does not grow with the threads or with the file. */
enum { MOST_UNSHARED_WORDS = 1 << 20, LEAST_SHARE_WORDS = 1 << 14 };

typedef struct {
    jf_word_counts counts;
    jf_pieces lines, words;
    jf_text_buffer chunk;
    char apart[64]; /* Keeps threads off each other's cache lines. */
} counter;

typedef struct {
    const jf_call *call;
    jf_string delimiter;
    bool splits, ignores_case;
    const jf_string *texts;
    const jf_text_file *file;
    counter *counters; /* For each thread. */
    _Atomic bool failed;
    pthread_mutex_t lock; /* Guards the rest. */
    jf_word_counts total;
    jf_text_buffer lowered;
    jf_error failure;
} histogram;

static bool is_by_spaces(const histogram *h) {
    return h->splits && !h->call->state && h->delimiter.length == 0;
}

static jf_status count_texts(const histogram *h, counter *c, const jf_string *texts, size_t count,
                             jf_error *err) {
    bool ok = true;
    c->words.count = 0;
    if (h->call->state)
        JF_TRY(jf_pattern_find_all(h->call->state, texts, count, &c->words, err));
    else if (!h->splits)
        ok = jf_count_words(&c->counts, texts, count);
    for (size_t i = 0; ok && i < count && h->splits && !h->call->state; i++)
        ok = is_by_spaces(h) ? jf_count_spaced_words(&c->counts, texts[i])
                             : jf_split(texts[i], h->delimiter, SIZE_MAX, &c->words);
    return ok && jf_count_words(&c->counts, c->words.items, c->words.count) ? JF_OK
                                                                            : jf_fail_memory(err);
}

static jf_status count_chunk(const histogram *h, counter *c, size_t index, jf_error *err) {
    jf_string chunk;
    JF_TRY(jf_text_file_chunk(h->file, index, is_by_spaces(h), &c->chunk, &chunk, err));
    if (is_by_spaces(h))
        return count_texts(h, c, &chunk, 1, err);
    c->lines.count = 0;
    return jf_split_lines(chunk, &c->lines) ? count_texts(h, c, c->lines.items, c->lines.count, err)
                                            : jf_fail_memory(err);
}

/* Case is dropped only here, once for each distinct word. */
static jf_status add_to_total(histogram *h, jf_word_counts *counts, jf_error *err) {
    bool ok = true;
    if (h->total.count == 0 && !h->ignores_case) {
        const jf_word_counts empty = h->total;
        h->total = *counts;
        *counts = empty;
    }
    for (size_t i = 0; ok && i < counts->capacity; i++) {
        const jf_word_entry *entry = jf_word_entry_mixed(counts, i);
        if (!entry->count)
            continue;
        jf_string word = jf_word_of(entry);
        if (h->ignores_case) {
            h->lowered.count = 0;
            ok = jf_append_in_case(&h->lowered, word, false);
            word = (jf_string){h->lowered.items, h->lowered.count};
        }
        ok = ok && jf_count_word(&h->total, word, entry->count);
    }
    jf_word_counts_free(counts);
    return ok ? JF_OK : jf_fail_memory(err);
}

static void count_range(void *context, size_t begin, size_t end, int thread) {
    histogram *h = context;
    counter *c = &h->counters[thread];
    const size_t most_words =
        JF_MAX(MOST_UNSHARED_WORDS / (size_t)h->call->context->threads, LEAST_SHARE_WORDS);
    for (size_t i = begin; i < end && !h->failed; i = h->file ? i + 1 : end) {
        jf_error failure;
        jf_status status = h->file ? count_chunk(h, c, i, &failure)
                                   : count_texts(h, c, h->texts + begin, end - begin, &failure);
        if (status == JF_OK && c->counts.count < most_words)
            continue;
        pthread_mutex_lock(&h->lock);
        if (status == JF_OK)
            status = add_to_total(h, &c->counts, &failure);
        if (status != JF_OK && !atomic_exchange(&h->failed, true))
            h->failure = failure;
        pthread_mutex_unlock(&h->lock);
    }
}

static jf_status count_all(histogram *h, size_t count, size_t grain, jf_error *err) {
    jf_parallel_for(h->call->context->pool, count, grain, count_range, h);
    return h->failed ? jf_fail(err, h->failure.status, "%s", h->failure.message) : JF_OK;
}

static jf_status count_file(histogram *h, jf_string path, jf_error *err) {
    jf_text_file file;
    jf_status status = jf_text_file_open(path, &file, err);
    h->file = &file;
    if (status == JF_OK)
        status = count_all(h, jf_text_file_chunks(&file), 1, err);
    h->file = NULL;
    jf_text_file_close(&file);
    return status;
}

static jf_status make_histogram(histogram *h, jf_error *err) {
    const jf_call *call = h->call;
    size_t count;
    JF_TRY(jf_string_input(call, 0, &h->texts, &count, err));
    for (size_t i = 0; call->op->reads_files && i < count; i++)
        JF_TRY(count_file(h, h->texts[i], err));
    if (!call->op->reads_files)
        JF_TRY(count_all(h, count, JF_MAX(count / (8 * (size_t)call->context->threads), 64), err));
    for (int thread = 0; thread < call->context->threads; thread++)
        JF_TRY(add_to_total(h, &h->counters[thread].counts, err));
    return jf_word_counts_to_tensors(&h->total, call->outputs, err);
}

static jf_status histogram_evaluate(const jf_call *call, jf_error *err) {
    histogram h = {.call = call,
                   .delimiter = jf_string_attribute(call->node, "delimiter"),
                   .splits = jf_node_integer(call->node, "split", 1),
                   .ignores_case = jf_node_integer(call->node, "ignore_case", 0),
                   .counters = calloc((size_t)call->context->threads, sizeof *h.counters),
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!h.counters)
        return jf_fail_memory(err);
    const jf_status status = make_histogram(&h, err);
    for (counter *c = h.counters; c < h.counters + call->context->threads; c++) {
        jf_word_counts_free(&c->counts);
        free(c->lines.items);
        free(c->words.items);
        free(c->chunk.items);
    }
    free(h.counters);
    free(h.lowered.items);
    jf_word_counts_free(&h.total);
    return status;
}

static jf_status histogram_open(const jf_node *node, int64_t opset, void **state, jf_error *err) {
    return jf_node_attribute(node, "pattern") ? jf_pattern_open(node, opset, state, err) : JF_OK;
}

const jf_op jf_histogram_ops[] = {
    {"jouleflow.Histogram", 1, 1, .evaluate = histogram_evaluate, .open = histogram_open,
     .close = jf_pattern_close, .extra_outputs = 1, .uses_threads = true},
    {"jouleflow.FileHistogram", 1, 1, .evaluate = histogram_evaluate, .open = histogram_open,
     .close = jf_pattern_close, .extra_outputs = 1, .reads_files = true, .uses_threads = true},
    {0},
};
