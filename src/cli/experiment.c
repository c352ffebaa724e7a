#include "cli/experiment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "cli/busy.h"
#include "cli/cli.h"
#include "cli/launch.h"
#include "cli/progress.h"
#include "cli/recorder.h"
#include "cli/study_id.h"

typedef struct {
    size_t index; /* In the grid. */
    char *parameters, *title, *label;
    size_t runs_done;
    bool failed;
} point;

typedef struct {
    const run_options *options;
    const grid *grid;
    point *points;
    const char **parameters_in_order;    /* The points are shuffled. */
    size_t repeats, runs_done, runs_now; /* The last counts those since it began or resumed. */
    int64_t began_ns;
    off_t input_offset;
    uint64_t random;
    launcher launcher;
    recorder recorder;
    jf_study *study;
    bool has_runs, job_was_stopped;
    int wait_status; /* Of the first run that failed, or of the signal that stopped it all. */
    int failure;     /* The exit status for a failure of ours, which has been printed. */
} experiment;

static void fail(experiment *e, const jf_error *err) {
    e->failure = cli_fail(e->options->is_sweep ? EXIT_FAILED : EXIT_RUN_FAILED, "%s", err->message);
}

static int stop_signal(const experiment *e) {
    return e->launcher.job.stop_signal ? e->launcher.job.stop_signal : pending_stop_signal();
}

/* A sweep goes on past a point that fails, such as one that runs out of memory. */
static bool must_stop(const experiment *e) {
    return e->failure || stop_signal(e) || (e->wait_status && e->grid->point_count == 1);
}

static jf_run_outcome launch(experiment *e, point *p, const jf_meter *meter) {
    /* Each run reads a redirected file from the same place. */
    if (e->input_offset >= 0)
        lseek(STDIN_FILENO, e->input_offset, SEEK_SET);
    char **words = grid_fill(e->grid, p->index, e->options->job);
    int status = 0;
    const int failure = words ? launcher_run(&e->launcher, words, meter, &status)
                              : cli_fail(EXIT_RUN_FAILED, "out of memory");
    grid_free_words(words);
    /* Where a sweep chooses the command, one that is missing is a failure of that point alone. */
    if (failure && e->options->is_sweep && strchr(e->options->job[0], '{'))
        status = W_EXITCODE(failure, 0);
    else
        e->failure = failure;
    e->wait_status = e->wait_status ? e->wait_status : status;
    if (e->failure || stop_signal(e))
        return JF_RUN_INTERRUPTED;
    p->failed = status != 0;
    if (p->failed && WIFSIGNALED(status))
        cli_say("the job was killed: %s", strsignal(WTERMSIG(status)));
    else if (p->failed && !failure)
        cli_say("the job failed with exit status %d", WEXITSTATUS(status));
    e->job_was_stopped =
        WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || asks_to_stop(WTERMSIG(status)));
    return e->job_was_stopped ? JF_RUN_INTERRUPTED : p->failed ? JF_RUN_FAILED : JF_RUN_COMPLETE;
}

static void announce(const experiment *e, const point *p) {
    const size_t planned = e->repeats * e->grid->point_count;
    const double each_s = jf_seconds(jf_now_ns() - e->began_ns) / (double)JF_MAX(e->runs_now, 1);
    const double left_s = each_s * (double)(planned - JF_MIN(e->runs_done, planned));
    char left[48] = "";
    if (e->runs_now > 0 && left_s >= 90)
        snprintf(left, sizeof left, " (about %.0f min left)", left_s / 60);
    progress_say("run %zu of %zu%s%s%s", e->runs_done + 1, planned, *p->title ? ": " : "", p->title,
                 left);
}

static void measure(experiment *e, point *p) {
    announce(e, p);
    const jf_meter *meter;
    jf_error err;
    e->recorder.meter.label = p->label;
    progress_begin(&e->recorder.settling);
    jf_status status =
        jf_study_start_run(e->study, p->parameters, &e->recorder.meter, &meter, &err);
    progress_end(&e->recorder.settling);
    if (status == JF_OK) {
        const jf_run_outcome outcome = launch(e, p, meter);
        if (e->failure && !e->has_runs)
            return;
        status = jf_study_end_run(e->study, outcome, &err);
        e->has_runs = true;
        p->runs_done += outcome == JF_RUN_COMPLETE;
        e->runs_done++;
        e->runs_now++;
    }
    if (status != JF_OK && status != JF_INTERRUPTED)
        fail(e, &err);
}

static void shuffle(experiment *e) {
    for (size_t count = e->grid->point_count; count > 1; count--) {
        const size_t chosen = (e->random = jf_hash_mix(e->random)) % count;
        const point last = e->points[count - 1];
        e->points[count - 1] = e->points[chosen];
        e->points[chosen] = last;
    }
}

static void warm_up(experiment *e, point *p) {
    for (long i = 0; i < e->options->warm_ups && !p->failed && !must_stop(e); i++) {
        progress_say("warm-up %ld of %ld, not measured", i + 1, e->options->warm_ups);
        launch(e, p, NULL);
    }
    e->began_ns = jf_now_ns();
}

/* Each round has every point once, in a new order, so that a drifting machine favours none. */
static void run_rounds(experiment *e) {
    for (size_t round = 1; round <= e->repeats && !must_stop(e); round++) {
        shuffle(e);
        for (point *p = e->points; p < e->points + e->grid->point_count; p++) {
            if (p->runs_done >= round || p->failed)
                continue;
            if (e->runs_now == 0)
                warm_up(e, p);
            if (!must_stop(e))
                measure(e, p);
        }
    }
}

static bool list_points(experiment *e) {
    const grid *g = e->grid;
    const char *label = e->options->meter.label ? e->options->meter.label : "";
    e->points = calloc(g->point_count, sizeof *e->points);
    e->parameters_in_order = calloc(g->point_count, sizeof *e->parameters_in_order);
    if (!e->points || !e->parameters_in_order)
        return false;
    for (size_t i = 0; i < g->point_count; i++) {
        point *p = &e->points[i];
        *p = (point){i,
                     grid_describe(g, i, "\n"),
                     grid_describe(g, i, " "),
                     grid_fill_word(g, i, label),
                     0,
                     false};
        e->parameters_in_order[i] = p->parameters;
        if (!p->parameters || !p->title || !p->label)
            return false;
    }
    return true;
}

static jf_status open_study(experiment *e, char **argv, jf_error *err) {
    JF_TRY(launcher_prepare(&e->launcher, e->options, argv, err));
    JF_TRY(recorder_prepare(&e->recorder, e->options, err));
    if (!list_points(e))
        return jf_fail_memory(err);
    const study_id id = study_id_of(e->options, e->grid);
    const jf_study_options study = {sizeof study,
                                    id.text,
                                    e->repeats * e->grid->point_count,
                                    e->options->resume,
                                    e->parameters_in_order,
                                    e->grid->axis_count ? e->grid->point_count : 0,
                                    e->recorder.meter.is_one_of_many_nodes};
    JF_TRY(jf_study_open(e->recorder.path, &study, &e->study, err));
    e->runs_done = jf_study_runs_done(e->study, NULL);
    e->has_runs = e->runs_done > 0;
    if (e->has_runs)
        cli_say("resuming %s, which has %zu of %zu runs; --restart begins again", e->recorder.path,
                e->runs_done, study.planned_runs);
    for (point *p = e->points; p < e->points + e->grid->point_count; p++)
        p->runs_done = jf_study_runs_done(e->study, p->parameters);
    return JF_OK;
}

static void print_report(experiment *e) {
    const bool is_whole = jf_study_runs_done(e->study, NULL) >= e->repeats * e->grid->point_count;
    const bool was_interrupted =
        stop_signal(e) || (e->job_was_stopped && e->grid->point_count == 1);
    jf_report *report = NULL;
    jf_error err;
    busy line;
    busy_begin(&line, "analysing %s", e->recorder.path);
    const bool has_report = (was_interrupted || jf_study_conclude(e->study, &err) == JF_OK) &&
                            jf_study_report(e->study, &report, &err) == JF_OK;
    busy_end(&line);
    if (!has_report || recorder_print(&e->recorder, report, jf_study_path(e->study),
                                      jf_study_earlier_path(e->study), &err) != JF_OK)
        fail(e, &err);
    jf_report_free(report);
    if (!is_whole)
        cli_say(was_interrupted
                    ? "stopped early; the same command resumes it"
                    : "add --resume to keep the complete runs, and try the others again");
}

int experiment_run(const run_options *options, const grid *points, char **argv) {
    experiment e = {.options = options,
                    .grid = points,
                    .repeats = (size_t)JF_MAX(options->repeat, 1),
                    .input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR),
                    .random = options->seed >= 0 ? (uint64_t)options->seed : (uint64_t)jf_now_ns()};
    jf_error err;
    if (open_study(&e, argv, &err) == JF_OK)
        run_rounds(&e);
    else
        fail(&e, &err);
    if (e.has_runs && !e.failure)
        print_report(&e);
    if (!e.wait_status && stop_signal(&e))
        e.wait_status = W_EXITCODE(0, stop_signal(&e));
    jf_study_discard(e.study);
    for (size_t i = 0; e.points && i < points->point_count; i++) {
        free(e.points[i].parameters);
        free(e.points[i].title);
        free(e.points[i].label);
    }
    free(e.points);
    free(e.parameters_in_order);
    launcher_release(&e.launcher);
    return e.failure && !e.wait_status ? e.failure : job_exit_like(e.wait_status);
}
