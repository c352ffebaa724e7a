/* What a fuzz target is made of. libFuzzer drives it in `make fuzz`, and replay.c in the tests. */
#ifndef JF_TESTS_FUZZ_H
#define JF_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jouleflow/status.h"
#include "support/folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define fuzz_require(condition)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);               \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* A failure must come with its status and one line of text. */
static inline jf_status fuzz_checked(jf_status status, const jf_error *err) {
    fuzz_require(status == JF_OK ||
                 (err->status == status && *err->message && !strchr(err->message, '\n')));
    return status;
}

static char fuzz_folder_path[] = "/dev/shm/jouleflow-fuzz-XXXXXX";

static inline void remove_fuzz_folder(void) {
    nftw(fuzz_folder_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A folder in memory, which lasts as long as the process. */
static inline const char *fuzz_folder(void) {
    static int is_made;
    if (!is_made++)
        fuzz_require(mkdtemp(fuzz_folder_path) && atexit(remove_fuzz_folder) == 0);
    return fuzz_folder_path;
}

typedef struct {
    char text[128];
} fuzz_path;

/* Writes a file in that folder. */
static inline fuzz_path fuzz_file(const char *name, const void *data, size_t size) {
    fuzz_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", fuzz_folder(), name);
    FILE *file = fopen(path.text, "wb");
    fuzz_require(file && (!size || fwrite(data, size, 1, file) == 1) && fclose(file) == 0);
    return path;
}

#endif
