#include "record/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/pages.h"
#include "record/chunk.h"
#include "record/format.h"
#include "record/gpu_tables.h"
#include "record/ranks.h"
#include "record/scripts.h"
#include "record/singles.h"
#include "record/sum_tables.h"
#include "record/task_table.h"
#include "record/value_table.h"

/* Room for a thread's open spans. */
enum { SPARE_SPANS = 64 };

typedef struct {
    jf_database database;
    jf_recording *recording;
    int64_t run_number;
} loader;

static const char *column_text(loader *from, sqlite3_stmt *row, int column) {
    return jf_database_text(&from->database, row, column, &from->recording->arena);
}

static void pushed(loader *from, bool ok) {
    if (!ok)
        jf_database_no_memory(&from->database);
}

static bool valid(loader *from, bool ok, const char *what) {
    if (!ok)
        jf_database_damaged(&from->database, what);
    return ok;
}

static bool within(double value, double low, double high) {
    return low <= value && value <= high;
}

static void visit_run_field(void *context, sqlite3_stmt *row) {
    loader *from = context;
    const char *key = (const char *)sqlite3_column_text(row, 0);
    for (size_t i = 0; key && i < JF_COUNT_OF(jf_run_fields); i++) {
        const jf_run_field *field = &jf_run_fields[i];
        void *place = (char *)&from->recording->run + field->offset;
        if (strcmp(field->key, key) != 0)
            continue;
        if (field->type == SQLITE_TEXT)
            *(const char **)place = column_text(from, row, 1);
        else if (field->type == SQLITE_FLOAT)
            valid(from, within(*(double *)place = sqlite3_column_double(row, 1), 0, 1e6), key);
        else
            valid(from, jf_time_is_valid(*(int64_t *)place = sqlite3_column_int64(row, 1)), key);
    }
}

static void visit_series(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_series series = {
        .sensor = {.name = column_text(from, row, 1),
                   .source = column_text(from, row, 2),
                   .detail = column_text(from, row, 3),
                   .estimated = sqlite3_column_int(row, 5),
                   .in_total = sqlite3_column_int(row, 6)},
        .unit = sqlite3_column_double(row, 8),
        .range = sqlite3_column_int64(row, 9),
        .max_watts = sqlite3_column_double(row, 10),
        .update_s = sqlite3_column_double(row, 11),
        .averaging_s = sqlite3_column_double(row, 12),
        .idle = {sqlite3_column_double(row, 13), sqlite3_column_double(row, 14),
                 sqlite3_column_double(row, 15)},
    };
    const bool sound = sqlite3_column_int64(row, 0) == (int64_t)from->recording->series.count &&
                       jf_sensor_kind_parse(column_text(from, row, 4), &series.sensor.kind) &&
                       jf_quantity_parse(column_text(from, row, 7), &series.quantity) &&
                       within(series.unit, 1e-18, 1e9) && series.range >= 0 &&
                       within(series.max_watts, 0, 1e12) && within(series.update_s, 0, 1e6) &&
                       within(series.averaging_s, 0, 1e6) && within(series.idle.watts, 0, 1e12) &&
                       within(series.idle.error_watts, 0, 1e12) &&
                       within(series.idle.noise_j2_per_s, 0, 1e24);
    if (valid(from, sound, "the description of a sensor"))
        pushed(from,
               jf_array_push(&from->recording->series, (jf_recorded_series){.series = series}));
}

static void visit_label(void *context, sqlite3_stmt *row) {
    loader *from = context;
    const jf_recorded_label label = {column_text(from, row, 1), column_text(from, row, 2),
                                     column_text(from, row, 3)};
    if (valid(from, sqlite3_column_int64(row, 0) == (int64_t)from->recording->labels.count,
              "a missing label"))
        pushed(from, jf_array_push(&from->recording->labels, label));
}

static void visit_thread(void *context, sqlite3_stmt *row) {
    loader *from = context;
    const jf_recorded_thread thread = {.id = sqlite3_column_int64(row, 0),
                                       .process_id = sqlite3_column_int64(row, 1),
                                       .thread_id = sqlite3_column_int64(row, 2)};
    pushed(from, jf_array_push(&from->recording->threads, thread));
}

static jf_recorded_thread *thread_of(loader *from, sqlite3_stmt *row) {
    jf_recorded_thread *thread = jf_recording_thread(from->recording, sqlite3_column_int64(row, 0));
    valid(from, thread, "spans of an unknown thread");
    return thread;
}

typedef struct {
    const uint8_t *bytes;
    size_t length, count;
} chunk;

static bool chunk_of(loader *from, sqlite3_stmt *row, chunk *found) {
    found->count = (size_t)sqlite3_column_int64(row, 1);
    found->bytes = sqlite3_column_blob(row, 2);
    found->length = (size_t)sqlite3_column_bytes(row, 2);
    return valid(from, jf_chunk_can_hold(found->length, found->count), "the size of a chunk");
}

static void visit_samples(void *context, sqlite3_stmt *row) {
    loader *from = context;
    const size_t id = (size_t)sqlite3_column_int64(row, 0);
    chunk c;
    if (!valid(from, id < from->recording->series.count, "samples of an unknown sensor") ||
        !chunk_of(from, row, &c))
        return;
    jf_recorded_series *series = &from->recording->series.items[id];
    const size_t first = series->samples.count;
    pushed(from, jf_array_reserve(&series->samples, first + c.count));
    if (!jf_database_ok(&from->database))
        return;
    jf_sample *samples = series->samples.items;
    bool sound = jf_decode_samples(c.bytes, c.length, samples + first, c.count);
    for (size_t i = JF_MAX(first, 1); sound && i < first + c.count; i++)
        sound = samples[i - 1].time_ns <= samples[i].time_ns;
    if (valid(from, sound, "a chunk of samples"))
        series->samples.count += c.count;
}

/* Growing step by step would copy, and leave unused, a good part of the largest thing in memory. */
static void visit_span_total(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_recorded_thread *thread = thread_of(from, row);
    const double room = fmin(sqlite3_column_double(row, 1), sqlite3_column_double(row, 2));
    if (!thread || !(room > 0) || thread->spans.items)
        return;
    const size_t capacity = (size_t)room + SPARE_SPANS;
    thread->spans.items = jf_pages_alloc(capacity * sizeof(jf_recorded_span));
    thread->spans.capacity = thread->spans.items ? capacity : 0;
    pushed(from, thread->spans.items);
}

static void visit_spans(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_recorded_thread *thread = thread_of(from, row);
    chunk c;
    if (!thread || !chunk_of(from, row, &c))
        return;
    pushed(from, jf_array_reserve(&thread->spans, thread->spans.count + c.count));
    if (jf_database_ok(&from->database) &&
        valid(from,
              jf_decode_spans(c.bytes, c.length, from->recording->labels.count,
                              thread->spans.items + thread->spans.count, c.count),
              "a chunk of spans"))
        thread->spans.count += c.count;
}

static bool label_of(loader *from, sqlite3_stmt *row, uint32_t *label) {
    *label = (uint32_t)sqlite3_column_int64(row, 1);
    return valid(from, *label < from->recording->labels.count, "an unknown label");
}

static void visit_open_span(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_recorded_thread *thread = thread_of(from, row);
    jf_recorded_span span = {.start_ns = sqlite3_column_int64(row, 2), .end_ns = JF_STILL_OPEN};
    if (thread && label_of(from, row, &span.label))
        pushed(from, jf_array_push(&thread->spans, span));
}

static void visit_count(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_recorded_count count = {.time_ns = sqlite3_column_int64(row, 0),
                               .amount = sqlite3_column_double(row, 2)};
    if (label_of(from, row, &count.label))
        pushed(from, jf_array_push(&from->recording->counts, count));
}

static void visit_arguments(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_recorded_arguments arguments = {.shapes = column_text(from, row, 0),
                                       .calls = sqlite3_column_double(row, 2),
                                       .bytes = sqlite3_column_double(row, 3)};
    if (label_of(from, row, &arguments.label) &&
        valid(from, within(arguments.calls, 1, 1e30) && within(arguments.bytes, 0, 1e60),
              "the size of arguments"))
        pushed(from, jf_array_push(&from->recording->arguments, arguments));
}

static void visit_run_number(void *context, sqlite3_stmt *row) {
    ((loader *)context)->run_number = sqlite3_column_int64(row, 0);
}

static void visit_warning(void *context, sqlite3_stmt *row) {
    loader *from = context;
    pushed(from, jf_array_push(&from->recording->warnings, column_text(from, row, 0)));
}

static void load_run_info(loader *from, const jf_window *window) {
    jf_run_info *run = &from->recording->run;
    for (size_t i = 0; i < JF_COUNT_OF(jf_run_fields); i++)
        if (jf_run_fields[i].type == SQLITE_TEXT)
            *(const char **)((char *)run + jf_run_fields[i].offset) = "";
    if (from->run_number == JF_LAST_RUN)
        jf_database_query(&from->database, "SELECT max(run) FROM run", NULL, 0, visit_run_number,
                          from);
    jf_database_query(&from->database, "SELECT key, value FROM run WHERE run = ?",
                      JF_SQL_VALUES(JF_SQL_INT(from->run_number)), visit_run_field, from);
    valid(from, run->start_ns <= run->end_ns && run->idle_start_ns <= run->idle_end_ns,
          "the job ends before it starts");
    if (window) {
        run->started_unix_s += (window->start_ns - run->start_ns) / JF_NS_PER_S;
        if (run->started_unix_ns)
            run->started_unix_ns += JF_MIN(window->start_ns, run->end_ns) - run->start_ns;
        run->start_ns = JF_MIN(window->start_ns, run->end_ns);
        run->finished = run->end_ns >= window->end_ns;
        run->end_ns = JF_MIN(window->end_ns, run->end_ns);
    }
}

static void load_tables(loader *from, int version) {
    jf_database *database = &from->database;
    const jf_run_info *run = &from->recording->run;
    const jf_sql_value number = JF_SQL_INT(from->run_number);
    const jf_sql_value start = JF_SQL_INT(run->start_ns), end = JF_SQL_INT(run->end_ns);
    jf_database_query(
        database,
        "SELECT id, sensor, source, detail, kind, estimated, in_total, quantity, unit,"
        " range, max_watts, update_s, averaging_s, idle_watts, idle_error_watts, noise_j2_per_s "
        "FROM series WHERE run = ? ORDER BY id",
        JF_SQL_VALUES(number), visit_series, from);
    jf_database_query(database, "SELECT id, name, type, site FROM labels WHERE run = ? ORDER BY id",
                      JF_SQL_VALUES(number), visit_label, from);
    jf_database_query(database,
                      "SELECT id, process_id, thread_id FROM threads WHERE run = ? ORDER BY id",
                      JF_SQL_VALUES(number), visit_thread, from);
    jf_database_query(database,
                      "SELECT series, count, data FROM sample_chunks WHERE run = ?6 AND"
                      " (last_ns >= ?1 - ?3 AND first_ns <= ?2 + ?3 OR last_ns >= ?4 AND"
                      " first_ns <= ?5) ORDER BY rowid",
                      JF_SQL_VALUES(start, end, JF_SQL_INT(JF_WINDOW_MARGIN_NS),
                                    JF_SQL_INT(run->idle_start_ns), JF_SQL_INT(run->idle_end_ns),
                                    number),
                      visit_samples, from);
    jf_database_query(database,
                      "SELECT thread, total(count), total(length(data)) FROM span_chunks"
                      " WHERE run = ? AND last_ns >= ? AND first_ns <= ? GROUP BY thread",
                      JF_SQL_VALUES(number, start, end), visit_span_total, from);
    jf_database_query(database,
                      "SELECT thread, count, data FROM span_chunks"
                      " WHERE run = ? AND last_ns >= ? AND first_ns <= ? ORDER BY rowid",
                      JF_SQL_VALUES(number, start, end), visit_spans, from);
    jf_database_query(database,
                      "SELECT thread, label, start_ns FROM open_spans WHERE run = ? ORDER BY rowid",
                      JF_SQL_VALUES(number), visit_open_span, from);
    jf_database_query(database,
                      "SELECT time_ns, label, amount FROM counts"
                      " WHERE run = ? AND time_ns >= ? AND time_ns <= ? + ?",
                      JF_SQL_VALUES(number, start, end, JF_SQL_INT(JF_WINDOW_MARGIN_NS)),
                      visit_count, from);
    jf_database_query(database, "SELECT text FROM warnings WHERE run = ? ORDER BY rowid",
                      JF_SQL_VALUES(number), visit_warning, from);
    if (version >= 2)
        jf_database_query(database,
                          "SELECT shapes, label, calls, bytes FROM arguments WHERE run = ?",
                          JF_SQL_VALUES(number), visit_arguments, from);
}

static void cut_spans_to_job(jf_recorded_thread *thread, const jf_run_info *run) {
    size_t kept = 0;
    for (size_t i = 0; i < thread->spans.count; i++) {
        jf_recorded_span span = thread->spans.items[i];
        span.start_ns = JF_MAX(span.start_ns, run->start_ns);
        span.end_ns = JF_MIN(span.end_ns, run->end_ns);
        if (span.start_ns <= span.end_ns)
            thread->spans.items[kept++] = span;
    }
    thread->spans.count = kept;
}

jf_status jf_recording_load(const char *path, int64_t run_number, const jf_window *window,
                            jf_recording *recording, jf_error *err) {
    *recording = (jf_recording){0};
    loader from = {.recording = recording, .run_number = run_number};
    const int version = jf_format_open(&from.database, path);
    load_run_info(&from, window);
    load_tables(&from, version);
    jf_task_table_read(&from.database, from.run_number, recording);
    jf_value_table_read(&from.database, from.run_number, recording);
    jf_script_table_read(&from.database, from.run_number, recording);
    jf_rank_tables_read(&from.database, from.run_number, recording);
    jf_gpu_tables_read(&from.database, from.run_number, recording);
    jf_sum_tables_read(&from.database, from.run_number, recording);
    JF_TRY(jf_database_close(&from.database, err));
    for (size_t i = 0; i < recording->threads.count; i++)
        if (!jf_thread_sort_spans(&recording->threads.items[i]))
            return jf_fail_memory(err);
    if (!jf_cut_singles_around_sums(recording))
        return jf_fail_memory(err);
    for (size_t i = 0; i < recording->threads.count; i++)
        cut_spans_to_job(&recording->threads.items[i], &recording->run);
    return JF_OK;
}
