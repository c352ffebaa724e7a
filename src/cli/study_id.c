#include "cli/study_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"

static void add_bytes(uint64_t *hash, const void *bytes, size_t length) {
    *hash = jf_hash_mix(*hash + 1) ^ jf_hash_bytes(bytes, length);
}

static void add_texts(uint64_t *hash, const char *const *texts, size_t count) {
    add_bytes(hash, &count, sizeof count);
    for (size_t i = 0; i < count; i++)
        add_bytes(hash, texts[i], strlen(texts[i]));
}

static void add_contents(uint64_t *hash, const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return;
    char block[4096];
    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        add_bytes(hash, block, length);
    fclose(file);
}

/* Other files that a command names may be its own outputs. */
static bool names_a_script(const char *word) {
    const char *dot = strrchr(word, '.');
    return dot &&
           (strcmp(dot, ".py") == 0 || strcmp(dot, ".ipynb") == 0 || strcmp(dot, ".sh") == 0);
}

study_id study_id_of(const run_options *options, const grid *points) {
    uint64_t hash = 0;
    for (size_t point = 0; point < points->point_count; point++) {
        char **words = grid_fill(points, point, options->job);
        for (char **word = words; word && *word; word++) {
            add_bytes(&hash, *word, strlen(*word));
            if (names_a_script(*word) || (word == words && options->kind == RUN_SCRIPT))
                add_contents(&hash, *word);
        }
        grid_free_words(words);
    }
    add_texts(&hash, options->parameters, options->parameter_count);
    add_texts(&hash, options->libraries, options->library_count);
    add_texts(&hash, options->isolated, options->isolated_count);
    add_texts(&hash, &options->python, options->python != NULL);
    const long switches[] = {options->ops, options->sync, options->isolated_calls};
    add_bytes(&hash, switches, sizeof switches);
    if (options->meter.label && *options->meter.label)
        add_texts(&hash, &options->meter.label, 1);
    if (options->meter.gpus)
        add_texts(&hash, &options->meter.gpus, 1);
    const double watched[] = {options->meter.process_id, options->duration_s};
    if (options->meter.process_id)
        add_bytes(&hash, watched, sizeof watched);
    study_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, hash);
    return id;
}
