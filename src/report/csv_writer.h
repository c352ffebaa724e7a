/* Writing CSV that is safe to open in a spreadsheet, and the same in every locale. */
#ifndef JF_REPORT_CSV_WRITER_H
#define JF_REPORT_CSV_WRITER_H

#include "report/text_stream.h"

/* It must stay in place from its beginning to its end. */
typedef struct {
    jf_text_stream table;
    bool is_in_row, out_of_memory;
} jf_csv_writer;

jf_status jf_csv_begin(jf_csv_writer *csv, jf_error *err);

/* Copies out the table. Unless it is ASCII, it gets the mark by which Excel knows UTF-8. */
jf_status jf_csv_end(jf_csv_writer *csv, FILE *out, jf_error *err);

/* A text that a spreadsheet would take for a formula gets an apostrophe before it. Controls but for
 * tabs and line ends are spelled out. NULL gives an empty cell. */
void jf_csv_put_text(jf_csv_writer *csv, const char *text);

/* A figure that is not finite gives an empty cell. */
void jf_csv_put_number(jf_csv_writer *csv, double value);

/* For text that is no user's, or is known to be a number. It must need no quotes. */
void jf_csv_put_plain(jf_csv_writer *csv, const char *text);

void jf_csv_put_flag(jf_csv_writer *csv, bool value);

/* Whether joules are an estimate; empty if they are missing. */
void jf_csv_put_estimated(jf_csv_writer *csv, double joules, bool estimated);

void jf_csv_end_row(jf_csv_writer *csv);

#endif
