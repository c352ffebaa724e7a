#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/chunk.h"
#include "record/format.h"
#include "record/gpu_tables.h"
#include "record/paths.h"
#include "record/ranks.h"
#include "record/run_list.h"
#include "record/scripts.h"
#include "record/task_table.h"
#include "record/value_table.h"

#define QUOTED(number) #number
#define SQL_NUMBER(number) QUOTED(number)

// clang-format off
static const char SCHEMA[] =
    "PRAGMA synchronous = NORMAL;"
    "BEGIN;"
    "PRAGMA application_id = " SQL_NUMBER(JF_APPLICATION_ID) ";"
    "PRAGMA user_version = " SQL_NUMBER(JF_FORMAT_VERSION) ";"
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
    jf_arena arena;
    const char *path, *earlier_path;
    int claim_descriptor; /* Holds the lock that tells other writers to keep away; or -1. */
    bool awaits_more_runs;
    int64_t run_number;
    size_t label_count;
    jf_recorded_span closed_spans[JF_CHUNK_ITEMS];
    uint8_t chunk[JF_CHUNK_BYTES];
};

/* A killed recorder may have left a journal, which the file needs in order to open whole. */
static int rename_with_journal(jf_writer *writer, const char *from, const char *to) {
    const char *old_journal = jf_arena_printf(&writer->arena, "%s-journal", from);
    const char *new_journal = jf_arena_printf(&writer->arena, "%s-journal", to);
    if (!old_journal || !new_journal || rename(from, to) != 0)
        return -1;
    rename(old_journal, new_journal);
    return 0;
}

/* SQLite stops writing to a file that is renamed, so a writer claims its own with a lock on a byte
 * far from SQLite's. Where the file system has no locks, nothing is claimed. Gives the type of lock
 * that the command leaves or finds. */
static int control_claim(int descriptor, int command, short type) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = INT32_MAX, .l_len = 1};
    return fcntl(descriptor, command, &lock) == 0 ? lock.l_type : F_UNLCK;
}

static jf_status check_unclaimed(const char *path, jf_error *err) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return JF_OK;
    const bool found = control_claim(descriptor, F_OFD_GETLK, F_RDLCK) != F_UNLCK;
    close(descriptor);
    return found ? jf_fail(err, JF_UNAVAILABLE,
                           "another run is recording to %s; choose another name for this one", path)
                 : JF_OK;
}

static jf_status check_is_file(const char *path, jf_error *err) {
    struct stat file;
    return stat(path, &file) == 0 && !S_ISREG(file.st_mode)
               ? jf_fail(err, JF_BAD_ARGUMENT, "cannot record to %s: it is not a file", path)
               : JF_OK;
}

static jf_status set_earlier_aside(jf_writer *writer, jf_numbered_name name, jf_error *err) {
    const char *aside;
    const int descriptor = jf_create_numbered(&writer->arena, name, &aside);
    if (descriptor >= 0 && close(descriptor) == 0 &&
        rename_with_journal(writer, writer->path, aside) == 0) {
        writer->earlier_path = aside;
        return JF_OK;
    }
    const jf_status status = jf_fail_errno(err, "cannot set the earlier %s aside", writer->path);
    if (descriptor >= 0)
        unlink(aside);
    return status;
}

static jf_status create_file(jf_writer *writer, jf_error *err) {
    while ((writer->claim_descriptor = jf_create_new(writer->path)) < 0) {
        if (errno != EEXIST)
            return jf_fail_errno(err, "cannot create %s", writer->path);
        JF_TRY(check_is_file(writer->path, err));
        JF_TRY(check_unclaimed(writer->path, err));
        JF_TRY(set_earlier_aside(writer, jf_path_part(&writer->arena, writer->path), err));
    }
    return JF_OK;
}

/* A writer on another node may hold no lock that shows here, but it commits twice a second. */
static bool may_be_in_use(jf_writer *writer) {
    struct stat file;
    if (check_unclaimed(writer->path, NULL) != JF_OK || stat(writer->path, &file) != 0)
        return true;
    if (time(NULL) - file.st_mtime > JF_SILENT_WRITER_S)
        return false;
    const char *journal = jf_arena_printf(&writer->arena, "%s-journal", writer->path);
    if (!journal || access(journal, F_OK) == 0)
        return true;
    jf_run_list runs;
    const jf_listed_run *last = jf_run_list_load(writer->path, &writer->arena, &runs, NULL) == JF_OK
                                    ? &runs.items[runs.count - 1]
                                    : NULL;
    const bool has_ended =
        last && (*last->study ? last->concluded : last->complete || last->failed);
    free(runs.items);
    return !has_ended;
}

/* Whoever creates the marker may move the earlier file. Others, and any that find it in use, take
 * the next free name. */
static jf_status create_among_others(jf_writer *writer, jf_numbered_name aside, jf_error *err) {
    if ((writer->claim_descriptor = jf_create_new(writer->path)) >= 0)
        return JF_OK;
    if (errno != EEXIST)
        return jf_fail_errno(err, "cannot create %s", writer->path);
    JF_TRY(check_is_file(writer->path, err));
    const char *marker = jf_arena_printf(&writer->arena, "%s-moving", writer->path);
    const int marker_descriptor = marker ? jf_create_new(marker) : -1;
    if (marker_descriptor >= 0) {
        close(marker_descriptor);
        if (!may_be_in_use(writer) && set_earlier_aside(writer, aside, NULL) == JF_OK)
            writer->claim_descriptor = jf_create_new(writer->path);
        unlink(marker);
    }
    if (writer->claim_descriptor >= 0)
        return JF_OK;
    writer->earlier_path = NULL;
    const char *wanted = writer->path;
    writer->claim_descriptor =
        jf_create_numbered(&writer->arena, jf_path_part(&writer->arena, wanted), &writer->path);
    return writer->claim_descriptor >= 0 ? JF_OK : jf_fail_errno(err, "cannot create %s", wanted);
}

static jf_status create_tagged(jf_writer *writer, const char *tag, bool continues_job,
                               jf_error *err) {
    jf_numbered_name aside = jf_path_part(&writer->arena, writer->path);
    writer->path = jf_path_insert(&writer->arena, writer->path, tag);
    if (!writer->path || !aside.end)
        return jf_fail_memory(err);
    if (continues_job)
        aside = jf_path_part(&writer->arena, writer->path);
    else
        aside.end = jf_arena_printf(&writer->arena, "%s%s", tag, aside.end);
    return create_among_others(writer, aside, err);
}

static jf_status status_of(const jf_writer *writer, jf_error *err) {
    if (err && !jf_database_ok(&writer->database))
        *err = writer->database.failure;
    return writer->database.failure.status;
}

static jf_writer *new_writer(const char *path) {
    jf_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->claim_descriptor = -1;
    writer->run_number = 1;
    writer->path = jf_arena_text(&writer->arena, path, strlen(path));
    if (writer->path)
        return writer;
    jf_writer_free(writer);
    return NULL;
}

jf_status jf_writer_create_tagged(const char *path, const char *tag, bool continues_job,
                                  jf_writer **created, jf_error *err) {
    jf_writer *writer = new_writer(path);
    jf_status status = !writer ? jf_fail_memory(err)
                       : *tag  ? create_tagged(writer, tag, continues_job, err)
                               : create_file(writer, err);
    if (status != JF_OK) {
        jf_writer_free(writer);
        return status;
    }
    control_claim(writer->claim_descriptor, F_OFD_SETLK, F_WRLCK);
    jf_database_open(&writer->database, writer->path);
    jf_database_script(&writer->database, SCHEMA);
    status = status_of(writer, err);
    if (status == JF_OK)
        *created = writer;
    else
        jf_writer_discard(writer);
    return status;
}

jf_status jf_writer_create(const char *path, jf_writer **created, jf_error *err) {
    return jf_writer_create_tagged(path, "", false, created, err);
}

static jf_status claim_existing(jf_writer *writer, jf_error *err) {
    JF_TRY(check_unclaimed(writer->path, err));
    writer->claim_descriptor = open(writer->path, O_WRONLY | O_CLOEXEC);
    if (writer->claim_descriptor < 0)
        return jf_fail_errno(err, "cannot add to %s", writer->path);
    control_claim(writer->claim_descriptor, F_OFD_SETLK, F_WRLCK);
    jf_database_open(&writer->database, writer->path);
    const int version = jf_format_check(&writer->database);
    jf_database_script(&writer->database, "COMMIT; PRAGMA synchronous = NORMAL");
    JF_TRY(status_of(writer, err));
    return version == JF_FORMAT_VERSION
               ? JF_OK
               : jf_fail(err, JF_UNSUPPORTED, "cannot add to %s: it has the older format %d",
                         writer->path, version);
}

jf_status jf_writer_reopen(const char *path, jf_writer **opened, jf_error *err) {
    jf_writer *writer = new_writer(path);
    const jf_status status = writer ? claim_existing(writer, err) : jf_fail_memory(err);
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
    return writer->path;
}

int64_t jf_writer_run_number(const jf_writer *writer) {
    return writer->run_number;
}

const char *jf_writer_earlier_path(const jf_writer *writer) {
    return writer->earlier_path;
}

void jf_writer_free(jf_writer *writer) {
    if (!writer)
        return;
    jf_database_close(&writer->database, NULL);
    if (writer->claim_descriptor >= 0)
        close(writer->claim_descriptor);
    jf_arena_free(&writer->arena);
    free(writer);
}

void jf_writer_discard(jf_writer *writer) {
    if (!writer)
        return;
    jf_database_close(&writer->database, NULL);
    unlink(writer->path);
    if (writer->earlier_path)
        rename_with_journal(writer, writer->earlier_path, writer->path);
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
    for (size_t i = 0; i < part->labels.count; i++, writer->label_count++) {
        const jf_recorded_label *label = &part->labels.items[i];
        jf_database_execute(database, "INSERT INTO labels VALUES (?, ?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(writer->run_number),
                                          JF_SQL_INT(writer->label_count), JF_SQL_TEXT(label->name),
                                          JF_SQL_TEXT(label->type), JF_SQL_TEXT(label->site)));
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
    for (size_t i = 0; i < part->warnings.count; i++)
        jf_database_execute(
            database, "INSERT OR IGNORE INTO warnings VALUES (?, ?)",
            JF_SQL_VALUES(JF_SQL_INT(writer->run_number), JF_SQL_TEXT(part->warnings.items[i])));
    jf_database_script(database, "COMMIT");
    if (!jf_database_ok(database))
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    if (part->run.finished && !writer->awaits_more_runs)
        control_claim(writer->claim_descriptor, F_OFD_SETLK, F_UNLCK);
    return status_of(writer, err);
}
