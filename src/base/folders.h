#ifndef JF_BASE_FOLDERS_H
#define JF_BASE_FOLDERS_H

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* Creates the folders up to the last slash of a path that is not empty. The path is changed only
 * during the call, or by a failure. */
static inline jf_status jf_make_parents(char *path, mode_t mode, jf_error *err) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, mode) != 0 && errno != EEXIST)
            return jf_fail_errno(err, "cannot create %s", path);
    }
    return JF_OK;
}

#endif
