/* A table that fits a terminal. Too wide a one first cuts long names, then leaves out the columns
 * that matter least, and only then cuts names hard. */
#ifndef JF_REPORT_COLUMNS_H
#define JF_REPORT_COLUMNS_H

#include "base/arena.h"
#include "base/array.h"
#include "jouleflow/report.h"
#include "report/numbers.h"
#include "report/terminal.h"

typedef struct {
    const char *title;
    /* Text stands left, and is cut to at most this width. With 0, the cells are figures, which
     * stand right and are never cut. */
    int widest_text;
    int expendable; /* The highest goes first. With 0, the column always stays. */
    bool is_absent;
    bool stands_left; /* For figures. */
    bool stays_whole; /* For text: it is not cut to fit the terminal. */
} jf_table_column;

typedef struct {
    const char *text;
    jf_tint tint;
    int indent;
} jf_table_cell;

enum { JF_MOST_COLUMNS = 16 };

/* Set the first two fields and zero the rest. A column whose cells are all empty is left out. */
typedef struct {
    const jf_table_column *columns;
    size_t column_count;
    JF_ARRAY(jf_table_cell) cells;
    jf_arena texts;
    bool out_of_memory;
} jf_columns;

/* Each adds the next cell, row by row, and copies its text. */
void jf_columns_add_cell(jf_columns *table, jf_table_cell cell);
void jf_columns_add(jf_columns *table, const char *text);

/* Writes a table in some format, and frees it. False with no memory. */
typedef bool jf_columns_writer(jf_columns *table, const jf_format_options *options, FILE *out);

/* The one for a terminal. */
jf_columns_writer jf_columns_write;

/* Gives each column its width within a line's, which may be 0 for no limit. A column that is left
 * out gets 0. False if there is nothing to write. */
bool jf_columns_measure(const jf_columns *table, int most_width, int *widths);

/* False if it had run out of memory. */
bool jf_columns_free(jf_columns *table);

static inline bool jf_column_stands_left(const jf_table_column *column) {
    return column->widest_text || column->stands_left;
}

#endif
