#include "record/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

jf_numbered_name jf_path_part(jf_arena *arena, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') : path;
    const char *extension = strrchr(name, '.') ? strrchr(name, '.') : "";
    return (jf_numbered_name){jf_arena_text(arena, path, strlen(path) - strlen(extension)),
                              jf_arena_printf(arena, "%s", extension)};
}

const char *jf_path_insert(jf_arena *arena, const char *path, const char *text) {
    const jf_numbered_name name = jf_path_part(arena, path);
    return name.start && name.end ? jf_arena_printf(arena, "%s%s%s", name.start, text, name.end)
                                  : NULL;
}

bool jf_path_can_exist(const char *path) {
    const char *name = basename(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    return strlen(name) <= NAME_MAX && (access(folder, F_OK) == 0 || errno == EACCES);
}

int jf_create_new(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

int jf_create_numbered(jf_arena *arena, jf_numbered_name name, const char **path) {
    for (unsigned number = 1;; number++) {
        *path = name.start && name.end
                    ? jf_arena_printf(arena, "%s~%u%s", name.start, number, name.end)
                    : NULL;
        errno = ENOMEM;
        const int descriptor = *path ? jf_create_new(*path) : -1;
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}
