#include "record/scripts.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"

jf_script_digest jf_digest_script(const char *content, size_t size) {
    jf_script_digest digest;
    snprintf(digest.text, sizeof digest.text, "%zu-%016" PRIx64, size,
             jf_hash_bytes(content, size));
    return digest;
}

void jf_script_table_write(jf_database *database, int64_t run_number,
                           const jf_recorded_scripts *scripts) {
    if (scripts->count > 0 && !jf_database_has_table(database, "scripts"))
        jf_database_script(database, "CREATE TABLE scripts (run INTEGER, name TEXT, path TEXT,"
                                     " digest TEXT, PRIMARY KEY (run, name, path, digest))"
                                     " WITHOUT ROWID");
    for (size_t i = 0; i < scripts->count; i++) {
        const jf_recorded_script *script = &scripts->items[i];
        jf_database_execute(database, "INSERT OR IGNORE INTO scripts VALUES (?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_TEXT(script->name),
                                          JF_SQL_TEXT(script->path), JF_SQL_TEXT(script->digest)));
    }
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
} script_loader;

static const char *column_text(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static void visit_script(void *context, sqlite3_stmt *row) {
    const script_loader *from = context;
    jf_arena *arena = &from->recording->arena;
    const jf_recorded_script script = {jf_text_valid_utf8(arena, column_text(row, 0)),
                                       jf_arena_printf(arena, "%s", column_text(row, 1)),
                                       jf_arena_printf(arena, "%s", column_text(row, 2))};
    if (!script.name || !script.path || !script.digest ||
        !jf_array_push(&from->recording->scripts, script))
        jf_database_no_memory(from->database);
}

void jf_script_table_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    if (jf_database_has_table(database, "scripts"))
        jf_database_query(database, "SELECT name, path, digest FROM scripts WHERE run = ?",
                          JF_SQL_VALUES(JF_SQL_INT(run_number)), visit_script,
                          &(script_loader){database, recording});
}
