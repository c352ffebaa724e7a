/* Finding FECoM's files in a folder. */
#ifndef JF_RECORD_FECOM_FOLDER_H
#define JF_RECORD_FECOM_FOLDER_H

#include "base/arena.h"
#include "base/array.h"

/* free(experiments.items) releases it. */
typedef struct {
    JF_ARRAY(const char *) experiments; /* The names experiment-N.json, in numeric order. */
    const char *other_json;             /* One that looks like a renamed experiment; or NULL. */
    bool has_logs;
} jf_fecom_folder;

/* Gives the folder that holds the files: the one given, or the only one below it that has any. The
 * texts are in the arena. */
jf_status jf_fecom_find_folder(const char *given, jf_arena *arena, const char **path,
                               jf_fecom_folder *contents, jf_error *err);

#endif
