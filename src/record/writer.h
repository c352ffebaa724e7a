/* Writing a recording, in parts. */
#ifndef JF_RECORD_WRITER_H
#define JF_RECORD_WRITER_H

#include "record/fold.h"
#include "record/recording.h"

typedef struct jf_writer jf_writer;

/* An earlier file at path is renamed, from "run.jf" to "run~1.jf" or the next free number. One
 * that another writer has yet to finish is refused. */
jf_status jf_writer_create(const char *path, jf_writer **created, jf_error *err);

/* For one of the recorders of a job: with the tag ".3", "run.jf" is "run.3.jf". An earlier file
 * becomes "run~1.3.jf"; or, if this continues its job, "run.3~1.jf", which "run.*.jf" still
 * matches. One that may be in use stays, and the new file takes that last name. It relies on no
 * lock. An empty tag gives jf_writer_create. */
jf_status jf_writer_create_tagged(const char *path, const char *tag, bool continues_job,
                                  jf_writer **created, jf_error *err);

/* Opens a recording to add runs to. It must not be discarded. */
jf_status jf_writer_reopen(const char *path, jf_writer **opened, jf_error *err);

/* The parts after this make a new run. Call it before each of several runs, the first included. */
jf_status jf_writer_next_run(jf_writer *writer, jf_error *err);

/* Sets a key of the current run that is not in jf_run_info. */
jf_status jf_writer_note(jf_writer *writer, const char *key, const char *value, jf_error *err);

const char *jf_writer_path(const jf_writer *writer);
int64_t jf_writer_run_number(const jf_writer *writer);

/* The new name of the earlier file, or NULL if there was none. */
const char *jf_writer_earlier_path(const jf_writer *writer);

/* Commits a part, wholly or not at all. Every part of a run lists the same series. Its labels
 * continue the numbering of the earlier parts. Its run info and its open spans and gaps replace
 * theirs. After a failure the file keeps the earlier parts, and this one can be tried again. */
jf_status jf_writer_append(jf_writer *writer, const jf_recording *part, jf_error *err);

/* Commits a fold in the current run, and gives about how many bytes its interval takes. */
jf_status jf_writer_fold(jf_writer *writer, const jf_fold *fold, int64_t *bytes, jf_error *err);

typedef struct {
    int64_t bytes;
    int64_t used_bytes; /* The rest was freed by folds, and is filled before the file grows. */
} jf_file_size;

jf_status jf_writer_measure(jf_writer *writer, jf_file_size *size, jf_error *err);

/* Gives what is unused back to the file system. */
jf_status jf_writer_shrink(jf_writer *writer, jf_error *err);

void jf_writer_free(jf_writer *writer);

/* Removes the file, and gives the earlier one its name back. It also frees the writer. */
void jf_writer_discard(jf_writer *writer);

#endif
