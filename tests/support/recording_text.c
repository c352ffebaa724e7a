#include "support/recording_text.h"

#include <sqlite3.h>

#include "base/size.h"
#include "record/writer.h"
#include "support/fuzz.h"

enum { MOST_CELLS = 20, MOST_REPEATS = 300, CHUNK_BYTES = 8192, NUMBER_BYTES = 10 };

/* A writer makes some tables only when it has rows for them. */
static void write_every_table(const char *path) {
    jf_recorded_span span = {.task = 1};
    const jf_recording part = {
        .threads = {&(jf_recorded_thread){.spans = {&span, .count = 1}}, .count = 1},
        .values = {&(jf_recorded_value){0}, .count = 1},
        .gpu.gaps = {&(jf_gpu_gap){0}, .count = 1},
        .scripts = {&(jf_recorded_script){0}, .count = 1},
        .process_ranks = {&(jf_process_rank){0}, .count = 1},
        .summed = {&(jf_summed_stretch){.intervals = {&(jf_span_sums){0}, .count = 1}}, .count = 1},
        .gpu_users = {&(jf_gpu_user){0}, .count = 1},
    };
    jf_writer *writer;
    fuzz_require(jf_writer_create(path, &writer, NULL) == JF_OK);
    fuzz_require(jf_writer_append(writer, &part, NULL) == JF_OK);
    jf_writer_free(writer);
}

static int run_first_column(void *database, int count, char **columns, char **names) {
    (void)count, (void)names;
    return sqlite3_exec(database, columns[0], NULL, NULL, NULL);
}

static sqlite3 *open_empty_recording(const char *scratch_path) {
    static unsigned char *empty;
    static sqlite3_int64 bytes;
    sqlite3 *database;
    if (!empty) {
        unlink(scratch_path);
        write_every_table(scratch_path);
        fuzz_require(sqlite3_open(scratch_path, &database) == SQLITE_OK);
        fuzz_require(
            sqlite3_exec(database,
                         "SELECT 'DELETE FROM ' || name FROM sqlite_master WHERE type = 'table'",
                         run_first_column, database, NULL) == SQLITE_OK);
        fuzz_require(sqlite3_exec(database, "PRAGMA page_size = 512; VACUUM", NULL, NULL, NULL) ==
                     SQLITE_OK);
        empty = sqlite3_serialize(database, "main", &bytes, 0);
        sqlite3_close(database);
    }
    unsigned char *copy = sqlite3_malloc64((sqlite3_uint64)bytes);
    fuzz_require(empty && copy && sqlite3_open(":memory:", &database) == SQLITE_OK);
    memcpy(copy, empty, (size_t)bytes);
    fuzz_require(sqlite3_deserialize(database, "main", copy, bytes, bytes,
                                     SQLITE_DESERIALIZE_FREEONCLOSE |
                                         SQLITE_DESERIALIZE_RESIZEABLE) == SQLITE_OK);
    return database;
}

static uint64_t take_number(const char *text, char **end) {
    uint64_t bits;
    if (*text == 'f') {
        memcpy(&bits, &(double){strtod(text + 1, end)}, sizeof bits);
        return __builtin_bswap64(bits);
    }
    bits = strtoull(text, end, 10);
    return *text == '+' || *text == '-' ? bits << 1 ^ -(bits >> 63) : bits;
}

/* Returns the count of items. */
static int64_t bind_chunk(sqlite3_stmt *insert, int place, char *text) {
    uint8_t bytes[CHUNK_BYTES];
    size_t length = 0;
    int64_t count = 0;
    for (char *group; (group = strsep(&text, " "));) {
        const unsigned long repeats = strtoul(group, &group, 10);
        for (unsigned long i = 0; i < JF_MIN(repeats, MOST_REPEATS); i++) {
            for (char *next = group; *next && length + NUMBER_BYTES <= sizeof bytes;) {
                count += *next != ',';
                uint64_t number = take_number(next + 1, &next);
                for (; number >= 0x80; number >>= 7)
                    bytes[length++] = (uint8_t)(number | 0x80);
                bytes[length++] = (uint8_t)number;
            }
        }
    }
    sqlite3_bind_blob(insert, place, bytes, (int)length, SQLITE_TRANSIENT);
    return count;
}

static void bind_plain(sqlite3_stmt *insert, int place, char *text) {
    char *whole_end, *real_end;
    const int64_t whole = strtoll(text, &whole_end, 10);
    const double real = strtod(text, &real_end);
    for (char *line_break = text; (line_break = strchr(line_break, '~'));)
        *line_break = '\n';
    if (*text && !*whole_end)
        sqlite3_bind_int64(insert, place, whole);
    else if (*text && !*real_end)
        sqlite3_bind_double(insert, place, real);
    else
        sqlite3_bind_text(insert, place, text, -1, SQLITE_STATIC);
}

static sqlite3_stmt *prepare_insert(sqlite3 *database, const char *table, int cell_count) {
    static const char MARKS[2 * MOST_CELLS] = "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?";
    char sql[256];
    sqlite3_snprintf(sizeof sql, sql, "INSERT OR REPLACE INTO \"%.40w\" VALUES (%.*s)", table,
                     2 * cell_count - 1, MARKS);
    sqlite3_stmt *insert;
    sqlite3_prepare_v2(database, sql, -1, &insert, NULL);
    return insert;
}

static void insert_row(sqlite3 *database, char *line) {
    const char *table = strsep(&line, "|");
    char *cells[MOST_CELLS];
    int cell_count = 0, count_place = 0;
    while (line && cell_count < MOST_CELLS)
        cells[cell_count++] = strsep(&line, "|");
    sqlite3_stmt *insert = cell_count ? prepare_insert(database, table, cell_count) : NULL;
    if (!insert)
        return;
    for (int place = 1; place <= cell_count; place++) {
        char *cell = cells[place - 1];
        if (*cell == '?') {
            count_place = place;
        } else if (*cell == '=') {
            sqlite3_bind_int64(insert, count_place, bind_chunk(insert, place, cell + 1));
            count_place = 0;
        } else {
            bind_plain(insert, place, cell);
        }
    }
    sqlite3_step(insert);
    sqlite3_finalize(insert);
}

void write_recording_text(const char *path, char *text) {
    sqlite3 *database = open_empty_recording(path);
    while (text)
        insert_row(database, strsep(&text, "\n"));
    sqlite3_int64 bytes;
    const unsigned char *content =
        sqlite3_serialize(database, "main", &bytes, SQLITE_SERIALIZE_NOCOPY);
    FILE *file = fopen(path, "wb");
    fuzz_require(content && file && fwrite(content, (size_t)bytes, 1, file) == 1 &&
                 fclose(file) == 0);
    sqlite3_close(database);
}
