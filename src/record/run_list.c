#include "record/run_list.h"

#include <string.h>

#include "base/text.h"
#include "record/format.h"

typedef struct {
    jf_database database;
    jf_arena *arena;
    jf_run_list *runs;
} lister;

static const char *column_text(const lister *from, sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return jf_text_valid_utf8(from->arena, text ? text : "");
}

static void visit_run(void *context, sqlite3_stmt *row) {
    lister *from = context;
    jf_listed_run run = {.number = sqlite3_column_int64(row, 0),
                         .planned_runs = sqlite3_column_int64(row, 5),
                         .job_id = column_text(from, row, 1),
                         .study = column_text(from, row, 2),
                         .parameters = column_text(from, row, 3),
                         .label = column_text(from, row, 8),
                         .position = sqlite3_column_int64(row, 9)};
    const char *outcome = column_text(from, row, 4);
    if (!run.job_id || !run.study || !run.parameters || !run.label || !outcome) {
        jf_database_no_memory(&from->database);
        return;
    }
    run.failed = strcmp(outcome, JF_OUTCOME_FAILED) == 0;
    run.complete = *run.study ? strcmp(outcome, JF_OUTCOME_COMPLETE) == 0
                              : !run.failed && sqlite3_column_int(row, 6);
    run.concluded = sqlite3_column_int(row, 7);
    if (run.number < 1)
        jf_database_damaged(&from->database, "the number of a run");
    else if (!jf_array_push(from->runs, run))
        jf_database_no_memory(&from->database);
}

#define VALUE_OF(key) ", max(CASE key WHEN '" key "' THEN value END)"

jf_status jf_run_list_load(const char *path, jf_arena *arena, jf_run_list *runs, jf_error *err) {
    *runs = (jf_run_list){0};
    lister from = {.arena = arena, .runs = runs};
    jf_format_open(&from.database, path);
    jf_database_query(&from.database,
                      "SELECT run" VALUE_OF("job_id") VALUE_OF("study") VALUE_OF("parameters")
                          VALUE_OF(JF_OUTCOME_KEY) VALUE_OF(JF_PLANNED_RUNS_KEY)
                              VALUE_OF("finished") VALUE_OF(JF_CONCLUDED_KEY) VALUE_OF("label")
                                  VALUE_OF(JF_POSITION_KEY) " FROM run GROUP BY run ORDER BY run",
                      NULL, 0, visit_run, &from);
    JF_TRY(jf_database_close(&from.database, err));
    /* A recorder that has yet to commit has an empty first run. */
    return runs->count > 0 || jf_array_push(runs, (jf_listed_run){1, 0, "", "", "", false, false,
                                                                  false, "", 0})
               ? JF_OK
               : jf_fail_memory(err);
}

size_t jf_run_list_count_complete(const jf_run_list *runs, const char *parameters) {
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        count += runs->items[i].complete &&
                 (!parameters || strcmp(runs->items[i].parameters, parameters) == 0);
    return count;
}
