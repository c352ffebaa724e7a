/* The files that SQLite looks for beside a recording. */
#ifndef JF_RECORD_JOURNAL_H
#define JF_RECORD_JOURNAL_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

/* A file that has not changed for this long has no writer. It is longer than NFS keeps a file's
 * times, with room for clocks that differ. */
enum { JF_SILENT_WRITER_S = 120 };

typedef struct {
    char text[PATH_MAX + sizeof "-journal"];
} jf_side_path;

jf_side_path jf_journal_of(const char *path);

/* Refuses any that no recorder can have left, and that SQLite would be harmed by or do harm with.
 */
jf_status jf_journal_check(const char *path, jf_error *err);

/* Whether a killed recorder left one. It waits out a commit that is under way. */
bool jf_journal_is_abandoned(const char *path);

#endif
