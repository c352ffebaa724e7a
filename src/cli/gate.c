#include "cli/gate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "cli/cli.h"
#include "cli/contender.h"
#include "cli/progress.h"

/* Each look at the runs so far is one more chance of a false alarm, so they are few: after 6 pairs,
 * and then whenever there are half as many again. */
enum { FIRST_LOOK = 6, MOST_PAIRS = 150 };
static const double DEFAULT_TIME_LIMIT_S = 600;

static const char *const SIDES[] = {"base", "new"};

typedef struct {
    const gate_request *request;
    const jf_report_options *rows;
    const jf_compare_options *limits;
    contender sides[2];
    launcher launcher;
    bool has_launcher;
    char *temporary_folder, *paths[2];
    judgement *judgement;
} gate;

jf_status judgement_make(judgement *j, const char *const *paths, size_t base_count,
                         size_t path_count, const jf_report_options *rows,
                         const jf_compare_options *limits, jf_error *err) {
    judgement_clear(j);
    JF_TRY(jf_report_open_all(paths, base_count, rows, &j->reports[0], err));
    JF_TRY(
        jf_report_open_all(paths + base_count, path_count - base_count, rows, &j->reports[1], err));
    return jf_compare(j->reports[0], j->reports[1], limits, &j->comparison, err);
}

void judgement_clear(judgement *j) {
    jf_comparison_free(j->comparison);
    jf_report_free(j->reports[1]);
    jf_report_free(j->reports[0]);
    *j = (judgement){0};
}

static char *path_in(const char *folder, const char *name, const char *ending) {
    char *path;
    return asprintf(&path, "%s/%s%s", folder, name, ending) < 0 ? NULL : path;
}

static jf_status make_temporary_folder(gate *g, jf_error *err) {
    const char *given = getenv("TMPDIR"), *parent = given && *given ? given : P_tmpdir;
    char *folder = path_in(parent, "jouleflow-", "XXXXXX");
    if (folder && (g->temporary_folder = mkdtemp(folder)))
        return JF_OK;
    const jf_status status = jf_fail_errno(err, "cannot make a folder in %s", parent);
    free(folder);
    return status;
}

static jf_status open_sides(gate *g, char **argv, jf_error *err) {
    const gate_request *request = g->request;
    g->has_launcher = g->sides[0].options.kind != RUN_MODEL;
    if (g->has_launcher)
        JF_TRY(launcher_prepare(&g->launcher, &g->sides[0].options, argv, err));
    JF_TRY(request->folder ? cli_make_folders(request->folder, err)
                           : make_temporary_folder(g, err));
    char id[48];
    snprintf(id, sizeof id, JF_PAIRED_STUDY "%016" PRIx64, jf_hash_mix((uint64_t)jf_now_ns()));
    const jf_study_options study = {sizeof study, id, request->pairs ? (size_t)request->pairs : 1,
                                    .resume = JF_RESUME_NEVER};
    for (int side = 0; side < 2; side++) {
        g->paths[side] =
            path_in(request->folder ? request->folder : g->temporary_folder, SIDES[side], ".jf");
        JF_TRY(g->paths[side] ? contender_open(&g->sides[side], g->paths[side], &study, err)
                              : jf_fail_memory(err));
    }
    /* Found only at the end, a fault here would cost all the runs. */
    return cli_check_output(request->output, err);
}

/* The sides take turns to go first, so that a steady drift favours neither. */
static jf_status run_pair(gate *g, long number, bool is_warm_up, jf_error *err) {
    JF_TRY(contender_run(&g->sides[number % 2], &g->launcher, is_warm_up, err));
    return contender_run(&g->sides[1 - number % 2], &g->launcher, is_warm_up, err);
}

static jf_status look(gate *g, long pairs, jf_error *err) {
    JF_TRY(
        judgement_make(g->judgement, (const char *const *)g->paths, 1, 2, g->rows, g->limits, err));
    const jf_difference *total = jf_comparison_total(g->judgement->comparison);
    if (!isnan(total->change_high))
        progress_say("after %ld pairs: %+.1f%% (%+.1f%% to %+.1f%%)", pairs, 100 * total->change,
                     100 * total->change_low, 100 * total->change_high);
    return JF_OK;
}

static bool is_last_pair(const gate_request *request, long pairs, int64_t began_ns) {
    /* A limit that nobody asked for does not cut short the fewest runs that can show anything. */
    const double limit_s = request->time_limit_s > 0              ? request->time_limit_s
                           : request->pairs || pairs < FIRST_LOOK ? INFINITY
                                                                  : DEFAULT_TIME_LIMIT_S;
    const double elapsed_s = jf_seconds(jf_now_ns() - began_ns);
    return pairs == (request->pairs ? request->pairs : MOST_PAIRS) ||
           elapsed_s + elapsed_s / (double)pairs > limit_s;
}

static jf_status take_turns(gate *g, jf_error *err) {
    const int64_t began_ns = jf_now_ns();
    for (long i = 0; i < g->request->warm_ups; i++) {
        progress_say("warm-up %ld of %ld, not measured", i + 1, g->request->warm_ups);
        JF_TRY(run_pair(g, i, true, err));
    }
    for (long pairs = 1, next_look = FIRST_LOOK;; pairs++) {
        progress_say("pair %ld", pairs);
        JF_TRY(run_pair(g, pairs - 1, false, err));
        if (is_last_pair(g->request, pairs, began_ns))
            return look(g, pairs, err);
        /* The first pair shows at once whether the two can be compared at all. */
        if (pairs == 1)
            JF_TRY(look(g, pairs, err));
        if (pairs < next_look || g->request->pairs)
            continue;
        JF_TRY(look(g, pairs, err));
        if (jf_comparison_is_settled(g->judgement->comparison))
            return JF_OK;
        next_look += next_look / 2;
    }
}

/* Standard output is for the result alone, and every run gets the same, empty, input. */
static jf_status take_turns_aside(gate *g, jf_error *err) {
    const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output < 0 || !freopen("/dev/null", "r", stdin) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return jf_fail_errno(err, "cannot set up the commands' input and output");
    const jf_status status = take_turns(g, err);
    dup2(output, STDOUT_FILENO);
    close(output);
    return status;
}

static jf_status keep_recordings(gate *g, jf_error *err) {
    for (int side = 0; side < 2; side++) {
        jf_report *report = NULL;
        JF_TRY(jf_study_report(g->sides[side].study, &report, err));
        jf_report_free(report);
    }
    cli_say("recorded in %s and %s", g->paths[0], g->paths[1]);
    return JF_OK;
}

static void release(gate *g) {
    for (int side = 0; side < 2; side++) {
        contender_release(&g->sides[side]);
        if (g->temporary_folder && g->paths[side])
            unlink(g->paths[side]);
        free(g->paths[side]);
    }
    if (g->temporary_folder)
        rmdir(g->temporary_folder);
    free(g->temporary_folder);
    if (g->has_launcher)
        launcher_release(&g->launcher);
}

static bool parse_sides(gate *g) {
    for (int side = 0; side < 2; side++)
        if (!contender_parse(&g->sides[side], SIDES[side], g->request->commands[side],
                             g->request->run_options, g->request->run_option_count))
            return false;
    return (g->sides[0].options.kind == RUN_MODEL) == (g->sides[1].options.kind == RUN_MODEL) ||
           cli_fail(false, "compare --run takes two models or two commands, not one of each");
}

bool gate_run(const gate_request *request, const jf_report_options *rows,
              const jf_compare_options *limits, char **argv, judgement *j) {
    gate g = {.request = request, .rows = rows, .limits = limits, .judgement = j};
    if (!parse_sides(&g)) {
        release(&g);
        return false;
    }
    /* A launcher holds the signals back itself, and gives its jobs the mask that it found. */
    progress signals;
    const bool are_models = g.sides[0].options.kind == RUN_MODEL;
    if (are_models)
        progress_begin(&signals);
    jf_error err;
    jf_status status = open_sides(&g, argv, &err);
    status = status == JF_OK ? take_turns_aside(&g, &err) : status;
    status = status == JF_OK && request->folder ? keep_recordings(&g, &err) : status;
    const int stop_signal =
        g.launcher.job.stop_signal ? g.launcher.job.stop_signal : pending_stop_signal();
    release(&g);
    if (stop_signal)
        job_exit_like(W_EXITCODE(0, stop_signal));
    if (are_models)
        progress_end(&signals);
    return status == JF_OK || cli_fail(false, "inconclusive: %s", err.message);
}
