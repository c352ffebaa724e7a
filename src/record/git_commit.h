#ifndef JF_RECORD_GIT_COMMIT_H
#define JF_RECORD_GIT_COMMIT_H

#include "base/arena.h"

/* The commit that is checked out in the repository around a file or a folder, or NULL if it cannot
 * be read. It reads HEAD and the refs as files, and so runs nothing that a repository configures.
 */
const char *jf_git_commit(const char *path, jf_arena *arena);

#endif
