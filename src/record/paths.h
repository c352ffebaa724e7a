/* The names of recordings, where many recorders share a folder. */
#ifndef JF_RECORD_PATHS_H
#define JF_RECORD_PATHS_H

#include <stdbool.h>

#include "base/arena.h"

/* "a/job.jf" and ".3" give "a/job.3.jf". NULL with no memory. */
const char *jf_path_insert(jf_arena *arena, const char *path, const char *text);

/* Whether its folder exists, and its name is not too long. */
bool jf_path_can_exist(const char *path);

/* A name in two parts, between which "~1", "~2" and so on make others. */
typedef struct {
    const char *start, *end;
} jf_numbered_name;

/* "job.jf" is parted into "job" and ".jf". Either is NULL with no memory. */
jf_numbered_name jf_path_part(jf_arena *arena, const char *path);

/* Creates the first such file that does not exist, which no one else can then choose. Returns its
 * descriptor, or -1 with the cause in errno. */
int jf_create_numbered(jf_arena *arena, jf_numbered_name name, const char **path);

/* Likewise, but fails with EEXIST if there is one. */
int jf_create_new(const char *path);

#endif
