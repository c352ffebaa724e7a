/* What the fuzz targets of the importers share. */
#ifndef JF_TESTS_RECORD_FUZZ_IMPORT_H
#define JF_TESTS_RECORD_FUZZ_IMPORT_H

#include "base/size.h"
#include "record/imported.h"
#include "support/fuzz.h"

static const char *const CSV_NAMES[] = {"samples.csv", "spans.csv", "sensors.csv"};
static const char *const FECOM_NAMES[] = {
    "experiment-1.json", "experiment-2.json",   "skip_calls.json", "perf.txt",
    "nvidia_smi.txt",    "cpu_temperature.txt", "start_times.txt", "execution_log.txt"};

/* Form feeds part the input into files. Those that are empty do not exist, and have no path. */
static inline void write_parts(const uint8_t *data, size_t size, const char *const *names,
                               size_t count, fuzz_path *paths) {
    for (size_t i = 0, start = 0; i < count; i++) {
        const uint8_t *end = start < size ? memchr(data + start, '\f', size - start) : NULL;
        const size_t length = end ? (size_t)(end - data) - start : size - start;
        paths[i] = fuzz_file(names[i], data + start, length);
        if (length == 0 && unlink(paths[i].text) == 0)
            paths[i] = (fuzz_path){""};
        start += length + (end != NULL);
    }
}

/* The analysis takes far longer than the reading, so only some inputs go on to it. */
static inline bool goes_on(jf_status status, const jf_error *err, jf_imported *imported,
                           size_t size) {
    jf_imported_free(imported);
    fuzz_require(fuzz_checked(status, err) != JF_NO_MEMORY);
    return status == JF_OK && size % 16 == 0;
}

/* What an importer accepts must make a recording that opens. */
static inline void require_stored(jf_status status, const jf_error *err, const char *path) {
    if (status != JF_OK)
        fprintf(stderr, "%s\n", err->message);
    fuzz_require(status == JF_OK && unlink(path) == 0);
}

static inline fuzz_path recording_path(void) {
    fuzz_path path;
    snprintf(path.text, sizeof path.text, "%s/run.jf", fuzz_folder());
    return path;
}

#endif
