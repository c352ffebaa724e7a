#include "record/sum_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "record/chunk.h"
#include "record/format.h"
#include "record/ranks.h"
#include "record/varint.h"

enum { NODE_NUMBERS = 7, WORK_NUMBERS = 4, ROW_BYTES = 48 };

// clang-format off
static const char SCHEMA[] =
    "CREATE TABLE span_sums (run INTEGER, start_ns INTEGER, end_ns INTEGER, view INTEGER,"
    " data BLOB, PRIMARY KEY (run, start_ns, view));"
    "CREATE TABLE sample_sums (run INTEGER, series INTEGER, start_ns INTEGER, end_ns INTEGER,"
    " amount REAL, unread_ns INTEGER, PRIMARY KEY (run, series, start_ns)) WITHOUT ROWID;"
    "PRAGMA user_version = " JF_SQL_NUMBER(JF_FORMAT_WITH_SUMS);
// clang-format on

/* Its first series, plus one; 0 for threads. */
static size_t number_of_gpu(const jf_recording *part, const char *name) {
    for (size_t i = 0; name && i < part->series.count; i++)
        if (strcmp(part->series.items[i].series.sensor.name, name) == 0)
            return i + 1;
    return 0;
}

static size_t encode(const jf_recording *part, const jf_span_sums *sums, uint8_t *bytes) {
    uint8_t *next = jf_put_unsigned(jf_put_unsigned(bytes, sums->node_count), sums->work_count);
    for (const jf_summed_node *node = sums->nodes; node < sums->nodes + sums->node_count; node++) {
        const uint64_t numbers[NODE_NUMBERS] = {node->kind + (uint64_t)node->label,
                                                node->parent,
                                                node->rank - JF_NO_RANK,
                                                node->calls,
                                                node->open_ns,
                                                node->own_ns,
                                                node->idle_ns};
        for (size_t i = 0; i < NODE_NUMBERS; i++)
            next = jf_put_unsigned(next, numbers[i]);
    }
    for (const jf_summed_work *work = sums->work; work < sums->work + sums->work_count; work++) {
        const uint64_t numbers[WORK_NUMBERS] = {number_of_gpu(part, work->gpu), work->node,
                                                2 * work->duration_class + work->is_apart,
                                                work->busy_ns};
        for (size_t i = 0; i < WORK_NUMBERS; i++)
            next = jf_put_unsigned(next, numbers[i]);
    }
    return (size_t)(next - bytes);
}

static int64_t write_spans(jf_database *database, int64_t run_number, const jf_recording *part,
                           const jf_span_sums *sums) {
    uint8_t *bytes = calloc(2 + NODE_NUMBERS * sums->node_count + WORK_NUMBERS * sums->work_count,
                            JF_VARINT_MOST_BYTES);
    if (!bytes) {
        jf_database_no_memory(database);
        return 0;
    }
    const size_t length = encode(part, sums, bytes);
    jf_database_execute(database, "INSERT INTO span_sums VALUES (?, ?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(sums->start_ns),
                                      JF_SQL_INT(sums->end_ns), JF_SQL_INT(sums->view),
                                      JF_SQL_BLOB(bytes, length)));
    free(bytes);
    return (int64_t)length + ROW_BYTES;
}

int64_t jf_sum_tables_write(jf_database *database, int64_t run_number, const jf_recording *part) {
    if (part->summed.count == 0 || part->summed.items->intervals.count == 0)
        return 0;
    if (!jf_database_has_table(database, "span_sums"))
        jf_database_script(database, SCHEMA);
    int64_t bytes = 0;
    const jf_summed_stretch *stretch = part->summed.items;
    for (size_t i = 0; i < stretch->intervals.count; i++)
        bytes += write_spans(database, run_number, part, &stretch->intervals.items[i]);
    for (size_t id = 0; id < part->series.count; id++) {
        for (size_t i = 0; i < part->series.items[id].sums.count; i++, bytes += ROW_BYTES) {
            const jf_sample_sum *sum = &part->series.items[id].sums.items[i];
            jf_database_execute(database, "INSERT INTO sample_sums VALUES (?, ?, ?, ?, ?, ?)",
                                JF_SQL_VALUES(JF_SQL_INT(run_number), JF_SQL_INT(id),
                                              JF_SQL_INT(sum->start_ns), JF_SQL_INT(sum->end_ns),
                                              JF_SQL_REAL(sum->amount),
                                              JF_SQL_INT(sum->unread_ns)));
        }
    }
    return bytes;
}

typedef struct {
    jf_database *database;
    jf_recording *recording;
} sum_loader;

static int64_t take_below(jf_varints *from, uint64_t limit) {
    const uint64_t value = jf_take_unsigned(from);
    from->damaged |= value >= limit;
    return value < limit ? (int64_t)value : 0;
}

static void decode_node(jf_varints *from, size_t label_count, size_t index, jf_summed_node *node) {
    const int64_t name = take_below(from, JF_SUMMED_LABEL + label_count);
    node->kind = (jf_summed_kind)JF_MIN(name, JF_SUMMED_LABEL);
    node->label = (uint32_t)(name - node->kind);
    node->parent = (uint32_t)take_below(from, index + 1);
    node->rank = take_below(from, JF_MOST_RANKS - JF_NO_RANK) + JF_NO_RANK;
    node->calls = take_below(from, JF_TIME_LIMIT_NS);
    node->open_ns = take_below(from, JF_TIME_LIMIT_NS);
    node->own_ns = take_below(from, JF_TIME_LIMIT_NS);
    node->idle_ns = take_below(from, JF_TIME_LIMIT_NS);
}

static void decode_work(jf_varints *from, const jf_recording *recording, size_t node_count,
                        jf_summed_work *work) {
    const int64_t gpu = take_below(from, recording->series.count + 1);
    work->gpu = gpu ? recording->series.items[gpu - 1].series.sensor.name : NULL;
    work->node = (uint32_t)take_below(from, node_count);
    const int64_t sort = take_below(from, 2 * JF_DURATION_CLASSES);
    work->duration_class = (uint8_t)(sort / 2);
    work->is_apart = sort % 2;
    work->busy_ns = take_below(from, JF_TIME_LIMIT_NS);
}

static bool follows(const jf_summed_stretch *stretch, const jf_span_sums *sums) {
    const jf_span_sums *last =
        stretch->intervals.count ? &stretch->intervals.items[stretch->intervals.count - 1] : NULL;
    if (sums->view != JF_VIEW_CALLS)
        return last && last->start_ns == sums->start_ns && last->end_ns == sums->end_ns &&
               last->view < sums->view && sums->view < JF_VIEW_COUNT;
    return (last ? last->end_ns : stretch->start_ns) <= sums->start_ns &&
           sums->start_ns < sums->end_ns && sums->end_ns <= stretch->end_ns;
}

static void visit_spans(void *context, sqlite3_stmt *row) {
    const sum_loader *to = context;
    jf_recording *recording = to->recording;
    jf_span_sums sums = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                         .view = (jf_span_view)sqlite3_column_int(row, 2)};
    jf_varints from = {.bytes = sqlite3_column_blob(row, 3)};
    from.length = from.bytes ? (size_t)sqlite3_column_bytes(row, 3) : 0;
    sums.node_count = (size_t)take_below(&from, from.length / NODE_NUMBERS + 1);
    sums.work_count = (size_t)take_below(&from, from.length / WORK_NUMBERS + 1);
    if (!JF_ARENA_FILL(&recording->arena, sums.nodes, sums.node_count) ||
        !JF_ARENA_FILL(&recording->arena, sums.work, sums.work_count)) {
        jf_database_no_memory(to->database);
        return;
    }
    for (size_t i = 0; i < sums.node_count; i++)
        decode_node(&from, recording->labels.count, i, &sums.nodes[i]);
    for (size_t i = 0; i < sums.work_count; i++)
        decode_work(&from, recording, sums.node_count, &sums.work[i]);
    if (from.damaged || from.position != from.length || !follows(recording->summed.items, &sums))
        jf_database_damaged(to->database, "the sums of spans");
    else if (!jf_array_push(&recording->summed.items->intervals, sums))
        jf_database_no_memory(to->database);
}

static void visit_samples(void *context, sqlite3_stmt *row) {
    const sum_loader *to = context;
    const size_t id = (size_t)sqlite3_column_int64(row, 0);
    const jf_sample_sum sum = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                               sqlite3_column_double(row, 3), sqlite3_column_int64(row, 4)};
    jf_recorded_series *series =
        id < to->recording->series.count ? &to->recording->series.items[id] : NULL;
    const int64_t earliest_ns = series && series->sums.count
                                    ? series->sums.items[series->sums.count - 1].end_ns
                                    : -JF_TIME_LIMIT_NS;
    if (!series || sum.start_ns < earliest_ns || sum.end_ns <= sum.start_ns ||
        !jf_time_is_valid(sum.end_ns) || !(fabs(sum.amount) < (double)JF_TIME_LIMIT_NS) ||
        sum.unread_ns < 0 || sum.unread_ns > sum.end_ns - sum.start_ns)
        jf_database_damaged(to->database, "the sums of samples");
    else if (!jf_array_push(&series->sums, sum))
        jf_database_no_memory(to->database);
}

static void visit_stretch(void *context, sqlite3_stmt *row) {
    const sum_loader *to = context;
    jf_recording *recording = to->recording;
    const jf_summed_stretch stretch = {
        sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
        .rank = recording->process_ranks.count > 0 ? JF_NO_RANK : recording->run.rank};
    if (stretch.end_ns <= stretch.start_ns || !jf_time_is_valid(stretch.start_ns) ||
        !jf_time_is_valid(stretch.end_ns))
        jf_database_damaged(to->database, "the time of sums");
    else if (!jf_array_push(&recording->summed, stretch))
        jf_database_no_memory(to->database);
}

void jf_sum_tables_read(jf_database *database, int64_t run_number, jf_recording *recording) {
    if (!jf_database_has_table(database, "span_sums"))
        return;
    sum_loader to = {database, recording};
    const jf_sql_value number = JF_SQL_INT(run_number), start = JF_SQL_INT(recording->run.start_ns),
                       end = JF_SQL_INT(recording->run.end_ns);
    jf_database_query(database,
                      "SELECT min(start_ns), max(end_ns) FROM span_sums WHERE run = ? GROUP BY run",
                      JF_SQL_VALUES(number), visit_stretch, &to);
    if (recording->summed.count == 0)
        return;
    jf_database_query(database,
                      "SELECT start_ns, end_ns, view, data FROM span_sums"
                      " WHERE run = ? AND end_ns > ? AND start_ns < ? ORDER BY start_ns, view",
                      JF_SQL_VALUES(number, start, end), visit_spans, &to);
    jf_database_query(database,
                      "SELECT series, start_ns, end_ns, amount, unread_ns FROM sample_sums"
                      " WHERE run = ? AND end_ns >= ? AND start_ns <= ? ORDER BY series, start_ns",
                      JF_SQL_VALUES(number, start, end), visit_samples, &to);
}
