/* Opening a report: analysing each of its runs. */
#include "report/open.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/node.h"
#include "analysis/cluster/ranks.h"
#include "analysis/cluster/sum.h"
#include "analysis/findings/findings.h"
#include "analysis/growth.h"
#include "analysis/histories.h"
#include "analysis/job_figures.h"
#include "analysis/metrics.h"
#include "analysis/phases.h"
#include "analysis/power_timeline.h"
#include "analysis/run_notes.h"
#include "analysis/running_process.h"
#include "analysis/stretch.h"
#include "analysis/views.h"
#include "base/clock.h"
#include "base/options.h"
#include "base/size.h"
#include "report/method.h"
#include "report/sources.h"

/* Times are kept in whole nanoseconds. */
static const double SHORTEST_STRETCH_S = 1e-9;

static jf_status parse_key(const char *by, jf_row_key *key, jf_error *err) {
    static const char *const names[] = {
        [JF_BY_NAME] = "name", [JF_BY_SITE] = "site",   [JF_BY_TYPE] = "type",
        [JF_BY_TREE] = "tree", [JF_BY_PHASE] = "phase", [JF_BY_EPOCH] = "epoch",
        [JF_BY_RANK] = "rank", [JF_BY_NODE] = "node"};
    for (size_t i = 0; i < JF_COUNT_OF(names); i++) {
        if (!by || (names[i] && strcmp(by, names[i]) == 0)) {
            *key = (jf_row_key)i;
            return JF_OK;
        }
    }
    return jf_fail(
        err, JF_BAD_ARGUMENT,
        "rows cannot be by \"%s\"; choose name, site, type, tree, phase, epoch, rank or node", by);
}

static jf_status check_stretch(const jf_report_options *options, jf_error *err) {
    if (!(options->from_s >= 0 && options->to_s >= 0))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "a stretch cannot run from %g s to %g s; times count from the job's start",
                       options->from_s, options->to_s);
    if (options->to_s > 0 && options->to_s - options->from_s < SHORTEST_STRETCH_S)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the stretch from %g s to %g s is empty; it must end after it starts",
                       options->from_s, options->to_s);
    return JF_OK;
}

static jf_status summarise(jf_report *report, const jf_source *source,
                           const jf_report_options *options, jf_recording *recording,
                           jf_error *err) {
    if (!jf_inspect_run(recording, options->from_s, options->to_s, source->summary) ||
        !jf_time_ranks(recording, options->from_s, options->to_s, source->summary) ||
        !jf_choose_spans(recording, source->summary) ||
        !jf_find_true_idle(recording, source->summary) || !jf_fill_rank_gaps(recording))
        return jf_fail_memory(err);
    if (options->from_s == 0 && options->to_s == 0)
        return jf_summarise(recording, source->summary) ? JF_OK : jf_fail_memory(err);
    const double job_s = jf_seconds(recording->run.end_ns - recording->run.start_ns);
    const char *title = jf_source_title(report, source);
    if (title && job_s - options->from_s < SHORTEST_STRETCH_S)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s lasts %.6g s, so the stretch from %g s is empty",
                       title, job_s, options->from_s);
    return title && jf_summarise_stretch(recording, options->from_s,
                                         options->to_s > 0 ? options->to_s : INFINITY,
                                         source->summary)
               ? JF_OK
               : jf_fail_memory(err);
}

static jf_status analyse_stay(jf_report *report, jf_source *source,
                              const jf_report_options *options, jf_error *err) {
    jf_report *summary = source->summary = calloc(1, sizeof *summary);
    if (!summary)
        return jf_fail_memory(err);
    summary->key = report->key;
    summary->has_views = report->has_views;
    jf_recording recording;
    jf_status status = jf_stay_load(
        source->stay, source->layout->is_cluster || jf_is_by_place(report->key), &recording, err);
    summary->recorded_start_ns = recording.run.start_ns;
    const int64_t job_start_ns = recording.run.start_ns - llround(source->stay->begin_s * 1e9);
    if (status == JF_OK && !jf_take_trade_off(&recording, &summary->trade_off))
        status = jf_fail_memory(err);
    if (status == JF_OK)
        status = summarise(report, source, options, &recording, err);
    if (status == JF_OK && !jf_list_power_steps(&recording, job_start_ns, summary))
        status = jf_fail_memory(err);
    /* The times of a history count from the job's start, in a stretch too. */
    recording.run.start_ns = job_start_ns;
    if (status == JF_OK &&
        !(jf_list_histories(&recording, summary) && jf_list_notes(&recording.run, summary) &&
          jf_list_metrics(&recording, summary)))
        status = jf_fail_memory(err);
    summary->job_id = recording.run.job_id;
    summary->job_start_ns = job_start_ns;
    summary->provenance = jf_provenance_of(&recording, summary);
    summary->node_id = recording.run.node_id;
    summary->study = recording.run.study;
    summary->net_watts_per_cpu =
        recording.run.cpu.busy_watts_per_cpu - recording.run.cpu.idle_watts_per_cpu;
    summary->totals.settled = recording.run.settled;
    summary->totals.settle_seconds = recording.run.settle_s;
    summary->totals.calibrated_unix_s = recording.run.calibrated_unix_s;
    summary->scripts = recording.scripts;
    recording.scripts = (jf_recorded_scripts){0};
    summary->recorded_texts = recording.arena;
    recording.arena = (jf_arena){0};
    jf_recording_free(&recording);
    return status;
}

/* The part of the stretch that falls on a stay, from the stay's own start. False if none does. */
static bool narrow_stretch(const jf_stay *stay, jf_report_options *options) {
    if (options->from_s == 0 && options->to_s == 0)
        return true;
    const double length_s = jf_seconds(stay->end_ns - stay->start_ns);
    options->from_s = fmax(options->from_s - stay->begin_s, 0);
    options->to_s = options->to_s > 0 ? options->to_s - stay->begin_s : INFINITY;
    return fmin(options->to_s, length_s) - options->from_s >= SHORTEST_STRETCH_S;
}

static jf_status analyse_nodes(jf_report *report, jf_source *source,
                               const jf_report_options *options, jf_error *err) {
    const jf_job_layout *layout = source->layout;
    jf_report *job = source->summary = calloc(1, sizeof *job);
    if (!job)
        return jf_fail_memory(err);
    *job = (jf_report){report->key, .has_views = report->has_views, .is_of_nodes = true};
    for (size_t i = 0; i < layout->stay_count; i++) {
        jf_report_options own = *options;
        jf_source node = *source;
        node.stay = &layout->stays[i];
        node.path = node.stay->pieces->path;
        node.summary = NULL;
        if (!narrow_stretch(node.stay, &own))
            continue;
        if (!jf_array_push(&job->sources, node))
            return jf_fail_memory(err);
        JF_TRY(analyse_stay(report, &job->sources.items[job->sources.count - 1], &own, err));
    }
    if (job->sources.count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the job of %s lasts %.6g s, so the stretch from %g s is empty",
                       source->path, layout->seconds, options->from_s);
    const double to_s = options->to_s > 0 ? fmin(options->to_s, layout->seconds) : layout->seconds;
    if (!jf_sum_nodes(job, to_s - options->from_s))
        return jf_fail_memory(err);
    job->totals.is_stretch = options->from_s > 0 || options->to_s > 0;
    job->totals.from_s = options->from_s;
    job->totals.to_s = job->totals.is_stretch ? to_s : 0;
    return JF_OK;
}

static jf_status analyse(jf_report *report, jf_source *source, const jf_report_options *options,
                         jf_error *err) {
    JF_TRY(source->layout->stay_count > 1 ? analyse_nodes(report, source, options, err)
                                          : analyse_stay(report, source, options, err));
    if (!jf_describe_job(source))
        return jf_fail_memory(err);
    if (!source->summary->job)
        return JF_OK;
    jf_cluster_job job = *source->summary->job;
    job.run = (int)(source - report->sources.items) + 1;
    return jf_array_push(&report->jobs, job) ? JF_OK : jf_fail_memory(err);
}

static void warn_about_mixed_jobs(jf_report *report) {
    const char **programs; /* The first of each variant. */
    report->out_of_memory |= !JF_ARENA_FILL(&report->arena, programs, report->variants.count);
    for (size_t i = 0; programs && i < report->sources.count; i++) {
        const char *program = report->sources.items[i].summary->totals.program;
        const char **first = &programs[report->sources.items[i].variant];
        *first = *first ? *first : program;
        if (strcmp(program, *first) != 0) {
            jf_report_warn(report,
                           "These runs are averaged as repeats, but are of different jobs: %s and "
                           "%s. Give each its own --label to set them side by side.",
                           *first, program);
            return;
        }
    }
}

/* Unless told otherwise, a model runs for a set time, and so costs the same at every point. */
static void warn_about_inferences(jf_report *report) {
    const double first = jf_inferences_of(report->sources.items[0].summary);
    for (size_t i = 1;
         report->growth.count > 0 && report->points.count > 1 && i < report->sources.count; i++) {
        if (jf_inferences_of(report->sources.items[i].summary) != first) {
            jf_report_warn(report, "The runs made different numbers of inferences, which "
                                   "the fits do not allow for. Give the model's `run` a --repeat.");
            return;
        }
    }
}

static jf_status fill(jf_report *report, const char *const *paths, size_t path_count,
                      const jf_report_options *options, jf_error *err) {
    JF_TRY(jf_choose_sources(report, paths, path_count, options->where, err));
    for (size_t i = 0; i < report->sources.count; i++)
        JF_TRY(analyse(report, &report->sources.items[i], options, err));
    JF_TRY(jf_combine_runs(report, err));
    if (!jf_fit_growth(report) || !jf_gather_histories(report) || !jf_gather_power_steps(report))
        return jf_fail_memory(err);
    JF_TRY(jf_state_method(report, err));
    warn_about_mixed_jobs(report);
    warn_about_inferences(report);
    return report->out_of_memory ? jf_fail_memory(err) : JF_OK;
}

static bool keep_options(jf_report *report, const jf_report_options *options) {
    report->options =
        (jf_report_options){sizeof *options, .from_s = options->from_s, .to_s = options->to_s};
    return !options->per ||
           (report->options.per = jf_arena_printf(&report->arena, "%s", options->per));
}

static jf_status check_same_job(const jf_source *source, const char *job_id, int64_t start_ns,
                                jf_error *err) {
    return strcmp(source->summary->job_id, job_id) == 0 &&
                   source->summary->recorded_start_ns == start_ns
               ? JF_OK
               : jf_fail(err, JF_BAD_ARGUMENT, "%s was replaced after this report was made from it",
                         source->path);
}

jf_status jf_source_load(const jf_source *source, jf_row_key key, jf_recording *recording,
                         jf_error *err) {
    JF_TRY(jf_stay_load(source->stay, false, recording, err));
    JF_TRY(check_same_job(source, recording->run.job_id, recording->run.start_ns, err));
    jf_report *unused = calloc(1, sizeof *unused);
    if (unused)
        unused->key = key;
    const bool ok = unused && jf_choose_spans(recording, unused);
    jf_report_free(unused);
    if (!ok)
        return jf_fail_memory(err);
    if (jf_is_by_mark(key))
        jf_drop_calls(&recording->threads, recording->labels.items);
    jf_cut_spans(recording, source->summary->window);
    return JF_OK;
}

static jf_status analyse_again(const jf_report *from, jf_report *report, jf_error *err) {
    for (size_t i = 0; i < from->sources.count; i++) {
        jf_source source = from->sources.items[i];
        source.summary = NULL;
        if (!jf_array_push(&report->sources, source))
            return jf_fail_memory(err);
        JF_TRY(analyse(report, &report->sources.items[i], &from->options, err));
        const jf_report *run = report->sources.items[i].summary;
        JF_TRY(check_same_job(&from->sources.items[i], run->job_id, run->recorded_start_ns, err));
    }
    return jf_combine_runs(report, err);
}

jf_status jf_report_reopen(const jf_report *from, jf_row_key key, jf_report **opened,
                           jf_error *err) {
    *opened = calloc(1, sizeof **opened);
    if (!*opened)
        return jf_fail_memory(err);
    **opened = (jf_report){key, .has_views = !jf_is_by_mark(key), .options = from->options};
    return analyse_again(from, *opened, err);
}

/* Growth is always judged by name, so that the findings do not depend on what the rows are by. */
static jf_status add_findings(jf_report *report, jf_error *err) {
    const bool needs_names = jf_findings_need_names(report);
    const bool has_names = report->key == JF_BY_NAME;
    jf_report *again = NULL;
    jf_status status =
        needs_names && !has_names ? jf_report_reopen(report, JF_BY_NAME, &again, err) : JF_OK;
    if (status == JF_OK && again && !jf_fit_growth(again))
        status = jf_fail_memory(err);
    if (status == JF_OK && !jf_gather_findings(report, needs_names && has_names ? report : again))
        status = jf_fail_memory(err);
    jf_report_free(again);
    return status;
}

jf_status jf_report_open_all(const char *const *paths, size_t path_count,
                             const jf_report_options *given, jf_report **opened, jf_error *err) {
    jf_report_options options;
    jf_row_key key;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(parse_key(options.by, &key, err));
    JF_TRY(check_stretch(&options, err));
    jf_report *report = calloc(1, sizeof *report);
    if (!report)
        return jf_fail_memory(err);
    report->key = key;
    report->has_views = options.for_charts && !jf_is_by_mark(key);
    jf_status status = keep_options(report, &options)
                           ? fill(report, paths, path_count, &options, err)
                           : jf_fail_memory(err);
    if (status == JF_OK)
        status = add_findings(report, err);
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
