/* The lines of a UTF-8 file or pipe, in bounded memory. They may end in LF, CR LF or CR. */
#ifndef JF_RECORD_CSV_LINES_H
#define JF_RECORD_CSV_LINES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { JF_CSV_MOST_ROW_BYTES = 1 << 20 };

typedef struct {
    const char *path; /* Borrowed. */
    int descriptor;
    bool is_regular, is_drained, follows_return;
    char *buffer;
    size_t next, end; /* The part of the buffer that is not yet given out. */

    /* The current line, without its ending or a byte order mark. NULL past the last. */
    const char *text;
    size_t length, number;
    bool has_ending;
} jf_csv_lines;

/* Close it even if this fails. */
jf_status jf_csv_lines_open(jf_csv_lines *lines, const char *path, jf_error *err);
jf_status jf_csv_lines_next(jf_csv_lines *lines, jf_error *err);
void jf_csv_lines_close(jf_csv_lines *lines);

#endif
