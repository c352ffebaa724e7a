/* Runs a fuzz target once on each file of a folder: its seeds, and the inputs that once failed. */
#include <glob.h>
#include <limits.h>

#include "graph/file.h"
#include "support/fuzz.h"

int main(int argc, char **argv) {
    fuzz_require(argc == 2);
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", argv[1]);
    glob_t found;
    fuzz_require(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        fprintf(stderr, "%s\n", found.gl_pathv[i]);
        jf_bytes content;
        fuzz_require(jf_file_map(found.gl_pathv[i], &content, NULL) == JF_OK);
        LLVMFuzzerTestOneInput(content.data, content.size);
        jf_file_unmap(content);
    }
    globfree(&found);
    return 0;
}
