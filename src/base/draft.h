/* Replacing a file in one step, so that a reader or a crash meets the old one or the whole new. */
#ifndef JF_BASE_DRAFT_H
#define JF_BASE_DRAFT_H

#include <limits.h>
#include <stdio.h>

#include "jouleflow/status.h"

typedef struct {
    FILE *file;       /* Write here. A failed write is reported by jf_draft_finish. */
    const char *path; /* Borrowed. */
    char target[PATH_MAX];
    char temporary[PATH_MAX + 48]; /* Empty where the path is written through. */
} jf_draft;

/* Refuses the path of a recording, which nothing replaces. jf_draft_open does so too. */
jf_status jf_draft_check(const char *path, jf_error *err);

/* A link is followed, and the old file's permissions are kept. What cannot be replaced, such as
 * a device or a pipe, is written through. */
jf_status jf_draft_open(jf_draft *draft, const char *path, jf_error *err);

/* Ends a draft that was opened. It takes the path's place if `status` is JF_OK and every write
 * went well. Otherwise it is removed, and the first failure is returned. */
jf_status jf_draft_finish(jf_draft *draft, jf_status status, jf_error *err);

/* Both steps, for content that is already in memory. */
jf_status jf_replace_file(const char *path, const void *content, size_t bytes, jf_error *err);

#endif
