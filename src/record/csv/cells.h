/* The values in the current row of a table. */
#ifndef JF_RECORD_CSV_CELLS_H
#define JF_RECORD_CSV_CELLS_H

#include "record/csv/table.h"

/* Whether the cell is empty, or holds a word for that, such as NA. */
bool jf_csv_is_missing(const jf_csv_table *table, size_t column);

/* The number times 10^decimals. All numbers of a file must use one decimal mark. */
jf_status jf_csv_number(jf_csv_table *table, size_t column, int decimals, int64_t *scaled,
                        jf_error *err);

/* A cell in seconds, as a time that a recording can hold. */
jf_status jf_csv_time(jf_csv_table *table, size_t column, int64_t *time_ns, jf_error *err);

/* Yes or no, in words or as a number. A missing cell leaves the flag as it is. */
jf_status jf_csv_flag(const jf_csv_table *table, size_t column, bool *flag, jf_error *err);

/* Compares ASCII letters without regard to case or locale. The word is in lower case. */
bool jf_csv_starts_with(const char *text, const char *word);
bool jf_csv_is_word(const char *text, const char *word);

#endif
