#include "jouleflow/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/error.h"

jf_status jf_output_write(const char *path, const void *content, size_t bytes, jf_error *err) {
    return jf_replace_file(path, content, bytes, err);
}

jf_status jf_output_check(const char *path, jf_error *err) {
    if (!*path)
        return jf_fail(err, JF_BAD_ARGUMENT, "cannot write a file whose name is empty");
    JF_TRY(jf_draft_check(path, err));
    struct stat old;
    if (stat(path, &old) == 0 && S_ISDIR(old.st_mode))
        return jf_fail(err, JF_BAD_ARGUMENT, "cannot write %s: it is a folder", path);
    /* A link may lead to what is written through, and to open that would already change it. */
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return access(path, W_OK) == 0 || errno == ENOENT
                   ? JF_OK
                   : jf_fail_errno(err, "cannot write %s", path);
    jf_draft trial;
    JF_TRY(jf_draft_open(&trial, path, err));
    (void)jf_draft_finish(&trial, JF_INTERRUPTED, NULL);
    return JF_OK;
}
