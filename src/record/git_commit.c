#include "record/git_commit.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_SYMBOLIC_REFS = 5, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

static const char *joined(jf_arena *arena, const char *folder, const char *name) {
    return !folder || !name ? NULL
           : *name == '/'   ? name
                            : jf_arena_printf(arena, "%s/%s", folder, name);
}

/* Opening a pipe would wait for ever. */
static FILE *open_regular(const char *path) {
    struct stat file;
    return path && stat(path, &file) == 0 && S_ISREG(file.st_mode) ? fopen(path, "re") : NULL;
}

static bool read_line(FILE *file, char line[PATH_MAX]) {
    if (!file || !fgets(line, PATH_MAX, file))
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    return true;
}

static const char *first_line(jf_arena *arena, const char *path) {
    char line[PATH_MAX];
    FILE *file = open_regular(path);
    const bool found = read_line(file, line);
    if (file)
        fclose(file);
    return found ? jf_arena_printf(arena, "%s", line) : NULL;
}

static const char *after(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* In a linked worktree or a submodule, ".git" is a file that names the folder. */
static const char *find_git_folder(jf_arena *arena, const char *start) {
    char folder[PATH_MAX];
    if (!realpath(start, folder))
        return NULL;
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        const char *path = joined(arena, folder, ".git");
        struct stat file;
        if (path && stat(path, &file) == 0)
            return S_ISDIR(file.st_mode)
                       ? path
                       : joined(arena, folder, after(first_line(arena, path), "gitdir: "));
    }
    return NULL;
}

static const char *packed_ref(jf_arena *arena, const char *folder, const char *name) {
    FILE *file = open_regular(joined(arena, folder, "packed-refs"));
    const char *commit = NULL;
    for (char line[PATH_MAX]; !commit && read_line(file, line);) {
        const char *space = strchr(line, ' ');
        if (space && strcmp(space + 1, name) == 0)
            commit = jf_arena_text(arena, line, (size_t)(space - line));
    }
    if (file)
        fclose(file);
    return commit;
}

const char *jf_git_commit(const char *path, jf_arena *arena) {
    const char *own = find_git_folder(arena, path);
    const char *common = joined(arena, own, first_line(arena, joined(arena, own, "commondir")));
    common = common ? common : own;
    const char *value = first_line(arena, joined(arena, own, "HEAD"));
    for (int depth = 0; depth < MOST_SYMBOLIC_REFS && after(value, "ref: refs/"); depth++) {
        const char *name = after(value, "ref: ");
        value = first_line(arena, joined(arena, common, name));
        value = value ? value : packed_ref(arena, common, name);
    }
    const size_t digits = value ? strspn(value, "0123456789abcdef") : 0;
    return (digits == SHA1_DIGITS || digits == SHA256_DIGITS) && !value[digits] ? value : NULL;
}
