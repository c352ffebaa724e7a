/* The cells of a CSV file, as text. */
#ifndef JF_OPS_TEXT_CSV_ROWS_H
#define JF_OPS_TEXT_CSV_ROWS_H

#include "ops/text/files.h"

typedef struct {
    size_t line; /* Where it starts, from 1. */
    size_t first_cell, cell_count;
    size_t filled_count; /* Its cells up to the last that is not empty. */
} jf_cell_row;

typedef struct {
    /* Set by the caller. */
    char delimiter; /* 0 to take it from the first row. */
    size_t skipped_lines;
    bool commas_may_be_decimal; /* Otherwise a comma beside another delimiter is ambiguous. */
    bool commas_are_decimal;

    JF_ARRAY(jf_cell_row) rows; /* From the first that holds anything to the last. */
    JF_ARRAY(size_t) cell_starts;
    jf_text_buffer texts;
} jf_csv_rows;

/* Free the rows even if this fails. */
jf_status jf_csv_rows_read(const jf_text_file *file, jf_csv_rows *rows, jf_error *err);
void jf_csv_rows_free(jf_csv_rows *rows);

/* Empty past the row's end. */
static inline const char *jf_csv_rows_cell(const jf_csv_rows *rows, const jf_cell_row *row,
                                           size_t column) {
    return column < row->cell_count
               ? rows->texts.items + rows->cell_starts.items[row->first_cell + column]
               : "";
}

#endif
