#include "base/draft.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

/* A recording is an SQLite file with our application id. One that we may not read goes by its name.
 */
static bool is_recording(const char *path) {
    enum { APPLICATION_ID_OFFSET = 68 };
    static const char SQLITE[] = "SQLite format 3", APPLICATION_ID[4] = {'J', 'F', 'L', 'W'};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return strrchr(path, '.') && strcmp(strrchr(path, '.'), ".jf") == 0;
    char header[APPLICATION_ID_OFFSET + sizeof APPLICATION_ID];
    const bool is_whole = read(file, header, sizeof header) == sizeof header;
    close(file);
    return is_whole && memcmp(header, SQLITE, sizeof SQLITE) == 0 &&
           memcmp(header + APPLICATION_ID_OFFSET, APPLICATION_ID, sizeof APPLICATION_ID) == 0;
}

jf_status jf_draft_check(const char *path, jf_error *err) {
    struct stat old;
    if (stat(path, &old) == 0 && S_ISREG(old.st_mode) && is_recording(path))
        return jf_fail(err, JF_BAD_ARGUMENT, "writing %s would overwrite the recording there",
                       path);
    return JF_OK;
}

/* Whoever opened it goes on writing to the same file, which may have no name at all. */
static bool names_a_descriptor(const char *path) {
    return fnmatch("/dev/std*", path, 0) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 ||
           fnmatch("/proc/*/fd/*", path, 0) == 0;
}

jf_status jf_draft_open(jf_draft *draft, const char *path, jf_error *err) {
    *draft = (jf_draft){.path = path};
    JF_TRY(jf_draft_check(path, err));
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? !S_ISREG(old.st_mode) || names_a_descriptor(path) : lstat(path, &old) == 0) {
        draft->file = fopen(path, "we");
        return draft->file ? JF_OK : jf_fail_errno(err, "cannot write %s", path);
    }
    if (!realpath(path, draft->target))
        snprintf(draft->target, sizeof draft->target, "%s", path);
    /* Not the target's name and more, which may be too long for the file system. */
    const char *slash = strrchr(draft->target, '/');
    snprintf(draft->temporary, sizeof draft->temporary, "%.*s.jouleflow-%d-%" PRIx64 ".part",
             slash ? (int)(slash + 1 - draft->target) : 0, draft->target, (int)syscall(SYS_gettid),
             (uint64_t)jf_now_ns());
    draft->file = fopen(draft->temporary, "wxe");
    if (!draft->file)
        return jf_fail_errno(err, "cannot write %s", path);
    if (exists) /* Some file systems have no permissions to keep. */
        (void)fchmod(fileno(draft->file), old.st_mode & 0777);
    return JF_OK;
}

jf_status jf_draft_finish(jf_draft *draft, jf_status status, jf_error *err) {
    const bool replaces = *draft->temporary;
    if (status == JF_OK && (fflush(draft->file) != 0 || ferror(draft->file) ||
                            (replaces && fsync(fileno(draft->file)) != 0)))
        status = jf_fail_errno(err, "cannot write %s", draft->path);
    if (fclose(draft->file) != 0 && status == JF_OK)
        status = jf_fail_errno(err, "cannot write %s", draft->path);
    if (status == JF_OK && replaces && rename(draft->temporary, draft->target) != 0)
        status = jf_fail_errno(err, "cannot write %s", draft->path);
    if (status != JF_OK && replaces)
        unlink(draft->temporary);
    return status;
}

jf_status jf_replace_file(const char *path, const void *content, size_t bytes, jf_error *err) {
    jf_draft draft;
    JF_TRY(jf_draft_open(&draft, path, err));
    fwrite(content, 1, bytes, draft.file);
    return jf_draft_finish(&draft, JF_OK, err);
}
