#include "record/database.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* A reader holds up the recorder's commit, and the other way round, for as long as it takes to load
 * or write. The sampler goes on meanwhile. */
enum { LOCK_WAIT_MS = 120000 };

enum { LONGEST_COMMIT_S = 3 };

static bool check(jf_database *database, int code) {
    if (!jf_database_ok(database))
        return false;
    const int kind = code & 0xff;
    if (kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
        return true;
    if (kind == SQLITE_NOMEM)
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
    else if (kind == SQLITE_CORRUPT || kind == SQLITE_ERROR)
        jf_database_damaged(database, sqlite3_errmsg(database->connection));
    else
        jf_error_set(&database->failure, JF_SYSTEM, "%s: %s", database->path,
                     sqlite3_errmsg(database->connection));
    return false;
}

/* Where no lock shows that a commit is under way, as from another node, a reader would take its
 * journal for that of a killed recorder and undo it. So only a journal that stays is undone. */
static bool has_abandoned_journal(const char *path) {
    char journal[PATH_MAX + sizeof "-journal"];
    snprintf(journal, sizeof journal, "%s-journal", path);
    const int64_t deadline_ns = jf_now_ns() + LONGEST_COMMIT_S * JF_NS_PER_S;
    for (struct stat file; stat(journal, &file) == 0; usleep(1000))
        if (jf_now_ns() > deadline_ns || time(NULL) - file.st_mtime > JF_SILENT_WRITER_S)
            return true;
    return false;
}

static bool has_locks(sqlite3 *connection) {
    sqlite3_file *file = NULL;
    int is_reserved;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return !file || !file->pMethods ||
           file->pMethods->xCheckReservedLock(file, &is_reserved) == SQLITE_OK;
}

static void connect_to(jf_database *database, const char *absolute_path, bool writes) {
    const int mode = writes || has_abandoned_journal(absolute_path) ? SQLITE_OPEN_READWRITE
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
    else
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
}

void jf_database_open(jf_database *database, const char *path) {
    open_database(database, path, true);
}

void jf_database_open_to_read(jf_database *database, const char *path) {
    open_database(database, path, false);
}

jf_status jf_database_close(jf_database *database, jf_error *err) {
    while (database->statement_count > 0)
        sqlite3_finalize(database->statements[--database->statement_count]);
    sqlite3_close(database->connection);
    database->connection = NULL;
    if (err && !jf_database_ok(database))
        *err = database->failure;
    return database->failure.status;
}

void jf_database_damaged(jf_database *database, const char *what) {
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
    if (check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL)))
        database->statements[database->statement_count++] = statement;
    return statement;
}

void jf_database_query(jf_database *database, const char *sql, const jf_sql_value *values,
                       size_t value_count, void (*visit)(void *context, sqlite3_stmt *row),
                       void *context) {
    sqlite3_stmt *statement = jf_database_ok(database) ? prepare(database, sql) : NULL;
    for (size_t i = 0; i < value_count && jf_database_ok(database); i++)
        check(database, bind(statement, (int)i + 1, &values[i]));
    while (jf_database_ok(database)) {
        const int code = sqlite3_step(statement);
        if (!check(database, code) || code == SQLITE_DONE)
            break;
        if (visit)
            visit(context, statement);
    }
    sqlite3_reset(statement);
}

void jf_database_execute(jf_database *database, const char *sql, const jf_sql_value *values,
                         size_t value_count) {
    jf_database_query(database, sql, values, value_count, NULL, NULL);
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
