#include "record/value_table.h"

#include "record/chunk.h"

void jf_value_table_write(jf_database *database, int64_t run_number,
                          const jf_recorded_values *values, uint8_t *scratch) {
    if (values->count > 0 && !jf_database_has_table(database, "value_chunks"))
        jf_database_script(database, "CREATE TABLE value_chunks (run INTEGER, first_ns INTEGER,"
                                     " last_ns INTEGER, count INTEGER, data BLOB)");
    for (size_t first = 0; first < values->count; first += JF_CHUNK_ITEMS) {
        const jf_recorded_value *items = values->items + first;
        const size_t count = JF_MIN(values->count - first, JF_CHUNK_ITEMS);
        int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            first_ns = JF_MIN(first_ns, items[i].time_ns);
            last_ns = JF_MAX(last_ns, items[i].time_ns);
        }
        const size_t length = jf_encode_values(items, count, scratch);
        jf_database_execute(database, "INSERT INTO value_chunks VALUES (?, ?, ?, ?, ?)",
                            JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(first_ns),
                                          JF_SQL_INT(last_ns), JF_SQL_INT(count),
                                          JF_SQL_BLOB(scratch, length)));
    }
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
} value_loader;

static void visit_values(void *context, sqlite3_stmt *row) {
    const value_loader *from = context;
    const jf_run_info *run = &from->recording->run;
    jf_recorded_values *values = &from->recording->values;
    const size_t first = values->count, count = (size_t)sqlite3_column_int64(row, 0);
    const uint8_t *bytes = sqlite3_column_blob(row, 1);
    const size_t length = (size_t)sqlite3_column_bytes(row, 1);
    const bool fits = count > 0 && count <= length / JF_ITEM_LEAST_BYTES;
    if (fits && !jf_array_reserve(values, first + count)) {
        jf_database_no_memory(from->database);
        return;
    }
    if (!fits || !jf_decode_values(bytes, length, from->recording->labels.count,
                                   values->items + first, count)) {
        jf_database_damaged(from->database, "a chunk of values");
        return;
    }
    for (size_t i = first; i < first + count; i++)
        if (run->start_ns <= values->items[i].time_ns && values->items[i].time_ns <= run->end_ns)
            values->items[values->count++] = values->items[i];
}

void jf_value_table_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    if (jf_database_has_table(database, "value_chunks"))
        jf_database_query(database,
                          "SELECT count, data FROM value_chunks"
                          " WHERE run = ? AND last_ns >= ? AND first_ns <= ? ORDER BY rowid",
                          JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(recording->run.start_ns),
                                        JF_SQL_INT(recording->run.end_ns)),
                          visit_values, &(value_loader){database, recording});
}
