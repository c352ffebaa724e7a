/* Ranks count the words of their stretches, and rank 0 adds the counts up. It then runs the whole
 * graph once, with the sum in place of the histogram, so whatever follows that node is exact. */
#include <stdlib.h>

#include "map/npy_strings.h"
#include "map/text_graph.h"
#include "map/work.h"
#include "ops/text/files.h"
#include "ops/text/word_counts.h"
#include "runtime/feeds.h"

static const double BYTES_PER_MB = 1e6;

typedef struct {
    const char *path;
    size_t text_bytes;
    jf_range units;
} text_file;

typedef struct {
    jf_work work;
    jf_text_graph text;
    jf_graph *counter;
    jf_session *counting;

    jf_arena arena;
    jf_session *whole;
    jf_feed *feeds;
    jf_tensor **inputs, **outputs;
    JF_ARRAY(text_file) files;
    jf_word_counts total;
} words_work;

static jf_status load(jf_work *work, jf_error *err) {
    words_work *w = (words_work *)work;
    JF_TRY(jf_text_graph_find(work->model->graph, &w->text, err));
    JF_TRY(jf_text_graph_build_counter(&w->text, &w->counter, err));
    const jf_session_options options = {
        .size = sizeof options, .threads = work->model->threads, .no_monitor = 1};
    return jf_session_create(w->counter, &options, &w->counting, err);
}

static jf_status count_lines(const words_work *w, const jf_pieces *lines, jf_parcel *result,
                             jf_error *err) {
    jf_string none;
    const jf_tensor list = {.type = JF_STRING,
                            .shape = {1, {(int64_t)lines->count}},
                            .data = lines->count ? lines->items : &none};
    jf_tensor *counted[2];
    JF_TRY(jf_session_run(w->counting, &(jf_feed){"lines", &list}, 1, counted, err));
    const size_t count = jf_tensor_element_count(counted[0]);
    jf_parcel_number(result, count);
    for (size_t i = 0; i < count; i++) {
        jf_parcel_string(result, ((jf_string *)counted[0]->data)[i]);
        jf_parcel_number(result, ((uint64_t *)counted[1]->data)[i]);
    }
    jf_tensor_free(counted[0]);
    jf_tensor_free(counted[1]);
    return JF_OK;
}

static jf_status compute(jf_work *work, jf_range range, jf_cursor *request, jf_parcel *result,
                         jf_error *err) {
    jf_pieces lines = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < range.count; i++)
        ok = jf_split_lines(jf_take_string(request), &lines);
    jf_status status = ok ? jf_cursor_check(request, err) : jf_fail_memory(err);
    if (status == JF_OK)
        status = count_lines((words_work *)work, &lines, result, err);
    free(lines.items);
    return status;
}

static jf_status give_total(void *context, const jf_tensor *const *inputs, size_t input_count,
                            jf_tensor **outputs, size_t output_count, jf_error *err) {
    (void)inputs, (void)input_count;
    jf_tensor *both[2] = {0};
    const jf_status status = jf_word_counts_to_tensors(context, both, err);
    for (size_t i = 0; i < JF_COUNT_OF(both); i++) {
        if (i < output_count)
            outputs[i] = both[i];
        else
            jf_tensor_free(both[i]);
    }
    return status;
}

static jf_status skip_reading(void *context, const jf_tensor *const *inputs, size_t input_count,
                              jf_tensor **outputs, size_t output_count, jf_error *err) {
    (void)context, (void)input_count, (void)output_count;
    return jf_tensor_create(JF_STRING, inputs[0]->shape.rank, inputs[0]->shape.dims, outputs, err);
}

static jf_status open_whole(words_work *w, jf_error *err) {
    const jf_custom_operator stand_ins[] = {{w->text.histogram->op_type, give_total, &w->total},
                                            {w->text.reader->op_type, skip_reading, NULL}};
    jf_session_options options = jf_map_session_options(w->work.model);
    options.operators = stand_ins;
    options.operator_count = w->text.reader == w->text.histogram ? 1 : 2;
    return jf_session_create(w->work.model->graph, &options, &w->whole, err);
}

static jf_status open_text(const char *path, jf_text_file *file, jf_error *err) {
    return jf_text_file_open((jf_string){path, strlen(path)}, file, err);
}

static jf_status add_text_file(words_work *w, const char *path, jf_error *err) {
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".npy") == 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s is an array, but this input takes the text file itself", path);
    jf_text_file file;
    const jf_status status = open_text(path, &file, err);
    jf_text_file_close(&file);
    JF_TRY(status);
    const text_file added = {
        path, file.end - file.start, {w->work.unit_count, jf_text_file_chunks(&file)}};
    w->work.unit_count += added.units.count;
    return jf_array_push(&w->files, added) ? JF_OK : jf_fail_memory(err);
}

static jf_status make_paths(const words_work *w, int rank, jf_tensor **paths, jf_error *err) {
    JF_TRY(jf_tensor_create(JF_STRING, rank, &(int64_t){(int64_t)w->files.count}, paths, err));
    for (size_t i = 0; i < w->files.count; i++)
        JF_TRY(jf_tensor_set_string(*paths, i, w->files.items[i].path,
                                    strlen(w->files.items[i].path), err));
    return JF_OK;
}

/* The other inputs can only matter after the histogram, so they are read whole. */
static jf_status open_inputs(jf_work *work, jf_error *err) {
    words_work *w = (words_work *)work;
    const jf_graph *graph = work->model->graph;
    const size_t path_port = w->text.path_port;
    const bool takes_list = graph->inputs.items[path_port].shape.rank != 0;
    if (!JF_ARENA_FILL(&w->arena, w->feeds, graph->inputs.count) ||
        !JF_ARENA_FILL(&w->arena, w->inputs, graph->inputs.count) ||
        !JF_ARENA_FILL(&w->arena, w->outputs, graph->outputs.count))
        return jf_fail_memory(err);
    JF_TRY(jf_input_files_find(work->model, takes_list ? path_port : SIZE_MAX, &work->files, err));
    for (size_t i = 0; i < work->files.count; i++) {
        const jf_input_file *file = &work->files.items[i];
        JF_TRY(file->port == path_port
                   ? add_text_file(w, file->path, err)
                   : jf_tensor_load_npy(file->path, &w->inputs[file->port], err));
    }
    JF_TRY(make_paths(w, takes_list, &w->inputs[path_port], err));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        JF_TRY(jf_port_check(&graph->inputs.items[i], "input", w->inputs[i], err));
        w->feeds[i] = (jf_feed){graph->inputs.items[i].name, w->inputs[i]};
    }
    return open_whole(w, err);
}

/* The file's own units that are in the range. */
static jf_range overlap(const text_file *file, jf_range range) {
    const size_t first = JF_MAX(range.first, file->units.first);
    const size_t end = JF_MIN(range.first + range.count, file->units.first + file->units.count);
    return first < end ? (jf_range){first - file->units.first, end - first} : (jf_range){0};
}

static double items_in(const jf_work *work, jf_range range) {
    const words_work *w = (const words_work *)work;
    size_t bytes = 0;
    for (size_t i = 0; i < w->files.count; i++) {
        const jf_range own = overlap(&w->files.items[i], range);
        bytes += JF_MIN(own.count * JF_TEXT_CHUNK_BYTES,
                        w->files.items[i].text_bytes - own.first * JF_TEXT_CHUNK_BYTES);
    }
    return (double)bytes / BYTES_PER_MB;
}

static jf_status read_from(const words_work *w, const text_file *source, jf_range own,
                           jf_parcel *request, jf_error *err) {
    jf_text_file file;
    jf_text_buffer buffer = {0};
    jf_status status = open_text(source->path, &file, err);
    if (status == JF_OK && file.end - file.start != source->text_bytes)
        status = jf_fail(err, JF_BAD_FILE, "%s changed while it was read", source->path);
    for (size_t i = 0; status == JF_OK && i < own.count; i++) {
        jf_string stretch;
        status =
            jf_text_file_chunk(&file, own.first + i, w->text.is_by_spaces, &buffer, &stretch, err);
        if (status == JF_OK)
            jf_parcel_string(request, stretch);
    }
    free(buffer.items);
    jf_text_file_close(&file);
    return status;
}

static jf_status read_text(jf_work *work, jf_range range, jf_parcel *request, jf_error *err) {
    const words_work *w = (words_work *)work;
    for (size_t i = 0; i < w->files.count; i++) {
        const jf_range own = overlap(&w->files.items[i], range);
        if (own.count)
            JF_TRY(read_from(w, &w->files.items[i], own, request, err));
    }
    return JF_OK;
}

static jf_status add_counts(words_work *w, jf_cursor *counts, jf_error *err) {
    for (uint64_t left = jf_take_number(counts); left > 0; left--) {
        const jf_string word = jf_take_string(counts);
        const uint64_t times = jf_take_number(counts);
        JF_TRY(jf_cursor_check(counts, err));
        if (!jf_count_word(&w->total, word, times))
            return jf_fail_memory(err);
    }
    return jf_cursor_check(counts, err);
}

static jf_status keep(jf_work *work, jf_store *store, jf_range range, jf_cursor *result,
                      jf_error *err) {
    (void)store, (void)range;
    return add_counts((words_work *)work, result, err);
}

static void save(const jf_work *work, jf_parcel *state) {
    const jf_word_counts *total = &((const words_work *)work)->total;
    jf_parcel_number(state, total->count);
    for (size_t i = 0; i < total->capacity; i++) {
        const jf_word_entry *entry = jf_word_entry_mixed(total, i);
        if (entry->count) {
            jf_parcel_string(state, jf_word_of(entry));
            jf_parcel_number(state, entry->count);
        }
    }
}

static jf_status restore(jf_work *work, const jf_store *store, jf_cursor *state, jf_error *err) {
    (void)store;
    return add_counts((words_work *)work, state, err);
}

static jf_status finish(jf_work *work, jf_store *store, jf_error *err) {
    words_work *w = (words_work *)work;
    JF_TRY(jf_session_run(w->whole, w->feeds, work->model->graph->inputs.count, w->outputs, err));
    for (size_t i = 0; i < store->part_count; i++)
        JF_TRY((w->outputs[i]->type == JF_STRING ? jf_npy_save_strings : jf_tensor_save_npy)(
            w->outputs[i], store->parts[i].path, err));
    return JF_OK;
}

static void release(jf_work *work) {
    words_work *w = (words_work *)work;
    const jf_graph *graph = work->model->graph;
    for (size_t i = 0; w->inputs && i < graph->inputs.count; i++)
        jf_tensor_free(w->inputs[i]);
    for (size_t i = 0; w->outputs && i < graph->outputs.count; i++)
        jf_tensor_free(w->outputs[i]);
    jf_session_free(w->whole);
    jf_session_free(w->counting);
    jf_graph_free(w->counter);
    jf_word_counts_free(&w->total);
    free(w->files.items);
    jf_arena_free(&w->arena);
}

const jf_work_kind jf_words_work = {
    "MB",        "MB",     sizeof(words_work), load, compute, release,
    open_inputs, items_in, read_text,          keep, save,    restore,
    finish};
