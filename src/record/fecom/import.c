#include "record/fecom/import.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/line.h"
#include "base/options.h"
#include "base/size.h"
#include "base/text.h"
#include "record/fecom/folder.h"
#include "record/identity.h"
#include "record/run_limits.h"

static const char *const KINDS[] = {"data-size", "method-level", "project-level",
                                    "local-execution"};
static const char *const INPUT_ENDINGS[] = {".json", ".txt"};

enum { MOST_NAMED = 10 };

static const char *find_kind(const char *text, size_t length) {
    for (size_t i = 0; i < JF_COUNT_OF(KINDS); i++)
        if (strlen(KINDS[i]) == length && strncmp(KINDS[i], text, length) == 0)
            return KINDS[i];
    return NULL;
}

/* FECoM keeps an experiment in KIND/CATEGORY/NAME. Returns where that begins, or NULL. */
static const char *find_kind_in_path(const char *path) {
    const char *found = NULL;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (find_kind(slash + 1, strcspn(slash + 1, "/")))
            found = slash + 1;
    return found;
}

static jf_status read_file(jf_fecom_import *import, const char *path, jf_error *err) {
    json_t *records;
    JF_TRY(jf_fecom_load_json(path, &records, err));
    const jf_status status =
        records && !json_is_array(records)
            ? jf_fail(err, JF_BAD_FILE, "it is not a list of records, as an experiment file is")
            : jf_fecom_read_experiment(import, records, err);
    json_decref(records);
    if (status != JF_OK)
        jf_error_prefix(err, "%s", path);
    return status;
}

/* These lists only explain what is absent, so one that cannot be read does not stop the import. */
static jf_status warn_of_listed_calls(jf_fecom_import *import, const char *folder, const char *name,
                                      const char *consequence, jf_error *err) {
    jf_recording *shared = &import->shared;
    const char *path = jf_arena_printf(&shared->arena, "%s/%s", folder, name);
    json_t *list;
    if (!path)
        return jf_fail_memory(err);
    if (access(path, F_OK) != 0)
        return JF_OK;
    jf_status status = jf_fecom_check_found(path, NULL);
    if (status == JF_OK)
        status = jf_fecom_load_json(path, &list, NULL);
    if (status == JF_NO_MEMORY)
        return jf_fail_memory(err);
    if (status != JF_OK)
        return jf_import_warn(shared, err, "%s cannot be read. If it lists calls, %s", name,
                              consequence);
    const size_t count = json_array_size(list);
    jf_line names = "";
    for (size_t i = 0; i < JF_MIN(count, MOST_NAMED); i++)
        if (json_is_string(json_array_get(list, i)))
            jf_line_list(names, json_string_value(json_array_get(list, i)));
    json_decref(list);
    if (count == 0)
        return JF_OK;
    return jf_import_warn(shared, err, "%s lists %zu %s%s%s%s: %s", name, count,
                          count == 1 ? "name" : "names", *names ? " (" : "", names,
                          !*names              ? ""
                          : count > MOST_NAMED ? ", ...)"
                                               : ")",
                          consequence);
}

static jf_status read_experiments(jf_fecom_import *import, const char *folder,
                                  const jf_fecom_folder *contents, jf_error *err) {
    jf_recording *shared = &import->shared;
    jf_line empty_names = "";
    size_t empty_count = 0;
    for (size_t i = 0; i < contents->experiments.count; i++) {
        const char *name = contents->experiments.items[i];
        const char *path = jf_arena_printf(&shared->arena, "%s/%s", folder, name);
        const size_t earlier_runs = import->result->runs.count;
        JF_TRY(path ? jf_fecom_check_found(path, err) : jf_fail_memory(err));
        JF_TRY(read_file(import, path, err));
        if (import->result->runs.count == earlier_runs && empty_count++ < MOST_NAMED)
            jf_line_list(empty_names, name);
    }
    if (import->result->runs.count == 0)
        return jf_fail(err, JF_BAD_FILE, "every experiment file in %s is empty", folder);
    if (empty_count > 0)
        JF_TRY(jf_import_warn(shared, err, "Skipped %zu empty experiment %s: %s%s.", empty_count,
                              empty_count == 1 ? "file" : "files", empty_names,
                              empty_count > MOST_NAMED ? " and others" : ""));
    if (contents->other_json)
        JF_TRY(jf_import_warn(shared, err, "Skipped %s, which is not named experiment-N.json.",
                              contents->other_json));
    JF_TRY(warn_of_listed_calls(import, folder, "skip_calls.json",
                                "FECoM stopped recording them once one was too short, so their "
                                "rows lack the later calls, and their means per run are too low.",
                                err));
    return warn_of_listed_calls(import, folder, "excluded_calls.json",
                                "FECoM could not run them, so they have no rows.", err);
}

/* Gives the path of the file or the folder that was read. */
static jf_status read_source(jf_fecom_import *import, const char **path, jf_error *err) {
    struct stat source;
    if (stat(*path, &source) != 0)
        return jf_fail_errno(err, "cannot open %s", *path);
    if (!S_ISDIR(source.st_mode)) {
        const char *ending = strrchr(*path, '.');
        if (ending && strcmp(ending, ".txt") == 0)
            return jf_fail(err, JF_BAD_ARGUMENT, "%s is a raw log; import its folder", *path);
        JF_TRY(read_file(import, *path, err));
        return import->result->runs.count ? JF_OK : jf_fail(err, JF_BAD_FILE, "%s is empty", *path);
    }
    jf_fecom_folder contents;
    jf_status status = jf_fecom_find_folder(*path, &import->shared.arena, path, &contents, err);
    if (status == JF_OK)
        status = contents.experiments.count ? read_experiments(import, *path, &contents, err)
                                            : jf_fecom_read_logs(import, *path, err);
    free(contents.experiments.items);
    return status;
}

static jf_status describe_runs(jf_fecom_import *import, const char *program, jf_error *err) {
    program = jf_text_valid_utf8(&import->shared.arena, program);
    for (size_t i = 0; i < import->result->runs.count; i++) {
        jf_recording *recording = &import->result->runs.items[i];
        jf_run_info *run = &recording->run;
        if (!program || !jf_run_identify(run, &recording->arena))
            return jf_fail_memory(err);
        run->program = program;
        run->started_unix_s = run->start_ns / JF_NS_PER_S;
        run->cpu.name = run->study = run->parameters = "";
        run->finished = run->direct = 1;
        for (size_t warning = 0; warning < import->shared.warnings.count; warning++)
            JF_TRY(jf_import_warn(recording, err, "%s", import->shared.warnings.items[warning]));
    }
    return JF_OK;
}

static jf_status make_runs(jf_fecom_import *import, const jf_import_fecom_options *options,
                           jf_error *err) {
    const char *path = options->source_path;
    JF_TRY(read_source(import, &path, err));
    for (size_t i = 0; i < import->result->runs.count; i++)
        JF_TRY(jf_check_limits(&import->result->runs.items[i], path, err));
    char absolute[PATH_MAX];
    if (realpath(path, absolute))
        path = absolute;
    const char *from_kind = find_kind_in_path(path), *slash = strrchr(path, '/');
    const char *kind = options->kind ? options->kind
                       : from_kind   ? find_kind(from_kind, strcspn(from_kind, "/"))
                                     : NULL;
    const bool is_series = kind ? strcmp(kind, KINDS[0]) == 0 : jf_fecom_looks_like_series(import);
    if (is_series && !kind)
        JF_TRY(jf_import_warn(&import->shared, err,
                              "One name is called with ever larger arguments, so this is taken as "
                              "a data-size series. `--kind method-level` would give it one row."));
    JF_TRY(jf_fecom_add_spans(import, is_series, err));
    return describe_runs(import, from_kind ? from_kind : slash ? slash + 1 : path, err);
}

static jf_status check_options(const jf_import_fecom_options *options, const char *path,
                               jf_error *err) {
    if (!path || !options->source_path)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "an import needs the paths of FECoM's files and of the recording");
    if (options->kind && !find_kind(options->kind, strlen(options->kind)))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "there is no kind \"%s\"; choose method-level, project-level or data-size",
                       options->kind);
    /* Recording to one of FECoM's files would rename it. */
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < JF_COUNT_OF(INPUT_ENDINGS); i++)
        if (strcmp(ending, INPUT_ENDINGS[i]) == 0)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "%s is named like FECoM's files; give the recording a name in .jf",
                           path);
    return JF_OK;
}

jf_status jf_read_fecom(const jf_import_fecom_options *options, const char *path,
                        jf_imported *imported, jf_error *err) {
    jf_import_fecom_options copy;
    JF_TRY(jf_options_copy(&copy, sizeof copy, options, err));
    JF_TRY(check_options(&copy, path, err));
    jf_fecom_import import = {.result = imported};
    const jf_status status = make_runs(&import, &copy, err);
    jf_arena_adopt(&imported->texts, &import.shared.arena);
    free(import.calls.items);
    jf_recording_free(&import.shared);
    return status;
}
