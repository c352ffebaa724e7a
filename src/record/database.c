#include "record/database.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

/* A reader holds up the recorder's commit, and the other way round, for as long as it takes to load
 * or write. The sampler goes on meanwhile. */
enum { LOCK_WAIT_MS = 120000 };

/* Pages that point to each other can make a few kilobytes seem to hold any number of rows. So a
 * query may take steps and give bytes only in proportion to the file, with some to spare. */
enum { STEPS_PER_BYTE = 32, SPARE_BYTES = 1 << 16, STEPS_BETWEEN_CHECKS = 10000 };
static const char TOO_MUCH[] = "it seems to hold more than fits in its size";

static bool check(jf_database *database, int code) {
    if (!jf_database_ok(database))
        return false;
    const int kind = code & 0xff;
    if (kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
        return true;
    if (kind == SQLITE_NOMEM || code == SQLITE_IOERR_NOMEM)
        jf_database_no_memory(database);
    else if (kind == SQLITE_NOTADB)
        jf_error_set(&database->failure, JF_BAD_FILE, "%s is not a Jouleflow recording",
                     database->path);
    else if (sqlite3_extended_errcode(database->connection) == SQLITE_READONLY_DBMOVED)
        jf_error_set(&database->failure, JF_SYSTEM,
                     "%s was moved or deleted while it was being recorded", database->path);
    else if (sqlite3_extended_errcode(database->connection) == SQLITE_READONLY_ROLLBACK)
        jf_error_set(&database->failure, JF_UNAVAILABLE,
                     "%s is in the middle of a commit; try again, with the right to write to it",
                     database->path);
    else if (kind == SQLITE_INTERRUPT)
        jf_database_damaged(database, TOO_MUCH);
    else if (kind == SQLITE_CORRUPT || kind == SQLITE_ERROR)
        jf_database_damaged(database, sqlite3_errmsg(database->connection));
    else
        jf_error_set(&database->failure, JF_SYSTEM, "%s: %s", database->path,
                     sqlite3_errmsg(database->connection));
    return false;
}

static sqlite3_file *file_of(sqlite3 *connection) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file && file->pMethods ? file : NULL;
}

static bool has_locks(sqlite3 *connection) {
    sqlite3_file *file = file_of(connection);
    int is_reserved;
    return !file || file->pMethods->xCheckReservedLock(file, &is_reserved) == SQLITE_OK;
}

static void connect_to(jf_database *database, const char *absolute_path, bool writes) {
    const int mode = writes || jf_journal_is_abandoned(absolute_path) ? SQLITE_OPEN_READWRITE
                                                                      : SQLITE_OPEN_READONLY;
    if (!check(database, sqlite3_open_v2(absolute_path, &database->connection, mode, NULL)) ||
        has_locks(database->connection))
        return;
    sqlite3_close(database->connection);
    check(database, sqlite3_open_v2(absolute_path, &database->connection, mode, "unix-none"));
}

static void open_database(jf_database *database, const char *path, bool writes) {
    *database = (jf_database){.path = path};
    /* SQLite gives a meaning of its own to names such as ":memory:" and "file:x". */
    char *absolute_path = realpath(path, NULL);
    struct stat file;
    if (!absolute_path || stat(absolute_path, &file) != 0)
        jf_error_set_errno(&database->failure, "cannot open %s", path);
    else if (!S_ISREG(file.st_mode))
        jf_error_set(&database->failure, JF_BAD_FILE, "%s is not a file", path);
    else if (jf_journal_check(absolute_path, &database->failure) == JF_OK)
        connect_to(database, absolute_path, writes);
    free(absolute_path);
    if (!jf_database_ok(database))
        return;
    sqlite3_busy_timeout(database->connection, LOCK_WAIT_MS);
    /* A recording may come from a stranger, so nothing in it is ever run. */
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(database->connection, NULL);
}

/* The file grows while it is being recorded. A text in UTF-16 is longer once it is read. */
static bool file_explains(jf_database *database, int64_t bytes) {
    sqlite3_file *file = file_of(database->connection);
    sqlite3_int64 file_bytes;
    if (bytes > database->most_bytes && file &&
        file->pMethods->xFileSize(file, &file_bytes) == SQLITE_OK) {
        database->most_bytes = 2 * file_bytes + SPARE_BYTES;
    }
    return bytes <= database->most_bytes;
}

static int takes_too_long(void *context) {
    jf_database *database = context;
    database->query_steps += STEPS_BETWEEN_CHECKS;
    return !file_explains(database, database->query_steps / STEPS_PER_BYTE);
}

static int note_read_table(void *context, int action, const char *table, const char *column,
                           const char *schema, const char *view) {
    (void)column, (void)schema, (void)view;
    jf_database *database = context;
    uint32_t number;
    if (action == SQLITE_READ &&
        !jf_text_set_add(&database->read_tables, table, strlen(table), &number))
        jf_database_no_memory(database);
    return SQLITE_OK;
}

/* SQLite has no switch against generated columns. A default is an expression too. */
static void check_columns(jf_database *database, const char *table) {
    enum { DEFAULT_COLUMN = 4, HIDDEN_COLUMN = 6, FIRST_GENERATED = 2 };
    char *sql = sqlite3_mprintf("PRAGMA main.table_xinfo(%Q)", table);
    sqlite3_stmt *columns = NULL;
    int code =
        sql ? sqlite3_prepare_v2(database->connection, sql, -1, &columns, NULL) : SQLITE_NOMEM;
    while (check(database, code) && (code = sqlite3_step(columns)) == SQLITE_ROW)
        if (sqlite3_column_type(columns, DEFAULT_COLUMN) != SQLITE_NULL ||
            sqlite3_column_int(columns, HIDDEN_COLUMN) >= FIRST_GENERATED)
            jf_database_damaged(database, "a column that is computed, and not stored");
    check(database, code);
    sqlite3_finalize(columns);
    sqlite3_free(sql);
}

void jf_database_open(jf_database *database, const char *path) {
    open_database(database, path, true);
}

void jf_database_open_to_read(jf_database *database, const char *path) {
    open_database(database, path, false);
    if (!jf_database_ok(database))
        return;
    sqlite3 *connection = database->connection;
    (void)file_explains(database, 1);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_progress_handler(connection, STEPS_BETWEEN_CHECKS, takes_too_long, database);
    sqlite3_set_authorizer(connection, note_read_table, database);
}

jf_status jf_database_close(jf_database *database, jf_error *err) {
    while (database->statement_count > 0)
        sqlite3_finalize(database->statements[--database->statement_count]);
    sqlite3_close(database->connection);
    database->connection = NULL;
    jf_text_set_free(&database->read_tables);
    if (err && !jf_database_ok(database))
        *err = database->failure;
    return database->failure.status;
}

void jf_database_damaged(jf_database *database, const char *what) {
    /* A cell that SQLite had no memory to give looks empty. */
    if (sqlite3_errcode(database->connection) == SQLITE_NOMEM)
        jf_database_no_memory(database);
    if (jf_database_ok(database))
        jf_error_set(&database->failure, JF_BAD_FILE, "%s is cut off or damaged (%s)",
                     database->path, what);
}

void jf_database_no_memory(jf_database *database) {
    if (jf_database_ok(database))
        (void)jf_fail_memory(&database->failure);
}

void jf_database_script(jf_database *database, const char *sql) {
    if (jf_database_ok(database))
        check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static int bind(sqlite3_stmt *statement, int position, const jf_sql_value *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, position, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes ? value->bytes : "", -1, NULL);
    default:
        return sqlite3_bind_blob(statement, position, value->bytes, (int)value->integer, NULL);
    }
}

/* Statements are kept, since the recorder repeats the same few for as long as the job lasts. */
static sqlite3_stmt *prepare(jf_database *database, const char *sql) {
    for (size_t i = 0; i < database->statement_count; i++)
        if (strcmp(sqlite3_sql(database->statements[i]), sql) == 0)
            return database->statements[i];
    if (database->statement_count == JF_COUNT_OF(database->statements))
        sqlite3_finalize(database->statements[--database->statement_count]);
    sqlite3_stmt *statement = NULL;
    check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL));
    if (statement)
        database->statements[database->statement_count++] = statement;
    while (database->checked_table_count < database->read_tables.texts.count)
        check_columns(database,
                      database->read_tables.texts.items[database->checked_table_count++].bytes);
    return statement;
}

/* Each row takes a few in the file, whatever it holds. */
static int64_t bytes_of(sqlite3_stmt *row) {
    int64_t bytes = 4;
    for (int column = 0; column < sqlite3_column_count(row); column++)
        if (sqlite3_column_type(row, column) == SQLITE_TEXT ||
            sqlite3_column_type(row, column) == SQLITE_BLOB)
            bytes += sqlite3_column_bytes(row, column);
    return bytes;
}

void jf_database_query(jf_database *database, const char *sql, const jf_sql_value *values,
                       size_t value_count, void (*visit)(void *context, sqlite3_stmt *row),
                       void *context) {
    sqlite3_stmt *statement = jf_database_ok(database) ? prepare(database, sql) : NULL;
    for (size_t i = 0; i < value_count && jf_database_ok(database); i++)
        check(database, bind(statement, (int)i + 1, &values[i]));
    database->query_steps = 0;
    for (int64_t bytes = 0; jf_database_ok(database);) {
        const int code = sqlite3_step(statement);
        if (!check(database, code) || code == SQLITE_DONE)
            break;
        if (database->most_bytes && !file_explains(database, bytes += bytes_of(statement)))
            jf_database_damaged(database, TOO_MUCH);
        else if (visit)
            visit(context, statement);
    }
    sqlite3_reset(statement);
}

void jf_database_execute(jf_database *database, const char *sql, const jf_sql_value *values,
                         size_t value_count) {
    jf_database_query(database, sql, values, value_count, NULL, NULL);
}

const char *jf_database_text(jf_database *database, sqlite3_stmt *row, int column,
                             jf_arena *arena) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    const char *copy = jf_text_valid_utf8(arena, text ? text : "");
    if (!copy)
        jf_database_no_memory(database);
    return copy ? copy : "";
}

static void visit_table(void *found, sqlite3_stmt *row) {
    (void)row;
    *(bool *)found = true;
}

bool jf_database_has_table(jf_database *database, const char *name) {
    bool found = false;
    jf_database_query(database, "SELECT 1 FROM sqlite_master WHERE name = ?",
                      JF_SQL_VALUES(JF_SQL_TEXT(name)), visit_table, &found);
    return found;
}
