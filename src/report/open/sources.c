#include "report/open/sources.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/runs/parameters.h"
#include "base/line.h"
#include "base/text.h"

enum { MOST_NAMED_FILES = 8 };

typedef struct {
    jf_report *report;
    const char *where;
    bool by_value; /* No run has the numbers as they are spelled, so 1e-3 finds 0.001. */
    jf_messages paths, unreadable;
    jf_pieces pieces;
    jf_error first_failure; /* Of a file that could not be listed. */
    jf_status first_status;
} chooser;

static int is_recording(const struct dirent *entry) {
    const char *ending = strrchr(entry->d_name, '.');
    return *entry->d_name != '.' && ending && strcmp(ending, ".jf") == 0;
}

static bool add_path(chooser *c, const char *path) {
    return path && jf_array_push(&c->paths, path);
}

static jf_status list_paths(chooser *c, const char *given, jf_error *err) {
    jf_arena *arena = &c->report->arena;
    struct stat file;
    if (stat(given, &file) != 0 || !S_ISDIR(file.st_mode))
        return add_path(c, jf_arena_printf(arena, "%s", given)) ? JF_OK : jf_fail_memory(err);
    struct dirent **entries;
    const int count = scandir(given, &entries, is_recording, versionsort);
    if (count < 0)
        return jf_fail_errno(err, "cannot read %s", given);
    const char *slash = given[strlen(given) - 1] == '/' ? "" : "/";
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_path(c, jf_arena_printf(arena, "%s%s%s", given, slash, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return !ok ? jf_fail_memory(err)
           : count == 0
               ? jf_fail(err, JF_BAD_FILE, "%s is a folder with no recording (*.jf)", given)
               : JF_OK;
}

static void warn_about_study(jf_report *report, const char *path, const jf_run_list *runs) {
    const size_t complete = jf_run_list_count_complete(runs, NULL);
    int64_t planned = 0;
    for (size_t i = 0; i < runs->count; i++)
        planned = runs->items[i].planned_runs ? runs->items[i].planned_runs : planned;
    if ((int64_t)complete < planned)
        jf_report_warn(report, "%s has only %zu of its %lld runs.", path, complete,
                       (long long)planned);
}

static bool choose_runs(chooser *c, const char *path, const jf_run_list *runs) {
    for (const jf_listed_run *run = runs->items; run < runs->items + runs->count; run++)
        if (jf_run_is_wanted(run->label, run->parameters, c->where, c->by_value) &&
            !jf_array_push(&c->pieces, (jf_piece){path, *run, .order = c->pieces.count}))
            return false;
    const char *shown_path = jf_text_valid_utf8(&c->report->arena, path);
    if (shown_path)
        warn_about_study(c->report, shown_path, runs);
    return shown_path;
}

static bool note_failure(chooser *c, jf_status status, const jf_error *why) {
    if (c->unreadable.count == 0) {
        c->first_status = status;
        c->first_failure = *why;
    }
    const char *text = jf_text_valid_utf8(&c->report->arena, why->message);
    return text && jf_array_push(&c->unreadable, text);
}

static bool choose_pieces(chooser *c) {
    c->report->warnings.count = c->unreadable.count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < c->paths.count; i++) {
        jf_run_list runs;
        jf_error why;
        const jf_status status =
            jf_run_list_load(c->paths.items[i], &c->report->arena, &runs, &why);
        ok = status == JF_OK ? choose_runs(c, c->paths.items[i], &runs)
                             : status != JF_NO_MEMORY && note_failure(c, status, &why);
        free(runs.items);
    }
    return ok;
}

static jf_status refuse_conditions(const char *where, jf_error *err) {
    jf_line list = "";
    for (jf_parameter p; jf_parameter_next(&where, &p);)
        jf_line_append(list, "%s%.*s=%.*s", *list ? " and " : "", (int)p.name_length, p.name,
                       (int)p.value_length, p.value);
    return jf_fail(err, JF_BAD_ARGUMENT, "no run has %s", list);
}

static jf_status add_job(chooser *c, const jf_piece *given, size_t count, jf_error *err) {
    jf_arena *arena = &c->report->arena;
    jf_piece *pieces;
    jf_job_layout *layout;
    if (!JF_ARENA_FILL(arena, pieces, count) || !JF_ARENA_FILL(arena, layout, 1))
        return jf_fail_memory(err);
    memcpy(pieces, given, count * sizeof *pieces);
    JF_TRY(jf_lay_out_job(pieces, count, arena, layout, &c->unreadable, err));
    const jf_listed_run *run = &given->run;
    const jf_source source = {given->path,      run->number,          run->parameters,
                              layout->complete, .label = run->label,  .position = run->position,
                              .layout = layout, .stay = layout->stays};
    return jf_array_push(&c->report->sources, source) ? JF_OK : jf_fail_memory(err);
}

static jf_status add_jobs(chooser *c, jf_error *err) {
    jf_messages warnings = {0};
    const bool ok = jf_sort_into_jobs(&c->pieces, &c->report->arena, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        jf_report_warn(c->report, "%s", warnings.items[i]);
    free(warnings.items);
    if (!ok)
        return jf_fail_memory(err);
    const jf_piece *pieces = c->pieces.items;
    for (size_t first = 0, end = 0; first < c->pieces.count; first = end) {
        while (end < c->pieces.count && pieces[end].job == pieces[first].job)
            end++;
        JF_TRY(add_job(c, pieces + first, end - first, err));
    }
    return JF_OK;
}

/* A file that cannot be read does not say whose it is. Unless a missing rank explains each, any of
 * the jobs may lack it. */
static jf_status allow_for_unreadable(const chooser *c, jf_error *err) {
    jf_report *report = c->report;
    size_t cluster_count = 0, missing_count = 0;
    for (size_t i = 0; i < report->sources.count; i++) {
        cluster_count += report->sources.items[i].layout->is_cluster;
        missing_count += report->sources.items[i].layout->missing_count;
    }
    if (cluster_count == 0 && c->unreadable.count > 0)
        return jf_fail(err, c->first_status, "%s", c->first_failure.message);
    for (size_t i = 0; i < c->unreadable.count && i < MOST_NAMED_FILES; i++)
        jf_report_warn(report, "A file is left out: %s.", c->unreadable.items[i]);
    if (c->unreadable.count > MOST_NAMED_FILES)
        jf_report_warn(report, "In all, %zu files could not be read.", c->unreadable.count);
    for (size_t i = 0; c->unreadable.count > missing_count && i < report->sources.count; i++) {
        jf_source *source = &report->sources.items[i];
        if (source->layout->is_cluster && !*source->layout->lack) {
            source->layout->lack = "A file that could not be read may belong to it.";
            source->complete = false;
        }
    }
    return JF_OK;
}

static void keep_complete_runs(jf_report *report) {
    jf_source *sources = report->sources.items;
    const size_t count = report->sources.count;
    size_t kept = 0, failed_count = 0;
    bool has_study = false;
    for (size_t i = 0; i < count; i++) {
        kept += sources[i].complete;
        failed_count += sources[i].layout->failed;
        has_study |= *sources[i].stay->pieces->run.study != 0;
    }
    if (kept > 0 && kept < count)
        jf_report_warn(report,
                       "Runs that are not complete are left out: %zu failed, and %zu cut short.",
                       failed_count, count - kept - failed_count);
    else if (kept == 0 && failed_count > 0)
        jf_report_warn(report,
                       "The job failed, so these figures may cover only a part of its work.");
    else if (kept == 0 && has_study && !*sources->layout->lack)
        jf_report_warn(report,
                       "No run is complete, so these figures are from runs that were cut short.");
    for (size_t i = 0, next = 0; kept > 0 && i < count; i++) {
        const char *path = jf_text_valid_utf8(&report->arena, sources[i].path);
        if (*sources[i].layout->lack)
            jf_report_warn(report, "The job of %s is partial, and left out. %s", path ? path : "",
                           sources[i].layout->lack);
        if (sources[i].complete)
            sources[next++] = sources[i];
    }
    report->sources.count = kept ? kept : count;
}

static jf_status choose(chooser *c, const char *const *paths, size_t path_count, jf_error *err) {
    if (path_count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "a report needs a recording");
    for (size_t i = 0; i < path_count; i++)
        JF_TRY(list_paths(c, paths[i], err));
    if (!choose_pieces(c))
        return jf_fail_memory(err);
    c->by_value = c->pieces.count == 0;
    if (c->by_value && !choose_pieces(c))
        return jf_fail_memory(err);
    if (c->pieces.count > 0)
        JF_TRY(add_jobs(c, err));
    JF_TRY(allow_for_unreadable(c, err));
    if (c->pieces.count == 0)
        return refuse_conditions(c->where, err);
    keep_complete_runs(c->report);
    return JF_OK;
}

jf_status jf_choose_sources(jf_report *report, const char *const *paths, size_t path_count,
                            const char *where, jf_error *err) {
    chooser c = {.report = report, .where = where ? where : ""};
    const jf_status status = choose(&c, paths, path_count, err);
    free(c.paths.items);
    free(c.unreadable.items);
    free(c.pieces.items);
    return status;
}
