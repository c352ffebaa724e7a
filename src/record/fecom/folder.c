#include "record/fecom/folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/line.h"

/* FECoM's own tree is data/energy-dataset/KIND/CATEGORY/NAME. */
enum { DEEPEST_FOLDER = 6, MOST_FOLDERS = 10000, MOST_NAMED = 3 };

typedef struct {
    const char *path;
    int depth;
} folder;

typedef JF_ARRAY(folder) folder_queue;

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const char PREFIX[] = "experiment-";

static bool names_an_experiment(const char *name) {
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const size_t digits = strspn(name + strlen(PREFIX), "0123456789");
    return digits > 0 && strcmp(name + strlen(PREFIX) + digits, ".json") == 0;
}

static int compare_numbers(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const unsigned long long m = strtoull(a + strlen(PREFIX), NULL, 10);
    const unsigned long long n = strtoull(b + strlen(PREFIX), NULL, 10);
    return m == n ? strcmp(a, b) : (m > n) - (m < n);
}

static bool note_entry(folder in, const char *name, jf_arena *arena, jf_fecom_folder *contents,
                       folder_queue *queue) {
    contents->has_logs |= strcmp(name, "perf.txt") == 0 || strcmp(name, "nvidia_smi.txt") == 0;
    const char *slash = ends_with(in.path, "/") ? "" : "/";
    const char *path = jf_arena_printf(arena, "%s%s%s", in.path, slash, name);
    if (!path)
        return false;
    const char *kept_name = path + strlen(path) - strlen(name);
    struct stat file;
    if (names_an_experiment(name))
        return jf_array_push(&contents->experiments, kept_name);
    if (strstr(name, "experiment") && strstr(name, ".json"))
        contents->other_json = kept_name;
    const bool is_folder = lstat(path, &file) == 0 && S_ISDIR(file.st_mode);
    return !is_folder || in.depth == DEEPEST_FOLDER || queue->count == MOST_FOLDERS ||
           jf_array_push(queue, (folder){path, in.depth + 1});
}

static jf_status list(folder in, jf_arena *arena, jf_fecom_folder *contents, folder_queue *queue,
                      jf_error *err) {
    struct dirent **entries;
    const int count = scandir(in.path, &entries, NULL, versionsort);
    if (count < 0)
        return in.depth > 0 ? JF_OK : jf_fail_errno(err, "cannot read %s", in.path);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        ok = ok && (*name == '.' || note_entry(in, name, arena, contents, queue));
        free(entries[i]);
    }
    free(entries);
    if (contents->experiments.count > 0)
        qsort(contents->experiments.items, contents->experiments.count, sizeof(char *),
              compare_numbers);
    return ok ? JF_OK : jf_fail_memory(err);
}

jf_status jf_fecom_find_folder(const char *given, jf_arena *arena, const char **path,
                               jf_fecom_folder *contents, jf_error *err) {
    *contents = (jf_fecom_folder){0};
    folder_queue queue = {0};
    jf_status status = jf_array_push(&queue, (folder){given, 0}) ? JF_OK : jf_fail_memory(err);
    size_t found = 0;
    jf_line names = "";
    for (size_t i = 0; status == JF_OK && i < queue.count; i++) {
        const folder next = queue.items[i];
        jf_fecom_folder here = {0};
        status = list(next, arena, &here, &queue, err);
        const bool has_files = here.experiments.count > 0 || here.has_logs;
        if (has_files && found < MOST_NAMED)
            jf_line_list(names, next.path);
        if (has_files && found++ == 0) {
            *path = next.path;
            *contents = here;
        } else {
            free(here.experiments.items);
        }
        if (has_files && i == 0)
            break;
    }
    free(queue.items);
    JF_TRY(status);
    if (found == 0)
        return jf_fail(err, JF_BAD_FILE, "%s has no experiment-N.json, perf.txt or nvidia_smi.txt",
                       given);
    if (found > 1)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s holds %zu different experiments, which are not repeats of each other; "
                       "import one at a time, such as %s",
                       given, found, names);
    return JF_OK;
}
