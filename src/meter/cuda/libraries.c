/* Two copies of CUPTI in one process get in each other's way, so we look for the one that the
 * program has loaded, or would load. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "meter/cuda/api.h"

enum { OPEN_FLAGS = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE };

static struct {
    jf_cuda_api api;
    bool usable;
} driver;

static struct {
    jf_cupti_api api;
    char failure[512];
} cupti;

static void load_driver(void) {
    jf_cuda_api *api = &driver.api;
    const jf_symbol symbols[] = {JF_CUDA_SYMBOLS(JF_SYMBOL_ENTRY)};
    void *library = dlopen("libcuda.so.1", OPEN_FLAGS);
    driver.usable = library && !jf_vendor_bind(library, symbols, JF_COUNT_OF(symbols));
}

const jf_cuda_api *jf_cuda_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return driver.usable ? &driver.api : NULL;
}

/* What the loaded libraries say. Any of it may be empty. */
typedef struct {
    char cupti[PATH_MAX], runtime_folder[PATH_MAX], packages_folder[PATH_MAX];
    char major_version[8];
} clues;

static int note_library(struct dl_phdr_info *library, size_t bytes, void *context) {
    (void)bytes;
    static const char RUNTIME[] = "/libcudart.so.", PACKAGES[] = "-packages/";
    clues *found = context;
    const char *path = library->dlpi_name;
    const char *runtime = strstr(path, RUNTIME), *packages = strstr(path, PACKAGES);
    if (strstr(path, "/libcupti") && !*found->cupti)
        snprintf(found->cupti, PATH_MAX, "%s", path);
    if (runtime) {
        const char *version = runtime + strlen(RUNTIME);
        snprintf(found->runtime_folder, PATH_MAX, "%.*s", (int)(runtime - path), path);
        snprintf(found->major_version, sizeof found->major_version, "%.*s",
                 (int)strcspn(version, "."), version);
    }
    /* The last is the likeliest to be the framework's: ours come first. */
    if (packages && (runtime || !*found->runtime_folder))
        snprintf(found->packages_folder, PATH_MAX, "%.*s%s", (int)(packages - path), path,
                 PACKAGES);
    return 0;
}

static void *open_below(const char *folder, const char *subfolder, const char *major_version) {
    char pattern[PATH_MAX + 64];
    snprintf(pattern, sizeof pattern, "%s/%s/libcupti.so.%s*", folder, subfolder, major_version);
    glob_t paths;
    if (!*folder || glob(pattern, 0, NULL, &paths) != 0)
        return NULL;
    void *library = dlopen(paths.gl_pathv[0], OPEN_FLAGS);
    globfree(&paths);
    return library;
}

static void *find_cupti(clues *found) {
    static const char *const NAMES[] = {"libcupti.so", "libcupti.so.13", "libcupti.so.12"};
    dl_iterate_phdr(note_library, found);
    if (*found->cupti)
        return dlopen(found->cupti, OPEN_FLAGS);
    const char *major = found->major_version;
    void *library = open_below(found->packages_folder, "nvidia/*/lib", major);
    library = library ? library : open_below(found->runtime_folder, ".", major);
    library = library ? library : open_below(found->runtime_folder, "../extras/CUPTI/lib64", major);
    for (size_t i = 0; !library && i < JF_COUNT_OF(NAMES); i++)
        library = dlopen(NAMES[i], OPEN_FLAGS);
    return library ? library : open_below("/usr/local/cuda", "extras/CUPTI/lib64", major);
}

static void load_cupti(void) {
    static clues found;
    jf_cupti_api *api = &cupti.api;
    const jf_symbol symbols[] = {JF_CUPTI_SYMBOLS(JF_SYMBOL_ENTRY)};
    const char *chosen = secure_getenv("JOULEFLOW_CUPTI");
    const bool is_chosen = chosen && *chosen;
    void *library = is_chosen ? dlopen(chosen, OPEN_FLAGS) : find_cupti(&found);
    const char *missing = library ? jf_vendor_bind(library, symbols, JF_COUNT_OF(symbols)) : NULL;
    if (missing)
        snprintf(cupti.failure, sizeof cupti.failure, "its libcupti has no %s", missing);
    else if (!library && is_chosen)
        snprintf(cupti.failure, sizeof cupti.failure, "JOULEFLOW_CUPTI: %s", dlerror());
    else if (!library)
        snprintf(cupti.failure, sizeof cupti.failure,
                 "libcupti was not found (install it, or give its path in JOULEFLOW_CUPTI)");
}

const jf_cupti_api *jf_cupti(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_cupti);
    return *cupti.failure ? NULL : &cupti.api;
}

const char *jf_cupti_failure(void) {
    return cupti.failure;
}
