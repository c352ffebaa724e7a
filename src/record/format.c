#include "record/format.h"

/* Format 1 held one run. Temporary views hide the file's tables, and leave the file as it is. */
#define AS_FIRST_RUN(table)                                                                        \
    "CREATE TEMP VIEW " table " AS SELECT rowid AS rowid, 1 AS run, * FROM main." table ";"

// clang-format off
static const char FORMAT_1_AS_2[] =
    "CREATE TEMP VIEW run AS SELECT 1 AS run, * FROM main.run;"
    AS_FIRST_RUN("series") AS_FIRST_RUN("labels") AS_FIRST_RUN("threads")
    AS_FIRST_RUN("sample_chunks") AS_FIRST_RUN("span_chunks") AS_FIRST_RUN("open_spans")
    AS_FIRST_RUN("counts") AS_FIRST_RUN("warnings");
// clang-format on

typedef struct {
    jf_database *database;
    int version;
} header;

static void visit_header(void *context, sqlite3_stmt *row) {
    header *found = context;
    jf_database *database = found->database;
    found->version = sqlite3_column_int(row, 1);
    if (sqlite3_column_int(row, 0) != JF_APPLICATION_ID)
        jf_error_set(&database->failure, JF_BAD_FILE, "%s is %s", database->path,
                     sqlite3_column_int(row, 2) ? "not a Jouleflow recording" : "empty");
    else if (found->version > JF_FORMAT_VERSION)
        jf_error_set(&database->failure, JF_UNSUPPORTED,
                     "%s has format %d, and Jouleflow %s reads up to %d; upgrade to open it",
                     database->path, found->version, jf_version(), JF_FORMAT_VERSION);
}

int jf_format_check(jf_database *database) {
    header found = {database, 0};
    /* One transaction, in case the recorder is still writing. */
    jf_database_script(database, "BEGIN");
    jf_database_query(database,
                      "SELECT * FROM pragma_application_id(), pragma_user_version(),"
                      " pragma_page_count()",
                      NULL, 0, visit_header, &found);
    if (found.version == 1)
        jf_database_script(database, FORMAT_1_AS_2);
    return found.version;
}

int jf_format_open(jf_database *database, const char *path) {
    jf_database_open_to_read(database, path);
    return jf_format_check(database);
}
