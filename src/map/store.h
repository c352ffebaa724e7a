/* The folder of outputs, and inside it that of an unfinished map: a draft of each output, and a
 * checkpoint that says which units the drafts hold. */
#ifndef JF_MAP_STORE_H
#define JF_MAP_STORE_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "map/message.h"
#include "map/model.h"
#include "map/ranges.h"

/* A file that becomes an output. */
typedef struct {
    char *path;
    int descriptor; /* -1 until the store has begun. */
} jf_part_file;

typedef struct {
    const jf_map_model *model;
    jf_arena arena;
    char *work_folder, *checkpoint_path;
    int folder; /* Locked, or -1. */
    jf_part_file *parts;
    size_t part_count;
    bool has_begun;
    jf_ranges done;
    bool is_complete; /* The parts are whole, and only have to be renamed. */

    pthread_t committer;
    bool is_committing;
    _Atomic bool has_committed;
    jf_parcel checkpoint;
    jf_error commit_outcome;
    int64_t next_commit_ns;
} jf_store;

/* Creates and locks the folder. Close a zeroed store, or one that failed to open, like any other.
 */
jf_status jf_store_open(jf_store *store, const jf_map_model *model, jf_error *err);

bool jf_store_has_checkpoint(const jf_store *store);

/* Reads the checkpoint, which must be of the same identity. Points state at what the work saved,
 * which lasts until the first commit. */
jf_status jf_store_resume(jf_store *store, jf_cursor *state, jf_error *err);

/* Before the first write to a part. Only now is an earlier checkpoint given up. */
jf_status jf_store_begin(jf_store *store, jf_error *err);

/* Fails if a commit did. */
jf_status jf_store_is_commit_due(jf_store *store, bool *is_due, jf_error *err);

/* Starts to make the finished units durable, with the work's state, on a thread of its own. */
jf_status jf_store_commit(jf_store *store, const jf_parcel *state, jf_error *err);

/* Puts the whole parts in place of the outputs, and removes the rest. */
jf_status jf_store_publish(jf_store *store, jf_error *err);

/* Waits for any commit. */
void jf_store_close(jf_store *store);

#endif
