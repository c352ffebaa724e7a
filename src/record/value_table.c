#include "record/value_table.h"

#include <stdlib.h>

#include "base/text_set.h"
#include "record/chunk.h"

/* With no place, it comes last. Returns its bytes. */
static size_t write_chunk(jf_database *database, int64_t run_number, int64_t place,
                          const jf_recorded_value *items, size_t count, uint8_t *scratch) {
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first_ns = JF_MIN(first_ns, items[i].time_ns);
        last_ns = JF_MAX(last_ns, items[i].time_ns);
    }
    const size_t length = jf_encode_values(items, count, scratch);
    jf_database_execute(database,
                        "INSERT INTO value_chunks (rowid, run, first_ns, last_ns, count, data)"
                        " VALUES (nullif(?, 0), ?, ?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_INT(place), JF_SQL_INT(run_number),
                                      JF_SQL_INT(first_ns), JF_SQL_INT(last_ns), JF_SQL_INT(count),
                                      JF_SQL_BLOB(scratch, length)));
    return length;
}

void jf_value_table_write(jf_database *database, int64_t run_number,
                          const jf_recorded_values *values, uint8_t *scratch) {
    if (values->count > 0 && !jf_database_has_table(database, "value_chunks"))
        jf_database_script(database, "CREATE TABLE value_chunks (run INTEGER, first_ns INTEGER,"
                                     " last_ns INTEGER, count INTEGER, data BLOB)");
    for (size_t first = 0; first < values->count; first += JF_CHUNK_ITEMS)
        write_chunk(database, run_number, 0, values->items + first,
                    JF_MIN(values->count - first, JF_CHUNK_ITEMS), scratch);
}

typedef struct {
    jf_database *database;
    size_t label_count;
    jf_recorded_values values;
    JF_ARRAY(int64_t) places; /* Of their chunks. */
} value_loader;

static void visit_values(void *context, sqlite3_stmt *row) {
    value_loader *from = context;
    jf_recorded_values *values = &from->values;
    const size_t count = (size_t)sqlite3_column_int64(row, 0);
    const uint8_t *bytes = sqlite3_column_blob(row, 1);
    const size_t length = (size_t)sqlite3_column_bytes(row, 1);
    const bool fits = jf_chunk_can_hold(length, count);
    if (fits && !(jf_array_reserve(values, values->count + count) &&
                  jf_array_push(&from->places, sqlite3_column_int64(row, 2))))
        jf_database_no_memory(from->database);
    else if (fits && jf_decode_values(bytes, length, from->label_count,
                                      values->items + values->count, count))
        values->count += count;
    else
        jf_database_damaged(from->database, "a chunk of values");
}

void jf_value_table_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    const jf_run_info *run = &recording->run;
    value_loader from = {database, .label_count = recording->labels.count};
    if (jf_database_has_table(database, "value_chunks"))
        jf_database_query(database,
                          "SELECT count, data, rowid FROM value_chunks"
                          " WHERE run = ? AND last_ns >= ? AND first_ns <= ? ORDER BY rowid",
                          JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(run->start_ns),
                                        JF_SQL_INT(run->end_ns)),
                          visit_values, &from);
    size_t kept = 0;
    for (size_t i = 0; i < from.values.count; i++)
        if (run->start_ns <= from.values.items[i].time_ns &&
            from.values.items[i].time_ns <= run->end_ns)
            from.values.items[kept++] = from.values.items[i];
    from.values.count = kept;
    recording->values = from.values;
    free(from.places.items);
}

/* Moves the last of each subject and quantity to the end, and gives where they start. */
static bool gather_last(jf_recorded_values *values, size_t *first) {
    jf_text_set seen = {0};
    bool ok = true;
    *first = values->count;
    for (size_t i = values->count; ok && i-- > 0;) {
        const uint32_t key[] = {values->items[i].subject, values->items[i].quantity};
        const size_t seen_count = seen.texts.count;
        uint32_t number;
        ok = jf_text_set_add(&seen, key, sizeof key, &number);
        if (ok && number == seen_count)
            values->items[--*first] = values->items[i];
    }
    jf_text_set_free(&seen);
    return ok;
}

#define ENDING_WITHIN " FROM value_chunks WHERE run = ? AND last_ns > ? AND last_ns <= ?"

int64_t jf_value_table_thin(jf_database *database, int64_t run_number, int64_t start_ns,
                            int64_t end_ns, size_t label_count, uint8_t *scratch) {
    if (!jf_database_has_table(database, "value_chunks"))
        return 0;
    value_loader from = {database, .label_count = label_count};
    const jf_sql_value number = JF_SQL_INT(run_number), start = JF_SQL_INT(start_ns),
                       end = JF_SQL_INT(end_ns);
    jf_database_query(database, "SELECT count, data, rowid" ENDING_WITHIN " ORDER BY rowid",
                      JF_SQL_VALUES(number, start, end), visit_values, &from);
    jf_database_execute(database, "DELETE" ENDING_WITHIN, JF_SQL_VALUES(number, start, end));
    size_t first, bytes = 0;
    if (!gather_last(&from.values, &first))
        jf_database_no_memory(database);
    /* They take the places of the old chunks, since values are read in the order of those. */
    for (size_t i = 0; i < from.places.count && first < from.values.count;
         i++, first += JF_CHUNK_ITEMS)
        bytes += write_chunk(database, run_number, from.places.items[i], from.values.items + first,
                             JF_MIN(from.values.count - first, JF_CHUNK_ITEMS), scratch);
    free(from.values.items);
    free(from.places.items);
    return (int64_t)bytes;
}
