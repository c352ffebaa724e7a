#include "record/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/journal.h"
#include "record/paths.h"
#include "record/run_list.h"

/* A killed recorder may have left a journal, which the file needs in order to open whole. */
static int rename_with_journal(const char *from, const char *to) {
    if (rename(from, to) != 0)
        return -1;
    rename(jf_journal_of(from).text, jf_journal_of(to).text);
    return 0;
}

/* SQLite stops writing to a file that is renamed, so a writer claims its own with a lock on a byte
 * far from SQLite's. Where the file system has no locks, nothing is claimed. Gives the type of lock
 * that the command leaves or finds. */
static int control_claim(int descriptor, int command, short type) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = INT32_MAX, .l_len = 1};
    return fcntl(descriptor, command, &lock) == 0 ? lock.l_type : F_UNLCK;
}

static jf_status check_unclaimed(const char *path, jf_error *err) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return JF_OK;
    const bool found = control_claim(descriptor, F_OFD_GETLK, F_RDLCK) != F_UNLCK;
    close(descriptor);
    return found ? jf_fail(err, JF_UNAVAILABLE,
                           "another run is recording to %s; choose another name for this one", path)
                 : JF_OK;
}

static jf_status check_is_file(const char *path, jf_error *err) {
    struct stat file;
    return stat(path, &file) == 0 && !S_ISREG(file.st_mode)
               ? jf_fail(err, JF_BAD_ARGUMENT, "cannot record to %s: it is not a file", path)
               : JF_OK;
}

static jf_status set_earlier_aside(jf_claim *claim, jf_numbered_name name, jf_error *err) {
    const char *aside;
    const int descriptor = jf_create_numbered(&claim->arena, name, &aside);
    if (descriptor >= 0 && close(descriptor) == 0 && rename_with_journal(claim->path, aside) == 0) {
        claim->earlier_path = aside;
        return JF_OK;
    }
    const jf_status status = jf_fail_errno(err, "cannot set the earlier %s aside", claim->path);
    if (descriptor >= 0)
        unlink(aside);
    return status;
}

static jf_status create_file(jf_claim *claim, jf_error *err) {
    while ((claim->descriptor = jf_create_new(claim->path)) < 0) {
        if (errno != EEXIST)
            return jf_fail_errno(err, "cannot create %s", claim->path);
        JF_TRY(check_is_file(claim->path, err));
        JF_TRY(check_unclaimed(claim->path, err));
        JF_TRY(set_earlier_aside(claim, jf_path_part(&claim->arena, claim->path), err));
    }
    return JF_OK;
}

/* A writer on another node may hold no lock that shows here, but it commits twice a second. */
static bool may_be_in_use(jf_claim *claim) {
    struct stat file;
    if (check_unclaimed(claim->path, NULL) != JF_OK || stat(claim->path, &file) != 0)
        return true;
    if (time(NULL) - file.st_mtime > JF_SILENT_WRITER_S)
        return false;
    if (access(jf_journal_of(claim->path).text, F_OK) == 0)
        return true;
    jf_run_list runs;
    const jf_listed_run *last = jf_run_list_load(claim->path, &claim->arena, &runs, NULL) == JF_OK
                                    ? &runs.items[runs.count - 1]
                                    : NULL;
    const bool has_ended =
        last && (*last->study ? last->concluded : last->complete || last->failed);
    free(runs.items);
    return !has_ended;
}

/* Whoever creates the marker may move the earlier file. Others, and any that find it in use, take
 * the next free name. */
static jf_status create_among_others(jf_claim *claim, jf_numbered_name aside, jf_error *err) {
    if ((claim->descriptor = jf_create_new(claim->path)) >= 0)
        return JF_OK;
    if (errno != EEXIST)
        return jf_fail_errno(err, "cannot create %s", claim->path);
    JF_TRY(check_is_file(claim->path, err));
    const char *marker = jf_arena_printf(&claim->arena, "%s-moving", claim->path);
    const int marker_descriptor = marker ? jf_create_new(marker) : -1;
    if (marker_descriptor >= 0) {
        close(marker_descriptor);
        if (!may_be_in_use(claim) && set_earlier_aside(claim, aside, NULL) == JF_OK)
            claim->descriptor = jf_create_new(claim->path);
        unlink(marker);
    }
    if (claim->descriptor >= 0)
        return JF_OK;
    claim->earlier_path = NULL;
    const char *wanted = claim->path;
    claim->descriptor =
        jf_create_numbered(&claim->arena, jf_path_part(&claim->arena, wanted), &claim->path);
    return claim->descriptor >= 0 ? JF_OK : jf_fail_errno(err, "cannot create %s", wanted);
}

static jf_status create_tagged(jf_claim *claim, const char *tag, bool continues_job,
                               jf_error *err) {
    jf_numbered_name aside = jf_path_part(&claim->arena, claim->path);
    claim->path = jf_path_insert(&claim->arena, claim->path, tag);
    if (!claim->path || !aside.end)
        return jf_fail_memory(err);
    if (continues_job)
        aside = jf_path_part(&claim->arena, claim->path);
    else
        aside.end = jf_arena_printf(&claim->arena, "%s%s", tag, aside.end);
    return create_among_others(claim, aside, err);
}

static bool name_claim(jf_claim *claim, const char *path) {
    *claim = (jf_claim){.descriptor = -1};
    return (claim->path = jf_arena_text(&claim->arena, path, strlen(path)));
}

jf_status jf_claim_new(jf_claim *claim, const char *path, const char *tag, bool continues_job,
                       jf_error *err) {
    if (!name_claim(claim, path))
        return jf_fail_memory(err);
    JF_TRY(*tag ? create_tagged(claim, tag, continues_job, err) : create_file(claim, err));
    control_claim(claim->descriptor, F_OFD_SETLK, F_WRLCK);
    /* The journal of a file that was deleted would be played back into this one. */
    unlink(jf_journal_of(claim->path).text);
    return JF_OK;
}

jf_status jf_claim_existing(jf_claim *claim, const char *path, jf_error *err) {
    if (!name_claim(claim, path))
        return jf_fail_memory(err);
    JF_TRY(check_unclaimed(path, err));
    claim->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (claim->descriptor < 0)
        return jf_fail_errno(err, "cannot add to %s", path);
    control_claim(claim->descriptor, F_OFD_SETLK, F_WRLCK);
    return JF_OK;
}

void jf_claim_unlock(const jf_claim *claim) {
    control_claim(claim->descriptor, F_OFD_SETLK, F_UNLCK);
}

void jf_claim_undo(jf_claim *claim) {
    if (claim->descriptor >= 0)
        unlink(claim->path);
    if (claim->earlier_path && access(claim->path, F_OK) != 0)
        rename_with_journal(claim->earlier_path, claim->path);
}

void jf_claim_free(jf_claim *claim) {
    if (claim->descriptor >= 0)
        close(claim->descriptor);
    jf_arena_free(&claim->arena);
}
