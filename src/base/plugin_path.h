#ifndef JF_BASE_PLUGIN_PATH_H
#define JF_BASE_PLUGIN_PATH_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the variable names, which is returned; else NULL, and the file beside this library. The
 * file's name must be a constant of this library. */
static inline const char *jf_plugin_path(const char *variable, const char *file_name,
                                         char path[PATH_MAX]) {
    const char *named = secure_getenv(variable);
    if (named && *named) {
        (void)snprintf(path, PATH_MAX, "%s%s", strchr(named, '/') ? "" : "./", named);
        return named;
    }
    Dl_info library;
    const char *own = dladdr(file_name, &library) ? library.dli_fname : "";
    const char *slash = strrchr(own, '/');
    (void)snprintf(path, PATH_MAX, "%.*s/%s", slash ? (int)(slash - own) : 1, slash ? own : ".",
                   file_name);
    return NULL;
}

#endif
