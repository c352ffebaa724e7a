#include "record/gpu_tables.h"

#include <math.h>

#include "base/pages.h"
#include "record/chunk.h"

static const char SCHEMA[] =
    "CREATE TABLE gpu_chunks (run INTEGER, process_id INTEGER, thread_id INTEGER, device TEXT,"
    " first_ns INTEGER, last_ns INTEGER, count INTEGER, data BLOB);"
    "CREATE INDEX gpu_chunks_by_thread ON gpu_chunks (run, process_id, thread_id);"
    "CREATE TABLE gpu_gaps (run INTEGER, process_id INTEGER, start_ns INTEGER, end_ns INTEGER,"
    " dropped_records INTEGER)";

static void write_queue(jf_database *database, int64_t run_number, const jf_gpu_queue *queue,
                        uint8_t *scratch) {
    for (size_t first = 0; first < queue->work.count; first += JF_CHUNK_ITEMS) {
        const jf_gpu_work *work = queue->work.items + first;
        const size_t count = JF_MIN(queue->work.count - first, JF_CHUNK_ITEMS);
        int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            first_ns = JF_MIN(first_ns, JF_MIN(work[i].launch_ns, work[i].start_ns));
            last_ns = JF_MAX(last_ns, work[i].end_ns);
        }
        const size_t length = jf_encode_gpu_work(work, count, scratch);
        jf_database_execute(database, "INSERT INTO gpu_chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(queue->process_id),
                                          JF_SQL_INT(queue->thread_id), JF_SQL_TEXT(queue->device),
                                          JF_SQL_INT(first_ns), JF_SQL_INT(last_ns),
                                          JF_SQL_INT(count), JF_SQL_BLOB(scratch, length)));
    }
}

void jf_gpu_tables_write(jf_database *database, int64_t run_number, const jf_gpu_trace *part,
                         uint8_t *scratch) {
    if (jf_database_has_table(database, "gpu_chunks"))
        jf_database_execute(database, "DELETE FROM gpu_gaps WHERE run = ? AND end_ns = ?",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(JF_STILL_OPEN)));
    else if (part->queues.count > 0 || part->gaps.count > 0)
        jf_database_script(database, SCHEMA);
    for (size_t i = 0; i < part->queues.count; i++)
        write_queue(database, run_number, &part->queues.items[i], scratch);
    for (size_t i = 0; i < part->gaps.count; i++) {
        const jf_gpu_gap *gap = &part->gaps.items[i];
        jf_database_execute(database, "INSERT INTO gpu_gaps VALUES (?, ?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(gap->process_id),
                                          JF_SQL_INT(gap->start_ns), JF_SQL_INT(gap->end_ns),
                                          JF_SQL_INT(gap->dropped_records)));
    }
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
    jf_gpu_queue *queue;
} loader;

/* Room for all of its work is made at once, but for no more than its bytes can hold. */
static void visit_queue(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_gpu_queue queue = {jf_database_text(from->database, row, 2, &from->recording->arena),
                          sqlite3_column_int64(row, 0), .thread_id = sqlite3_column_int64(row, 1)};
    queue.work.capacity =
        (size_t)fmax(fmin(sqlite3_column_double(row, 3), sqlite3_column_double(row, 4)), 0);
    queue.work.items = jf_pages_alloc(queue.work.capacity * sizeof(jf_gpu_work));
    if (!queue.work.items || !jf_array_push(&from->recording->gpu.queues, queue)) {
        free(queue.work.items);
        jf_database_no_memory(from->database);
    }
}

static void visit_chunk(void *context, sqlite3_stmt *row) {
    loader *from = context;
    jf_gpu_queue *queue = from->queue;
    const size_t count = (size_t)sqlite3_column_int64(row, 0);
    const uint8_t *bytes = sqlite3_column_blob(row, 1);
    if (count <= queue->work.capacity - queue->work.count &&
        jf_decode_gpu_work(bytes, (size_t)sqlite3_column_bytes(row, 1),
                           queue->work.items + queue->work.count, count))
        queue->work.count += count;
    else
        jf_database_damaged(from->database, "a chunk of GPU work");
}

static void visit_gap(void *context, sqlite3_stmt *row) {
    loader *from = context;
    const jf_gpu_gap gap = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
    if (!jf_time_is_valid(gap.start_ns) || gap.dropped_records < 0)
        jf_database_damaged(from->database, "a gap in the GPU's trace");
    else if (!jf_array_push(&from->recording->gpu.gaps, gap))
        jf_database_no_memory(from->database);
}

#define IN_JOB " FROM gpu_chunks WHERE run = ? AND last_ns >= ? AND first_ns <= ?"

void jf_gpu_tables_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    if (!jf_database_has_table(database, "gpu_chunks"))
        return;
    loader from = {database, recording, NULL};
    const jf_sql_value number = JF_SQL_INT(run_number), start = JF_SQL_INT(recording->run.start_ns),
                       end = JF_SQL_INT(recording->run.end_ns);
    jf_database_query(
        database,
        "SELECT process_id, thread_id, device, total(count), total(length(data))" IN_JOB
        " GROUP BY process_id, thread_id, device",
        JF_SQL_VALUES(number, start, end), visit_queue, &from);
    for (size_t i = 0; i < recording->gpu.queues.count; i++) {
        from.queue = &recording->gpu.queues.items[i];
        jf_database_query(database,
                          "SELECT count, data" IN_JOB
                          " AND process_id = ? AND thread_id = ? AND device = ? ORDER BY rowid",
                          JF_SQL_VALUES(number, start, end, JF_SQL_INT(from.queue->process_id),
                                        JF_SQL_INT(from.queue->thread_id),
                                        JF_SQL_TEXT(from.queue->device)),
                          visit_chunk, &from);
    }
    jf_database_query(database,
                      "SELECT process_id, start_ns, end_ns, dropped_records FROM gpu_gaps"
                      " WHERE run = ? AND end_ns >= ? AND start_ns <= ?",
                      JF_SQL_VALUES(number, start, end), visit_gap, &from);
}
