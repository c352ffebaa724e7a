#include "record/writer.h"

#include <stdlib.h>
#include <unistd.h>

#include "record/chunk.h"
#include "record/claim.h"
#include "record/format.h"
#include "record/gpu_tables.h"
#include "record/ranks.h"
#include "record/scripts.h"
#include "record/sum_tables.h"
#include "record/task_table.h"
#include "record/value_table.h"

// clang-format off
static const char SCHEMA[] =
    "PRAGMA auto_vacuum = INCREMENTAL;"
    "BEGIN;"
    "PRAGMA application_id = " JF_SQL_NUMBER(JF_APPLICATION_ID) ";"
    "PRAGMA user_version = " JF_SQL_NUMBER(JF_FORMAT_WITHOUT_SUMS) ";"
    "CREATE TABLE run (run INTEGER, key TEXT, value, PRIMARY KEY (run, key)) WITHOUT ROWID;"
    "CREATE TABLE series (run INTEGER, id INTEGER, sensor TEXT, source TEXT, detail TEXT,"
    " kind TEXT, estimated INTEGER, in_total INTEGER, quantity TEXT, unit REAL, range INTEGER,"
    " max_watts REAL, update_s REAL, averaging_s REAL, idle_watts REAL,"
    " idle_error_watts REAL, noise_j2_per_s REAL, PRIMARY KEY (run, id)) WITHOUT ROWID;"
    "CREATE TABLE labels (run INTEGER, id INTEGER, name TEXT, type TEXT, site TEXT,"
    " PRIMARY KEY (run, id)) WITHOUT ROWID;"
    "CREATE TABLE threads (run INTEGER, id INTEGER, process_id INTEGER, thread_id INTEGER,"
    " PRIMARY KEY (run, id)) WITHOUT ROWID;"
    "CREATE TABLE sample_chunks (run INTEGER, series INTEGER, first_ns INTEGER, last_ns INTEGER,"
    " count INTEGER, data BLOB);"
    "CREATE TABLE span_chunks (run INTEGER, thread INTEGER, first_ns INTEGER, last_ns INTEGER,"
    " count INTEGER, data BLOB);"
    "CREATE TABLE open_spans (run INTEGER, thread INTEGER, label INTEGER, start_ns INTEGER);"
    "CREATE TABLE counts (run INTEGER, time_ns INTEGER, label INTEGER, amount REAL);"
    "CREATE TABLE arguments (run INTEGER, label INTEGER, shapes TEXT, calls REAL, bytes REAL,"
    " PRIMARY KEY (run, label, shapes)) WITHOUT ROWID;"
    "CREATE TABLE warnings (run INTEGER, text TEXT, UNIQUE (run, text));"
    "COMMIT";

/* A lone run has no use for these, and would pay for them at each commit. */
static const char RUN_INDEXES[] =
    "CREATE INDEX IF NOT EXISTS sample_chunks_by_run ON sample_chunks (run);"
    "CREATE INDEX IF NOT EXISTS span_chunks_by_run ON span_chunks (run);"
    "CREATE INDEX IF NOT EXISTS counts_by_run ON counts (run)";
// clang-format on

struct jf_writer {
    jf_database database;
    jf_claim claim;
    bool awaits_more_runs;
    int64_t run_number;
    size_t label_count;
    jf_recorded_span closed_spans[JF_CHUNK_ITEMS];
    uint8_t chunk[JF_CHUNK_BYTES];
};

/* A failure does not stick, since a full disk may have room again later. */
static jf_status status_of(jf_writer *writer, jf_error *err) {
    jf_database *database = &writer->database;
    const jf_status status = database->failure.status;
    if (status == JF_OK)
        return JF_OK;
    if (err)
        *err = database->failure;
    if (database->connection) {
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
        database->failure.status = JF_OK;
    }
    return status;
}

static jf_writer *new_writer(void) {
    jf_writer *writer = calloc(1, sizeof *writer);
    if (writer)
        writer->run_number = 1;
    return writer;
}

/* The bytes of a recording that holds nothing, for sqlite3_free. NULL with no memory. */
static uint8_t *empty_recording(sqlite3_int64 *size) {
    sqlite3 *in_memory;
    uint8_t *bytes = sqlite3_open(":memory:", &in_memory) == SQLITE_OK &&
                             sqlite3_exec(in_memory, SCHEMA, NULL, NULL, NULL) == SQLITE_OK
                         ? sqlite3_serialize(in_memory, "main", size, 0)
                         : NULL;
    sqlite3_close(in_memory);
    return bytes;
}

static jf_status fill_file(const jf_claim *claim, const uint8_t *bytes, size_t size,
                           jf_error *err) {
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(claim->descriptor, bytes, size)) <= 0)
            return jf_fail_errno(err, "cannot write %s", claim->path);
    return JF_OK;
}

static jf_status open_database(jf_writer *writer, jf_error *err) {
    jf_database_open(&writer->database, writer->claim.path);
    const int version = jf_format_check(&writer->database);
    jf_database_script(&writer->database, "COMMIT; PRAGMA synchronous = NORMAL");
    JF_TRY(status_of(writer, err));
    return version >= JF_FORMAT_WITHOUT_SUMS
               ? JF_OK
               : jf_fail(err, JF_UNSUPPORTED, "cannot add to %s: it has the older format %d",
                         writer->claim.path, version);
}

/* The tables are made before the file is, so that a kill at any moment leaves one that opens. */
jf_status jf_writer_create_tagged(const char *path, const char *tag, bool continues_job,
                                  jf_writer **created, jf_error *err) {
    sqlite3_int64 size;
    uint8_t *bytes = empty_recording(&size);
    jf_writer *writer = bytes ? new_writer() : NULL;
    jf_status status =
        writer ? jf_claim_new(&writer->claim, path, tag, continues_job, err) : jf_fail_memory(err);
    if (status == JF_OK)
        status = fill_file(&writer->claim, bytes, (size_t)size, err);
    sqlite3_free(bytes);
    if (status == JF_OK)
        status = open_database(writer, err);
    if (status == JF_OK)
        *created = writer;
    else
        jf_writer_discard(writer);
    return status;
}

jf_status jf_writer_create(const char *path, jf_writer **created, jf_error *err) {
    return jf_writer_create_tagged(path, "", false, created, err);
}

jf_status jf_writer_reopen(const char *path, jf_writer **opened, jf_error *err) {
    jf_writer *writer = new_writer();
    jf_status status = writer ? jf_claim_existing(&writer->claim, path, err) : jf_fail_memory(err);
    if (status == JF_OK)
        status = open_database(writer, err);
    if (status == JF_OK)
        *opened = writer;
    else
        jf_writer_free(writer);
    return status;
}

static void visit_last_run(void *context, sqlite3_stmt *row) {
    const int64_t last = sqlite3_column_int64(row, 0);
    ((jf_writer *)context)->run_number = JF_MIN(last, JF_TIME_LIMIT_NS) + 1;
}

jf_status jf_writer_next_run(jf_writer *writer, jf_error *err) {
    writer->awaits_more_runs = true;
    writer->label_count = 0;
    jf_database_query(&writer->database, "SELECT max(run) FROM run", NULL, 0, visit_last_run,
                      writer);
    if (writer->run_number > 1)
        jf_database_script(&writer->database, RUN_INDEXES);
    return status_of(writer, err);
}

jf_status jf_writer_note(jf_writer *writer, const char *key, const char *value, jf_error *err) {
    jf_database_execute(
        &writer->database, "INSERT OR REPLACE INTO run VALUES (?, ?, ?)",
        JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_TEXT(key), JF_SQL_TEXT(value)));
    return status_of(writer, err);
}

const char *jf_writer_path(const jf_writer *writer) {
    return writer->claim.path;
}

int64_t jf_writer_run_number(const jf_writer *writer) {
    return writer->run_number;
}

const char *jf_writer_earlier_path(const jf_writer *writer) {
    return writer->claim.earlier_path;
}

void jf_writer_free(jf_writer *writer) {
    if (!writer)
        return;
    jf_database_close(&writer->database, NULL);
    jf_claim_free(&writer->claim);
    free(writer);
}

void jf_writer_discard(jf_writer *writer) {
    if (!writer)
        return;
    jf_database_close(&writer->database, NULL);
    jf_claim_undo(&writer->claim);
    jf_writer_free(writer);
}

static void write_run_info(jf_writer *writer, const jf_run_info *run) {
    for (size_t i = 0; i < JF_COUNT_OF(jf_run_fields); i++) {
        const jf_run_field *field = &jf_run_fields[i];
        const void *place = (const char *)run + field->offset;
        const jf_sql_value value = field->type == SQLITE_TEXT ? JF_SQL_TEXT(*(char *const *)place)
                                   : field->type == SQLITE_FLOAT
                                       ? JF_SQL_REAL(*(const double *)place)
                                       : JF_SQL_INT(*(const int64_t *)place);
        jf_database_execute(
            &writer->database, "INSERT OR REPLACE INTO run VALUES (?, ?, ?)",
            JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_TEXT(field->key), value));
    }
}

static void write_series(jf_writer *writer, size_t id, const jf_recorded_series *recorded) {
    const jf_series *series = &recorded->series;
    const jf_sensor_info *sensor = &series->sensor;
    jf_database_execute(
        &writer->database,
        "INSERT OR IGNORE INTO series VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_INT(id), JF_SQL_TEXT(sensor->name),
                      JF_SQL_TEXT(sensor->source), JF_SQL_TEXT(sensor->detail),
                      JF_SQL_TEXT(jf_sensor_kind_name(sensor->kind)), JF_SQL_INT(sensor->estimated),
                      JF_SQL_INT(sensor->in_total),
                      JF_SQL_TEXT(jf_quantity_names[series->quantity]), JF_SQL_REAL(series->unit),
                      JF_SQL_INT(series->range), JF_SQL_REAL(series->max_watts),
                      JF_SQL_REAL(series->update_s), JF_SQL_REAL(series->averaging_s),
                      JF_SQL_REAL(series->idle.watts), JF_SQL_REAL(series->idle.error_watts),
                      JF_SQL_REAL(series->idle.noise_j2_per_s)));
    for (size_t first = 0; first < recorded->samples.count; first += JF_CHUNK_ITEMS) {
        const jf_sample *samples = recorded->samples.items + first;
        const size_t count = JF_MIN(recorded->samples.count - first, JF_CHUNK_ITEMS);
        const size_t length = jf_encode_samples(samples, count, writer->chunk);
        jf_database_execute(
            &writer->database, "INSERT INTO sample_chunks VALUES (?, ?, ?, ?, ?, ?)",
            JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_INT(id),
                          JF_SQL_INT(samples[0].time_ns), JF_SQL_INT(samples[count - 1].time_ns),
                          JF_SQL_INT(count), JF_SQL_BLOB(writer->chunk, length)));
    }
}

static void write_closed_spans(jf_writer *writer, int64_t thread_id, size_t count) {
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first_ns = JF_MIN(first_ns, writer->closed_spans[i].start_ns);
        last_ns = JF_MAX(last_ns, writer->closed_spans[i].end_ns);
    }
    const size_t length = jf_encode_spans(writer->closed_spans, count, writer->chunk);
    jf_database_execute(&writer->database, "INSERT INTO span_chunks VALUES (?, ?, ?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_INT(thread_id),
                                      JF_SQL_INT(first_ns), JF_SQL_INT(last_ns), JF_SQL_INT(count),
                                      JF_SQL_BLOB(writer->chunk, length)));
}

static void write_thread(jf_writer *writer, const jf_recorded_thread *thread) {
    jf_database_execute(&writer->database, "INSERT OR IGNORE INTO threads VALUES (?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_INT(thread->id),
                                      JF_SQL_INT(thread->process_id),
                                      JF_SQL_INT(thread->thread_id)));
    size_t closed_count = 0;
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span *span = &thread->spans.items[i];
        const bool is_plain = !jf_span_has_task(span);
        if (is_plain && span->end_ns == JF_STILL_OPEN)
            jf_database_execute(&writer->database, "INSERT INTO open_spans VALUES (?, ?, ?, ?)",
                                JF_SQL_VALUES(JF_SQL_INT(writer->run_number),
                                              JF_SQL_INT(thread->id), JF_SQL_INT(span->label),
                                              JF_SQL_INT(span->start_ns)));
        else if (is_plain)
            writer->closed_spans[closed_count++] = *span;
        if (closed_count == JF_CHUNK_ITEMS || (closed_count && i + 1 == thread->spans.count)) {
            write_closed_spans(writer, thread->id, closed_count);
            closed_count = 0;
        }
    }
}

static void write_arguments(jf_writer *writer, const jf_recorded_arguments *arguments) {
    jf_database_execute(
        &writer->database,
        "INSERT INTO arguments VALUES (?, ?, ?, ?, ?) ON CONFLICT (run, label, shapes)"
        " DO UPDATE SET calls = calls + excluded.calls, bytes = bytes + excluded.bytes",
        JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_INT(arguments->label),
                      JF_SQL_TEXT(arguments->shapes), JF_SQL_REAL(arguments->calls),
                      JF_SQL_REAL(arguments->bytes)));
}

jf_status jf_writer_append(jf_writer *writer, const jf_recording *part, jf_error *err) {
    jf_database *database = &writer->database;
    jf_database_script(database, "BEGIN IMMEDIATE");
    jf_database_execute(database, "DELETE FROM open_spans WHERE run = ?",
                        JF_SQL_VALUES(JF_SQL_INT(writer->run_number)));
    write_run_info(writer, &part->run);
    for (size_t i = 0; i < part->series.count; i++)
        write_series(writer, i, &part->series.items[i]);
    for (size_t i = 0; i < part->labels.count; i++) {
        const jf_recorded_label *label = &part->labels.items[i];
        jf_database_execute(database, "INSERT INTO labels VALUES (?, ?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(writer->run_number),
                                          JF_SQL_INT(writer->label_count + i),
                                          JF_SQL_TEXT(label->name), JF_SQL_TEXT(label->type),
                                          JF_SQL_TEXT(label->site)));
    }
    for (size_t i = 0; i < part->threads.count; i++)
        write_thread(writer, &part->threads.items[i]);
    for (size_t i = 0; i < part->counts.count; i++) {
        const jf_recorded_count *count = &part->counts.items[i];
        jf_database_execute(database, "INSERT INTO counts VALUES (?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(writer->run_number),
                                          JF_SQL_INT(count->time_ns), JF_SQL_INT(count->label),
                                          JF_SQL_REAL(count->amount)));
    }
    for (size_t i = 0; i < part->arguments.count; i++)
        write_arguments(writer, &part->arguments.items[i]);
    jf_task_table_write(database, writer->run_number, &part->threads, writer->chunk);
    jf_value_table_write(database, writer->run_number, &part->values, writer->chunk);
    jf_script_table_write(database, writer->run_number, &part->scripts);
    jf_rank_tables_write(database, writer->run_number, part);
    jf_gpu_tables_write(database, writer->run_number, &part->gpu, writer->chunk);
    jf_sum_tables_write(database, writer->run_number, part);
    for (size_t i = 0; i < part->warnings.count; i++)
        jf_database_execute(
            database, "INSERT OR IGNORE INTO warnings VALUES (?, ?)",
            JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_TEXT(part->warnings.items[i])));
    jf_database_script(database, "COMMIT");
    JF_TRY(status_of(writer, err));
    writer->label_count += part->labels.count;
    if (part->run.finished && !writer->awaits_more_runs)
        jf_claim_unlock(&writer->claim);
    return JF_OK;
}

jf_status jf_writer_fold(jf_writer *writer, const jf_fold *fold, int64_t *bytes, jf_error *err) {
    jf_database_script(&writer->database, "BEGIN IMMEDIATE");
    *bytes = jf_fold_write(&writer->database, writer->run_number, fold, writer->chunk);
    jf_database_script(&writer->database, "COMMIT");
    return status_of(writer, err);
}

static void visit_size(void *context, sqlite3_stmt *row) {
    *(jf_file_size *)context =
        (jf_file_size){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
}

jf_status jf_writer_measure(jf_writer *writer, jf_file_size *size, jf_error *err) {
    jf_database_query(&writer->database,
                      "SELECT page_count * page_size, (page_count - freelist_count) * page_size"
                      " FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()",
                      NULL, 0, visit_size, size);
    return status_of(writer, err);
}

jf_status jf_writer_shrink(jf_writer *writer, jf_error *err) {
    jf_database_script(&writer->database, "PRAGMA incremental_vacuum");
    return status_of(writer, err);
}
