#include "record/run_list.h"

#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/format.h"
#include "record/ranks.h"

typedef struct {
    jf_database database;
    jf_arena *arena;
    jf_run_list *runs;
} lister;

static const char *column_text(lister *from, sqlite3_stmt *row, int column) {
    return jf_database_text(&from->database, row, column, from->arena);
}

/* The reader refuses what is out of range. Until then, it must only not overflow. */
static int64_t column_within(sqlite3_stmt *row, int column, int64_t least, int64_t most) {
    const int64_t value = sqlite3_column_int64(row, column);
    return JF_MIN(JF_MAX(value, least), most);
}

static void read_place(lister *from, sqlite3_stmt *row, jf_listed_run *run) {
    const int64_t most_ns = JF_TIME_LIMIT_NS;
    run->finished = sqlite3_column_int(row, 6);
    run->node_id = column_text(from, row, 10);
    run->allocation = column_text(from, row, 11);
    run->program = column_text(from, row, 12);
    run->rank = column_within(row, 13, 0, JF_MOST_RANKS);
    run->rank_count = column_within(row, 14, 0, JF_MOST_RANKS);
    run->segment = column_within(row, 15, 0, JF_MOST_RANKS);
    run->start_ns = column_within(row, 16, -most_ns, most_ns);
    run->end_ns = column_within(row, 17, run->start_ns, JF_MIN(run->start_ns + most_ns, most_ns));
    run->started_unix_ns = column_within(row, 18, 0, most_ns);
    if (run->started_unix_ns == 0)
        run->started_unix_ns = column_within(row, 19, 0, most_ns / JF_NS_PER_S) * JF_NS_PER_S;
    run->job_id_recurs = sqlite3_column_int(row, 20);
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
    read_place(from, row, &run);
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

// clang-format off
static const char RUNS[] = "SELECT run"
    VALUE_OF("job_id") VALUE_OF("study") VALUE_OF("parameters") VALUE_OF(JF_OUTCOME_KEY)
    VALUE_OF(JF_PLANNED_RUNS_KEY) VALUE_OF("finished") VALUE_OF(JF_CONCLUDED_KEY) VALUE_OF("label")
    VALUE_OF(JF_POSITION_KEY) VALUE_OF("node_id") VALUE_OF("allocation") VALUE_OF("program")
    VALUE_OF("rank") VALUE_OF("rank_count") VALUE_OF("segment") VALUE_OF("start_ns")
    VALUE_OF("end_ns") VALUE_OF("started_unix_ns") VALUE_OF("started_unix_s")
    VALUE_OF("job_id_recurs") " FROM run GROUP BY run ORDER BY run";
// clang-format on

jf_status jf_run_list_load(const char *path, jf_arena *arena, jf_run_list *runs, jf_error *err) {
    *runs = (jf_run_list){0};
    lister from = {.arena = arena, .runs = runs};
    jf_format_open(&from.database, path);
    jf_database_query(&from.database, RUNS, NULL, 0, visit_run, &from);
    JF_TRY(jf_database_close(&from.database, err));
    /* A recorder that has yet to commit has an empty first run. */
    const jf_listed_run empty = {.number = 1,
                                 .job_id = "",
                                 .study = "",
                                 .parameters = "",
                                 .label = "",
                                 .node_id = "",
                                 .allocation = "",
                                 .program = ""};
    return runs->count > 0 || jf_array_push(runs, empty) ? JF_OK : jf_fail_memory(err);
}

size_t jf_run_list_count_complete(const jf_run_list *runs, const char *parameters) {
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        count += runs->items[i].complete &&
                 (!parameters || strcmp(runs->items[i].parameters, parameters) == 0);
    return count;
}
