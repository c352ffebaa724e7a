/* The SQLite file of a recording. The first failure sticks and later calls do nothing, so a run of
 * statements needs one check, at its end. */
#ifndef JF_RECORD_DATABASE_H
#define JF_RECORD_DATABASE_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/size.h"
#include "base/text_set.h"
#include "record/journal.h"

typedef struct {
    sqlite3 *connection;
    const char *path; /* Borrowed, for messages. */
    jf_error failure;
    sqlite3_stmt *statements[24];
    size_t statement_count;
    /* These guard a reader against a file that was made to harm it. */
    jf_text_set read_tables;
    size_t checked_table_count;
    int64_t most_bytes; /* That a query may give; 0 for a writer. */
    int64_t query_steps;
} jf_database;

typedef struct {
    int type; /* SQLITE_INTEGER and so on. */
    int64_t integer;
    double real;
    const void *bytes;
} jf_sql_value;

#define JF_SQL_INT(value) ((jf_sql_value){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define JF_SQL_REAL(value) ((jf_sql_value){SQLITE_FLOAT, .real = (value)})
#define JF_SQL_TEXT(value) ((jf_sql_value){SQLITE_TEXT, .bytes = (value)})
#define JF_SQL_BLOB(value, length)                                                                 \
    ((jf_sql_value){SQLITE_BLOB, .integer = (int64_t)(length), .bytes = (value)})
#define JF_SQL_VALUES(...)                                                                         \
    (const jf_sql_value[]){__VA_ARGS__}, JF_COUNT_OF(((const jf_sql_value[]){__VA_ARGS__}))

/* The file must exist, but its file system need have no locks. Close the database even if this
 * fails. */
void jf_database_open(jf_database *database, const char *path);

/* The same, but it writes only to undo the last commit of a killed recorder. A query fails if it
 * would run an expression of the file's, or take more work than the file's size explains. The
 * database must stay in place. */
void jf_database_open_to_read(jf_database *database, const char *path);

/* Returns the first failure since it was opened. An open transaction is rolled back. */
jf_status jf_database_close(jf_database *database, jf_error *err);

static inline bool jf_database_ok(const jf_database *database) {
    return database->failure.status == JF_OK;
}

/* Records that the file holds something impossible. */
void jf_database_damaged(jf_database *database, const char *what);
void jf_database_no_memory(jf_database *database);

/* Runs any number of statements that take no values. */
void jf_database_script(jf_database *database, const char *sql);

void jf_database_execute(jf_database *database, const char *sql, const jf_sql_value *values,
                         size_t value_count);

/* Calls visit for each row until one of them fails. */
void jf_database_query(jf_database *database, const char *sql, const jf_sql_value *values,
                       size_t value_count, void (*visit)(void *context, sqlite3_stmt *row),
                       void *context);

/* A copy of a cell, as valid UTF-8. With no memory it is empty, and the database has failed. */
const char *jf_database_text(jf_database *database, sqlite3_stmt *row, int column, jf_arena *arena);

bool jf_database_has_table(jf_database *database, const char *name);

#endif
