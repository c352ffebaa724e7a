/* Opening a report: choosing the runs, and analysing each. */
#include <stdlib.h>
#include <string.h>

#include "analysis/repeats.h"
#include "base/options.h"
#include "base/size.h"
#include "record/reader.h"
#include "record/run_list.h"

static jf_status parse_key(const char *by, jf_row_key *key, jf_error *err) {
    static const char *const names[] = {
        [JF_BY_NAME] = "name", [JF_BY_SITE] = "site", [JF_BY_TYPE] = "type", [JF_BY_TREE] = "tree"};
    for (size_t i = 0; i < JF_COUNT_OF(names); i++) {
        if (!by || strcmp(by, names[i]) == 0) {
            *key = (jf_row_key)i;
            return JF_OK;
        }
    }
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "rows cannot be by \"%s\"; choose name, site, type or tree", by);
}

static jf_status analyse(jf_source *source, jf_row_key key, jf_error *err) {
    jf_report *summary = source->summary = calloc(1, sizeof *summary);
    if (!summary)
        return jf_fail_memory(err);
    summary->key = key;
    jf_recording recording;
    jf_status status = jf_recording_load(source->path, source->run_number, NULL, &recording, err);
    if (status == JF_OK && !jf_summarise(&recording, summary))
        status = jf_fail_memory(err);
    summary->totals.settled = recording.run.settled;
    summary->totals.settle_seconds = recording.run.settle_s;
    summary->totals.calibrated_unix_s = recording.run.calibrated_unix_s;
    summary->recorded_texts = recording.arena;
    recording.arena = (jf_arena){0};
    jf_recording_free(&recording);
    return status;
}

static jf_status choose_runs(jf_report *report, const char *path, const jf_run_list *runs,
                             jf_error *err) {
    for (size_t i = 0; i < runs->count; i++) {
        const jf_listed_run *run = &runs->items[i];
        if (!jf_array_push(&report->sources, (jf_source){path, run->number, run->parameters, NULL}))
            return jf_fail_memory(err);
    }
    return JF_OK;
}

static jf_status fill(jf_report *report, const char *const *paths, size_t path_count,
                      jf_error *err) {
    for (size_t i = 0; i < path_count; i++) {
        const char *path = jf_arena_printf(&report->arena, "%s", paths[i]);
        if (!path)
            return jf_fail_memory(err);
        jf_run_list runs;
        jf_status status = jf_run_list_load(path, &report->arena, &runs, err);
        if (status == JF_OK)
            status = choose_runs(report, path, &runs, err);
        free(runs.items);
        JF_TRY(status);
    }
    if (report->sources.count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "a report needs a recording");
    for (size_t i = 0; i < report->sources.count; i++)
        JF_TRY(analyse(&report->sources.items[i], report->key, err));
    return jf_average_runs(report) ? JF_OK : jf_fail_memory(err);
}

jf_status jf_report_open_all(const char *const *paths, size_t path_count,
                             const jf_report_options *given, jf_report **opened, jf_error *err) {
    jf_report_options options;
    jf_row_key key;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(parse_key(options.by, &key, err));
    jf_report *report = calloc(1, sizeof *report);
    if (!report)
        return jf_fail_memory(err);
    report->key = key;
    const jf_status status = fill(report, paths, path_count, err);
    if (status == JF_OK)
        *opened = report;
    else
        jf_report_free(report);
    return status;
}

jf_status jf_report_open(const char *path, const jf_report_options *options, jf_report **opened,
                         jf_error *err) {
    return jf_report_open_all(&path, 1, options, opened, err);
}
