#include "record/ranks.h"

#include <stdlib.h>

#include "base/order.h"

static int compare_processes(const void *left, const void *right) {
    return JF_ORDER(((const jf_process_rank *)left)->process_id,
                    ((const jf_process_rank *)right)->process_id);
}

void jf_sort_process_ranks(jf_recording *recording) {
    if (recording->process_ranks.count > 0)
        qsort(recording->process_ranks.items, recording->process_ranks.count,
              sizeof(jf_process_rank), compare_processes);
}

int64_t jf_rank_of_process(const jf_recording *recording, int64_t process_id) {
    if (recording->process_ranks.count == 0)
        return recording->run.rank;
    const jf_process_rank *found =
        bsearch(&(jf_process_rank){.process_id = process_id}, recording->process_ranks.items,
                recording->process_ranks.count, sizeof *found, compare_processes);
    return found ? found->rank : JF_NO_RANK;
}

bool jf_rank_used_gpu(const jf_recording *recording, int64_t rank, const char *sensor_name) {
    for (size_t i = 0; i < recording->gpu_users.count; i++) {
        const jf_gpu_user *user = &recording->gpu_users.items[i];
        if (strcmp(user->sensor_name, sensor_name) == 0 &&
            jf_rank_of_process(recording, user->process_id) == rank)
            return true;
    }
    return false;
}

void jf_rank_tables_write(jf_database *database, int64_t run_number, const jf_recording *part) {
    if (part->process_ranks.count > 0 && !jf_database_has_table(database, "process_ranks"))
        jf_database_script(database, "CREATE TABLE process_ranks (run INTEGER, process_id INTEGER,"
                                     " rank INTEGER, PRIMARY KEY (run, process_id)) WITHOUT ROWID");
    for (size_t i = 0; i < part->process_ranks.count; i++) {
        const jf_process_rank *process = &part->process_ranks.items[i];
        jf_database_execute(database, "INSERT OR REPLACE INTO process_ranks VALUES (?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(process->process_id),
                                          JF_SQL_INT(process->rank)));
    }
    if (part->gpu_users.count > 0 && !jf_database_has_table(database, "gpu_users"))
        jf_database_script(database,
                           "CREATE TABLE gpu_users (run INTEGER, process_id INTEGER, sensor TEXT,"
                           " PRIMARY KEY (run, process_id, sensor)) WITHOUT ROWID");
    for (size_t i = 0; i < part->gpu_users.count; i++) {
        const jf_gpu_user *user = &part->gpu_users.items[i];
        jf_database_execute(database, "INSERT OR IGNORE INTO gpu_users VALUES (?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(user->process_id),
                                          JF_SQL_TEXT(user->sensor_name)));
    }
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
} rank_loader;

static void visit_process(void *context, sqlite3_stmt *row) {
    const rank_loader *from = context;
    const jf_process_rank process = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    if (process.rank < 0 || process.rank >= JF_MOST_RANKS)
        jf_database_damaged(from->database, "the rank of a process");
    else if (!jf_array_push(&from->recording->process_ranks, process))
        jf_database_no_memory(from->database);
}

static void visit_gpu_user(void *context, sqlite3_stmt *row) {
    const rank_loader *from = context;
    const jf_gpu_user user = {sqlite3_column_int64(row, 0),
                              jf_database_text(from->database, row, 1, &from->recording->arena)};
    if (!jf_array_push(&from->recording->gpu_users, user))
        jf_database_no_memory(from->database);
}

void jf_rank_tables_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    rank_loader from = {database, recording};
    const jf_run_info *run = &recording->run;
    if (run->rank < 0 || run->rank >= JF_MOST_RANKS || run->rank_count < 0 ||
        run->rank_count > JF_MOST_RANKS || run->segment < 0)
        jf_database_damaged(database, "the rank of a run");
    if (jf_database_has_table(database, "process_ranks"))
        jf_database_query(database, "SELECT process_id, rank FROM process_ranks WHERE run = ?",
                          JF_SQL_VALUES(JF_SQL_INT(run_number)), visit_process, &from);
    jf_sort_process_ranks(recording);
    if (jf_database_has_table(database, "gpu_users"))
        jf_database_query(database, "SELECT process_id, sensor FROM gpu_users WHERE run = ?",
                          JF_SQL_VALUES(JF_SQL_INT(run_number)), visit_gpu_user, &from);
}
