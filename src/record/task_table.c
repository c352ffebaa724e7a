#include "record/task_table.h"

#include <stdlib.h>

#include "record/chunk.h"

/* Both blobs of a chunk then fit in the scratch. */
enum { TASK_CHUNK_ITEMS = JF_CHUNK_ITEMS / 2 };

typedef struct {
    jf_database *database;
    int64_t run_number;
    uint8_t *scratch;
    bool has_table;
    JF_ARRAY(jf_recorded_span) spans;
} task_writer;

static void write_chunk(task_writer *to, int64_t thread_id, bool are_open) {
    const jf_recorded_span *spans = to->spans.items;
    const size_t count = to->spans.count;
    if (count == 0)
        return;
    if (!to->has_table)
        jf_database_script(
            to->database, "CREATE TABLE task_chunks (run INTEGER, thread INTEGER, first_ns INTEGER,"
                          " last_ns INTEGER, count INTEGER, data BLOB, tasks BLOB);"
                          "CREATE INDEX task_chunks_by_end ON task_chunks (run, last_ns)");
    to->has_table = true;
    int64_t first_ns = INT64_MAX, last_ns = are_open ? JF_STILL_OPEN : INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first_ns = JF_MIN(first_ns, spans[i].start_ns);
        last_ns = JF_MAX(last_ns, spans[i].end_ns);
    }
    const size_t length = jf_encode_spans(spans, count, to->scratch);
    const size_t tasks_length = jf_encode_tasks(spans, count, to->scratch + length);
    jf_database_execute(to->database, "INSERT INTO task_chunks VALUES (?, ?, ?, ?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_INT(to->run_number), JF_SQL_INT(thread_id),
                                      JF_SQL_INT(first_ns), JF_SQL_INT(last_ns), JF_SQL_INT(count),
                                      JF_SQL_BLOB(to->scratch, length),
                                      JF_SQL_BLOB(to->scratch + length, tasks_length)));
    to->spans.count = 0;
}

static void write_spans(task_writer *to, const jf_recorded_thread *thread, bool are_open) {
    for (size_t i = 0; i < thread->spans.count; i++) {
        jf_recorded_span span = thread->spans.items[i];
        if (!jf_span_has_task(&span) || (span.end_ns == JF_STILL_OPEN) != are_open)
            continue;
        span.end_ns = are_open ? span.start_ns : span.end_ns;
        if (!jf_array_push(&to->spans, span))
            jf_database_no_memory(to->database);
        if (to->spans.count == TASK_CHUNK_ITEMS)
            write_chunk(to, thread->id, are_open);
    }
    write_chunk(to, thread->id, are_open);
}

void jf_task_table_write(jf_database *database, int64_t run_number,
                         const jf_recorded_threads *threads, uint8_t *scratch) {
    task_writer to = {database, run_number,
                      .has_table = jf_database_has_table(database, "task_chunks")};
    to.scratch = scratch;
    if (to.has_table)
        jf_database_execute(database, "DELETE FROM task_chunks WHERE run = ? AND last_ns = ?",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(JF_STILL_OPEN)));
    for (size_t i = 0; i < threads->count; i++) {
        write_spans(&to, &threads->items[i], false);
        write_spans(&to, &threads->items[i], true);
    }
    free(to.spans.items);
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
} task_loader;

static void visit_chunk(void *context, sqlite3_stmt *row) {
    const task_loader *from = context;
    jf_recorded_thread *thread = jf_recording_thread(from->recording, sqlite3_column_int64(row, 0));
    const size_t count = (size_t)sqlite3_column_int64(row, 1);
    const uint8_t *bytes = sqlite3_column_blob(row, 2), *tasks = sqlite3_column_blob(row, 3);
    const size_t length = (size_t)sqlite3_column_bytes(row, 2);
    const bool fits = thread && jf_chunk_can_hold(length, count);
    if (fits && !jf_array_reserve(&thread->spans, thread->spans.count + count)) {
        jf_database_no_memory(from->database);
        return;
    }
    jf_recorded_span *spans = fits ? thread->spans.items + thread->spans.count : NULL;
    if (!spans || !jf_decode_spans(bytes, length, from->recording->labels.count, spans, count) ||
        !jf_decode_tasks(tasks, (size_t)sqlite3_column_bytes(row, 3), spans, count)) {
        jf_database_damaged(from->database, "a chunk of tasks");
        return;
    }
    for (size_t i = 0; sqlite3_column_int64(row, 4) == JF_STILL_OPEN && i < count; i++)
        spans[i].end_ns = JF_STILL_OPEN;
    thread->spans.count += count;
}

void jf_task_table_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    if (jf_database_has_table(database, "task_chunks"))
        jf_database_query(database,
                          "SELECT thread, count, data, tasks, last_ns FROM task_chunks"
                          " WHERE run = ? AND last_ns >= ? AND first_ns <= ?",
                          JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(recording->run.start_ns),
                                        JF_SQL_INT(recording->run.end_ns)),
                          visit_chunk, &(task_loader){database, recording});
}
