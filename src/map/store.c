#include "map/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/folders.h"
#include "base/hash.h"
#include "base/output_path.h"
#include "base/size.h"

#define FORMAT_NAME "jouleflow map "
static const char FORMAT[] = FORMAT_NAME "1";

/* A kill loses this much work. Where a commit is slow, they are spaced out to a tenth of the time.
 */
static const int64_t COMMIT_PERIOD_NS = 250 * JF_NS_PER_MS;
enum { PERIODS_PER_COMMIT = 10 };

/* The ranks of a killed job can outlive their launcher by a second or two. */
enum { LOCK_TRIES = 100, LOCK_PAUSE_US = 50000 };

static const char *folder_of(const jf_store *store) {
    return store->model->options->outputs_folder;
}

/* A file system that has no locks is used without one. */
static jf_status lock_folder(const jf_store *store, jf_error *err) {
    for (int tries = 0; flock(store->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         tries++) {
        if (tries == LOCK_TRIES)
            return jf_fail(err, JF_UNAVAILABLE, "another map is writing to %s", folder_of(store));
        usleep(LOCK_PAUSE_US);
    }
    return JF_OK;
}

jf_status jf_store_open(jf_store *store, const jf_map_model *model, jf_error *err) {
    *store = (jf_store){.model = model, .folder = -1};
    jf_arena *arena = &store->arena;
    const char *folder = folder_of(store);
    char *slashed = jf_arena_printf(arena, "%s/", folder);
    char *work_folder = jf_arena_printf(arena, "%s/.unfinished-map", folder);
    store->checkpoint_path =
        work_folder ? jf_arena_printf(arena, "%s/checkpoint", work_folder) : NULL;
    if (!slashed || !store->checkpoint_path ||
        !JF_ARENA_FILL(arena, store->parts, model->graph->outputs.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < model->graph->outputs.count; i++) {
        store->parts[store->part_count++] =
            (jf_part_file){jf_arena_printf(arena, "%s/%zu.part", work_folder, i), -1};
        if (!store->parts[i].path)
            return jf_fail_memory(err);
    }
    JF_TRY(jf_make_parents(slashed, 0777, err));
    store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0)
        return jf_fail_errno(err, "cannot open the folder %s", folder);
    JF_TRY(lock_folder(store, err));
    store->work_folder = work_folder;
    return mkdir(work_folder, 0777) == 0 || errno == EEXIST
               ? JF_OK
               : jf_fail_errno(err, "cannot write to %s", folder);
}

bool jf_store_has_checkpoint(const jf_store *store) {
    return access(store->checkpoint_path, F_OK) == 0;
}

static jf_status open_parts(jf_store *store, int flags, jf_error *err) {
    for (jf_part_file *part = store->parts; part < store->parts + store->part_count; part++)
        if ((part->descriptor = open(part->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0666)) <
            0)
            return jf_fail_errno(err, "cannot open %s", part->path);
    store->has_begun = true;
    return JF_OK;
}

static bool starts_with(jf_string text, const char *start) {
    return text.length >= strlen(start) && memcmp(text.bytes, start, strlen(start)) == 0;
}

/* Every format begins with a checksum of the rest, and then its name. */
static jf_status check_format(const jf_store *store, jf_cursor *cursor, jf_error *err) {
    const uint64_t checksum = jf_take_number(cursor);
    const bool is_whole =
        !cursor->is_damaged && checksum == jf_hash_bytes(cursor->next, cursor->left);
    const jf_string format = jf_take_string(cursor);
    if (!is_whole || !starts_with(format, FORMAT_NAME))
        return jf_fail(err, JF_BAD_FILE, "%s is damaged", store->checkpoint_path);
    if (format.length != strlen(FORMAT) || !starts_with(format, FORMAT))
        return jf_fail(err, JF_UNSUPPORTED,
                       "the unfinished map in %s is from another release than this Jouleflow %s",
                       folder_of(store), jf_version());
    return JF_OK;
}

static jf_status parse_checkpoint(jf_store *store, jf_cursor *cursor, jf_error *err) {
    JF_TRY(check_format(store, cursor, err));
    jf_line difference;
    if (jf_identity_differs(store->model->identity.text, jf_take_string(cursor), difference))
        return jf_fail(err, JF_BAD_ARGUMENT, "the unfinished map in %s differed in %s",
                       folder_of(store), difference);
    store->is_complete = jf_take_number(cursor);
    for (uint64_t left = jf_take_number(cursor); left > 0 && !cursor->is_damaged; left--) {
        const size_t first = jf_take_number(cursor);
        if (!jf_ranges_add(&store->done, (jf_range){first, jf_take_number(cursor)}))
            return jf_fail_memory(err);
    }
    return jf_cursor_check(cursor, err);
}

jf_status jf_store_resume(jf_store *store, jf_cursor *state, jf_error *err) {
    jf_bytes file;
    JF_TRY(jf_file_map(store->checkpoint_path, &file, err));
    void *copy = jf_parcel_room(&store->checkpoint, file.size);
    if (copy)
        memcpy(copy, file.data, file.size);
    jf_file_unmap(file);
    if (!copy)
        return jf_fail_memory(err);
    *state = (jf_cursor){copy, file.size, false};
    JF_TRY(parse_checkpoint(store, state, err));
    return store->is_complete ? JF_OK : open_parts(store, 0, err);
}

static jf_status sync_folder(const char *path, jf_error *err) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const jf_status status = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL)
                                 ? JF_OK
                                 : jf_fail_errno(err, "cannot write to %s", path);
    if (folder >= 0)
        close(folder);
    return status;
}

static void empty_work_folder(const jf_store *store) {
    DIR *folder = opendir(store->work_folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strstr(entry->d_name, ".part"))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

jf_status jf_store_begin(jf_store *store, jf_error *err) {
    if (store->has_begun)
        return JF_OK;
    if (unlink(store->checkpoint_path) == 0)
        JF_TRY(sync_folder(store->work_folder, err));
    else if (errno != ENOENT)
        return jf_fail_errno(err, "cannot remove %s", store->checkpoint_path);
    empty_work_folder(store);
    return open_parts(store, O_CREAT | O_EXCL, err);
}

/* The parts reach the disk before the checkpoint that vouches for them. */
static jf_status write_checkpoint(jf_store *store, jf_error *err) {
    for (size_t i = 0; i < store->part_count; i++)
        if (fdatasync(store->parts[i].descriptor) != 0)
            return jf_fail_errno(err, "cannot write %s", store->parts[i].path);
    const jf_parcel *parcel = &store->checkpoint;
    const uint64_t checksum =
        jf_hash_bytes(parcel->items + sizeof checksum, parcel->count - sizeof checksum);
    memcpy(parcel->items, &checksum, sizeof checksum);
    JF_TRY(jf_replace_file(store->checkpoint_path, parcel->items, parcel->count, err));
    return sync_folder(store->work_folder, err);
}

static void *commit(void *context) {
    jf_store *store = context;
    const int64_t start_ns = jf_now_ns();
    write_checkpoint(store, &store->commit_outcome);
    const int64_t took_ns = jf_now_ns() - start_ns;
    store->next_commit_ns = start_ns + JF_MAX(COMMIT_PERIOD_NS, PERIODS_PER_COMMIT * took_ns);
    store->has_committed = true;
    return NULL;
}

static jf_status await_commit(jf_store *store, jf_error *err) {
    if (store->is_committing)
        pthread_join(store->committer, NULL);
    store->is_committing = false;
    const jf_status status = store->commit_outcome.status;
    return status == JF_OK ? JF_OK : jf_fail(err, status, "%s", store->commit_outcome.message);
}

jf_status jf_store_is_commit_due(jf_store *store, bool *is_due, jf_error *err) {
    *is_due = false;
    if (store->is_committing && !store->has_committed)
        return JF_OK;
    JF_TRY(await_commit(store, err));
    *is_due = jf_now_ns() >= store->next_commit_ns;
    return JF_OK;
}

jf_status jf_store_commit(jf_store *store, const jf_parcel *state, jf_error *err) {
    JF_TRY(await_commit(store, err));
    jf_parcel *parcel = &store->checkpoint;
    parcel->count = 0;
    jf_parcel_number(parcel, 0);
    jf_parcel_text(parcel, FORMAT);
    jf_parcel_text(parcel, store->model->identity.text);
    jf_parcel_number(parcel, store->is_complete);
    jf_parcel_number(parcel, store->done.count);
    for (size_t i = 0; i < store->done.count; i++) {
        jf_parcel_number(parcel, store->done.items[i].first);
        jf_parcel_number(parcel, store->done.items[i].count);
    }
    void *room = jf_parcel_room(parcel, state->count);
    if (!room || state->out_of_memory)
        return jf_fail_memory(err);
    if (state->count)
        memcpy(room, state->items, state->count);
    store->has_committed = false;
    store->is_committing = pthread_create(&store->committer, NULL, commit, store) == 0;
    return store->is_committing ? JF_OK : write_checkpoint(store, err);
}

jf_status jf_store_publish(jf_store *store, jf_error *err) {
    const bool was_interrupted = store->is_complete;
    if (!was_interrupted) {
        store->is_complete = true;
        JF_TRY(jf_store_commit(store, &(jf_parcel){0}, err));
        JF_TRY(await_commit(store, err));
    }
    for (size_t i = 0; i < store->part_count; i++) {
        const jf_output_path output =
            jf_output_path_of(folder_of(store), store->model->graph->outputs.items[i].name);
        if (rename(store->parts[i].path, output.text) != 0 &&
            !(was_interrupted && errno == ENOENT && access(output.text, F_OK) == 0))
            return jf_fail_errno(err, "cannot write %s", output.text);
    }
    JF_TRY(sync_folder(folder_of(store), err));
    unlink(store->checkpoint_path);
    return JF_OK;
}

void jf_store_close(jf_store *store) {
    await_commit(store, NULL);
    for (size_t i = 0; i < store->part_count; i++)
        if (store->parts[i].descriptor >= 0)
            close(store->parts[i].descriptor);
    if (store->work_folder && !jf_store_has_checkpoint(store)) {
        empty_work_folder(store);
        rmdir(store->work_folder);
    }
    if (store->model && store->folder >= 0)
        close(store->folder);
    free(store->done.items);
    free(store->checkpoint.items);
    jf_arena_free(&store->arena);
}
