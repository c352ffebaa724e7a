/* Where --save-outputs puts an output. */
#ifndef JF_BASE_OUTPUT_PATH_H
#define JF_BASE_OUTPUT_PATH_H

#include <limits.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX + NAME_MAX + sizeof "/%2F.npy"];
} jf_output_path;

/* A slash in the name becomes %2F, and a percent sign %25, so each output has a file of its own
 * inside the folder. With no slash, and an ending after it, ".." is harmless. */
static inline jf_output_path jf_output_path_of(const char *folder, const char *name) {
    char escaped[NAME_MAX + sizeof "%2F"] = "";
    size_t used = 0;
    for (const char *c = name; *c && used < NAME_MAX; c++)
        used += (size_t)snprintf(escaped + used, sizeof escaped - used,
                                 *c == '/' || *c == '%' ? "%%%02X" : "%c", *c);
    /* A name that was cut short is too long with its ending, so the system refuses it. */
    jf_output_path path;
    snprintf(path.text, sizeof path.text, "%.*s/%s.npy", PATH_MAX - 1, folder, escaped);
    return path;
}

#endif
