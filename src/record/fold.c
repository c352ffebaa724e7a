#include "record/fold.h"

#include "record/reader.h"
#include "record/sum_tables.h"
#include "record/value_table.h"

enum { COUNT_BYTES = 32 };

typedef struct {
    jf_database *database;
    int64_t run_number, start_ns, end_ns;
} interval;

/* In each statement, ?1 is the run, and ?2 and ?3 are the bounds. */
static void execute(interval in, const char *table, const char *sql) {
    if (jf_database_has_table(in.database, table))
        jf_database_execute(in.database, sql,
                            JF_SQL_VALUES(JF_SQL_INT(in.run_number), JF_SQL_INT(in.start_ns),
                                          JF_SQL_INT(in.end_ns)));
}

#define DELETE_CHUNKS(in, table)                                                                   \
    execute(in, table, "DELETE FROM " table " WHERE run = ?1 AND first_ns > ?2 AND last_ns <= ?3")

#define DELETE_SUMS(in, table)                                                                     \
    execute(in, table, "DELETE FROM " table " WHERE run = ?1 AND start_ns >= ?2 AND end_ns <= ?3")

/* The writer lists a thread again with each of its spans. */
static void delete_unused_threads(jf_database *database, int64_t run_number) {
#define UNUSED_IN(table) " AND id NOT IN (SELECT thread FROM " table " WHERE run = ?1)"
#define DELETE_THREADS                                                                             \
    "DELETE FROM threads WHERE run = ?1" UNUSED_IN("span_chunks") UNUSED_IN("open_spans")
    jf_database_execute(database,
                        jf_database_has_table(database, "task_chunks")
                            ? DELETE_THREADS UNUSED_IN("task_chunks")
                            : DELETE_THREADS,
                        JF_SQL_VALUES(JF_SQL_INT(run_number)));
}

/* The sums are new rows, so they are the last of their kind in the interval. */
static int64_t sum_counts(interval in) {
#define COUNTS " FROM counts WHERE run = ?1 AND time_ns > ?2 AND time_ns <= ?3"
    execute(in, "counts",
            "INSERT INTO counts SELECT run, ?3 - (?3 - ?2) / 2, label, total(amount)" COUNTS
            " GROUP BY label");
    const int64_t count = sqlite3_changes(in.database->connection);
    execute(in, "counts",
            "DELETE" COUNTS " AND rowid NOT IN (SELECT max(rowid)" COUNTS " GROUP BY label)");
    return count * COUNT_BYTES;
}

static void sum_gpu_gaps(interval in) {
#define GAPS " FROM gpu_gaps WHERE run = ?1 AND start_ns > ?2 AND end_ns <= ?3"
    execute(in, "gpu_gaps",
            "INSERT INTO gpu_gaps SELECT run, process_id, min(start_ns),"
            " min(min(start_ns) + sum(end_ns - start_ns), ?3), sum(dropped_records)" GAPS
            " GROUP BY process_id");
    execute(in, "gpu_gaps",
            "DELETE" GAPS " AND rowid NOT IN (SELECT max(rowid)" GAPS " GROUP BY process_id)");
}

int64_t jf_fold_write(jf_database *database, int64_t run_number, const jf_fold *fold,
                      uint8_t *scratch) {
    const jf_summed_stretch *summed = fold->sums->summed.items;
    const interval own = {database, run_number, summed->start_ns, summed->end_ns};
    const interval so_far = {database, run_number, fold->summed_from_ns, summed->end_ns};
    DELETE_SUMS(own, "span_sums");
    DELETE_CHUNKS(so_far, "span_chunks");
    DELETE_CHUNKS(so_far, "task_chunks");
    DELETE_CHUNKS(so_far, "gpu_chunks");
    delete_unused_threads(database, run_number);
    sum_gpu_gaps(own);
    if (fold->has_samples) {
        const interval inner = {database, run_number, so_far.start_ns + JF_WINDOW_MARGIN_NS,
                                so_far.end_ns - JF_WINDOW_MARGIN_NS};
        DELETE_SUMS(own, "sample_sums");
        DELETE_CHUNKS(inner, "sample_chunks");
    }
    const int64_t count_bytes = sum_counts(own);
    const int64_t value_bytes = jf_value_table_thin(database, run_number, own.start_ns, own.end_ns,
                                                    fold->sums->labels.count, scratch);
    return count_bytes + value_bytes + jf_sum_tables_write(database, run_number, fold->sums);
}
