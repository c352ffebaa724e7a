/* Writing CSV that is safe to open in a spreadsheet, and the same in every locale. */
#ifndef JF_REPORT_CSV_WRITER_H
#define JF_REPORT_CSV_WRITER_H

#include <stdbool.h>
#include <stdio.h>

/* Zero all but the stream, whose error flag tells of any failure. */
typedef struct {
    FILE *out;
    bool is_in_row;
} jf_csv_writer;

/* A text that a spreadsheet would take for a formula gets an apostrophe
 * before it. Controls but for tabs and line ends are spelled out. NULL gives an empty cell. False
 * with no memory. */
bool jf_csv_put_text(jf_csv_writer *csv, const char *text);

/* A figure that is not finite gives an empty cell. */
void jf_csv_put_number(jf_csv_writer *csv, double value);

/* For text that is no user's, or is known to be a number. It must need no quotes. */
void jf_csv_put_plain(jf_csv_writer *csv, const char *text);

void jf_csv_put_flag(jf_csv_writer *csv, bool value);

/* Whether joules are an estimate; empty if they are missing. */
void jf_csv_put_estimated(jf_csv_writer *csv, double joules, bool estimated);

void jf_csv_end_row(jf_csv_writer *csv);

/* Copies a whole table. Unless it is ASCII, it gets the mark by which Excel knows UTF-8. */
void jf_csv_publish(const char *table, FILE *out);

#endif
