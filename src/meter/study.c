#include "jouleflow/study.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "base/text.h"
#include "meter/meter.h"
#include "record/identity.h"
#include "record/paths.h"
#include "record/run_list.h"
#include "report/summary_tables.h"

struct jf_study {
    const char *path, *id;
    size_t planned_runs;
    const char *const *points;
    size_t point_count, position; /* The last is that of the meter's run, from 1; or 0. */
    jf_writer *writer;
    jf_run_list runs; /* Those that have ended. */
    jf_meter *meter;
    const char *parameters; /* Of the meter's run. */
    jf_arena arena;
};

static jf_status find_whether_to_resume(jf_study *study, jf_resume wish, bool *resumes,
                                        jf_error *err) {
    *resumes = false;
    if (wish == JF_RESUME_NEVER || access(study->path, F_OK) != 0)
        return JF_OK;
    const jf_status status = jf_run_list_load(study->path, &study->arena, &study->runs, err);
    if (status != JF_OK)
        return wish == JF_RESUME_ALWAYS ? status : JF_OK;
    const jf_listed_run *last = &study->runs.items[study->runs.count - 1];
    const bool is_same = strcmp(study->runs.items[0].study, study->id) == 0;
    /* A recorder that was killed before its first commit has left no trace of its job. */
    if (wish == JF_RESUME_ALWAYS && !is_same && *last->job_id)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "cannot resume %s: its runs had another command, script or options",
                       study->path);
    const size_t done = jf_run_list_count_complete(&study->runs, NULL);
    *resumes =
        is_same && (wish == JF_RESUME_ALWAYS ||
                    (!last->concluded && (!last->complete || (int64_t)done < last->planned_runs)));
    return JF_OK;
}

static jf_status open_file(jf_study *study, const char *path, const jf_study_options *options,
                           jf_error *err) {
    jf_launch launch;
    jf_launch_read(&launch);
    const char *tag = jf_recorder_tag(&launch, options->is_one_of_many_nodes, &study->arena);
    study->path = tag ? jf_path_insert(&study->arena, path, tag) : NULL;
    study->id = jf_arena_printf(&study->arena, "%s", options->id);
    study->planned_runs = options->planned_runs;
    study->points = options->points;
    study->point_count = options->points ? options->point_count : 0;
    if (!study->path || !study->id)
        return jf_fail_memory(err);
    bool resumes;
    JF_TRY(jf_meter_check_path(study->path, err));
    JF_TRY(find_whether_to_resume(study, options->resume, &resumes, err));
    if (resumes)
        return jf_writer_reopen(study->path, &study->writer, err);
    study->runs.count = 0;
    JF_TRY(jf_writer_create_tagged(path, tag, launch.segment > 0, &study->writer, err));
    study->path = jf_writer_path(study->writer);
    return JF_OK;
}

jf_status jf_study_open(const char *path, const jf_study_options *given, jf_study **opened,
                        jf_error *err) {
    jf_study_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    if (!path || !*path || !options.id || !*options.id || !options.planned_runs)
        return jf_fail(err, JF_BAD_ARGUMENT, "a study needs a path, an id and a number of runs");
    jf_study *study = calloc(1, sizeof *study);
    const jf_status status = study ? open_file(study, path, &options, err) : jf_fail_memory(err);
    if (status == JF_OK)
        *opened = study;
    else
        jf_study_free(study);
    return status;
}

const char *jf_study_path(const jf_study *study) {
    return study->path;
}

const char *jf_study_earlier_path(const jf_study *study) {
    return jf_writer_earlier_path(study->writer);
}

size_t jf_study_runs_done(const jf_study *study, const char *parameters) {
    /* Those of earlier runs have been read back as valid text. */
    jf_arena scratch = {0};
    const char *valid = parameters ? jf_text_valid_utf8(&scratch, parameters) : NULL;
    const size_t count = jf_run_list_count_complete(&study->runs, valid ? valid : parameters);
    jf_arena_free(&scratch);
    return count;
}

jf_status jf_study_start_run(jf_study *study, const char *parameters,
                             const jf_meter_options *options, const jf_meter **meter,
                             jf_error *err) {
    if (study->meter)
        return jf_fail(err, JF_BAD_ARGUMENT, "the study's last run has not ended");
    study->parameters = jf_text_valid_utf8(&study->arena, parameters ? parameters : "");
    if (!study->parameters)
        return jf_fail_memory(err);
    study->position = 0;
    for (size_t i = 0; parameters && !study->position && i < study->point_count; i++)
        study->position = strcmp(study->points[i], parameters) == 0 ? i + 1 : 0;
    JF_TRY(jf_writer_next_run(study->writer, err));
    const jf_study_place place = {study->writer, study->id, study->parameters};
    JF_TRY(jf_meter_start_in(study->path, &place, options, &study->meter, err));
    *meter = study->meter;
    return JF_OK;
}

static jf_status note_number(jf_study *study, const char *key, size_t number, jf_error *err) {
    char text[24];
    snprintf(text, sizeof text, "%zu", number);
    return jf_writer_note(study->writer, key, text, err);
}

jf_status jf_study_end_run(jf_study *study, jf_run_outcome outcome, jf_error *err) {
    if (!study->meter)
        return jf_fail(err, JF_BAD_ARGUMENT, "the study has no run to end");
    const jf_status status = jf_meter_stop(study->meter, NULL, err);
    jf_meter_free(study->meter);
    study->meter = NULL;
    JF_TRY(status);
    const jf_listed_run run = {.parameters = study->parameters,
                               .complete = outcome == JF_RUN_COMPLETE};
    if (!jf_array_push(&study->runs, run))
        return jf_fail_memory(err);
    JF_TRY(note_number(study, JF_PLANNED_RUNS_KEY, study->planned_runs, err));
    if (study->position)
        JF_TRY(note_number(study, JF_POSITION_KEY, study->position, err));
    return outcome == JF_RUN_INTERRUPTED
               ? JF_OK
               : jf_writer_note(study->writer, JF_OUTCOME_KEY,
                                run.complete ? JF_OUTCOME_COMPLETE : JF_OUTCOME_FAILED, err);
}

jf_status jf_study_conclude(jf_study *study, jf_error *err) {
    return study->parameters ? jf_writer_note(study->writer, JF_CONCLUDED_KEY, "1", err) : JF_OK;
}

jf_status jf_study_report(jf_study *study, jf_report **report, jf_error *err) {
    return jf_report_and_store(study->path, report, err);
}

void jf_study_discard(jf_study *study) {
    if (study && study->runs.count == 0) {
        jf_meter_discard(study->meter);
        jf_writer_discard(study->writer);
        study->meter = NULL;
        study->writer = NULL;
    }
    jf_study_free(study);
}

void jf_study_free(jf_study *study) {
    if (!study)
        return;
    jf_meter_free(study->meter);
    jf_writer_free(study->writer);
    free(study->runs.items);
    jf_arena_free(&study->arena);
    free(study);
}
