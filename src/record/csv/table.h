/* A CSV file as rows of known columns. It finds the header and the delimiter by itself. */
#ifndef JF_RECORD_CSV_TABLE_H
#define JF_RECORD_CSV_TABLE_H

#include <csv.h>
#include <stdint.h>

#include "base/array.h"
#include "record/csv/lines.h"

enum { JF_CSV_MOST_COLUMNS = 16, JF_CSV_MOST_CELL_BYTES = 4096 };

typedef struct {
    const char *name; /* In lower case, with underscores between words. */
    const char *unit; /* What may follow a number, perhaps empty; NULL for a column of text. */
    bool is_required;
} jf_csv_column;

typedef struct {
    const jf_csv_column *columns;
    size_t column_count;
    char delimiter;
    char decimal_mark;   /* 0 until it is known. */
    size_t decimal_line; /* The line that showed the mark; 0 if none did. */
    size_t header_line, header_width;
    size_t field_of[JF_CSV_MOST_COLUMNS]; /* SIZE_MAX for a column that the file lacks. */

    /* The current row. Cells have no space around them and no unit
     * after them, and are empty where the row has none. */
    size_t line;
    const char *cells[JF_CSV_MOST_COLUMNS];

    jf_csv_lines lines;
    struct csv_parser parser;
    JF_ARRAY(char) field_texts;
    JF_ARRAY(size_t) field_starts;
    size_t earlier_width; /* Of the row before. */
    bool is_row_complete, lacks_memory;
} jf_csv_table;

/* Reads as far as the header. The path and the columns are borrowed. Close it even on failure. */
jf_status jf_csv_open(jf_csv_table *table, const char *path, const jf_csv_column *columns,
                      size_t column_count, jf_error *err);

/* Moves to the next row that holds anything. */
jf_status jf_csv_next(jf_csv_table *table, bool *found, jf_error *err);

void jf_csv_close(jf_csv_table *table);

static inline bool jf_csv_has(const jf_csv_table *table, size_t column) {
    return table->field_of[column] != SIZE_MAX;
}

/* Straight after opening: an ignored column whose name starts as that of an absent one does, such
 * as update_ms for update_s. NULL if there is none. */
const char *jf_csv_near_miss(const jf_csv_table *table, size_t column);

/* Words a message as: FILE, line N, column NAME: "VALUE" PROBLEM. */
void jf_csv_blame(const jf_csv_table *table, size_t column, jf_error *err, const char *problem, ...)
    JF_PRINTF(4, 5);

#define jf_csv_fail(table, column, err, ...)                                                       \
    (jf_csv_blame((table), (column), (err), __VA_ARGS__), JF_BAD_FILE)

#endif
