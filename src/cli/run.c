#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/date.h"
#include "cli/cli.h"
#include "cli/gpu_environment.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/python_environment.h"
#include "cli/run_options.h"
#include "jouleflow/span.h"

enum { TABLE_ROWS = 25, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* Operators are far shorter than a sensor's tick, so they need many runs and frequent readings. */
static const int64_t MODEL_RUN_NS = 3 * JF_NS_PER_S;
static const double MODEL_PERIOD_S = 0.004;

typedef struct {
    jf_meter *meter;
    char path[PATH_MAX];
    const run_options *options;
    progress settling;
} recorder;

static jf_status start_recorder(recorder *r, run_options *options, jf_error *err) {
    const char *slash = strrchr(options->job[0], '/');
    const char *name = slash ? slash + 1 : options->job[0];
    const char *dot = options->kind == RUN_COMMAND ? NULL : strrchr(name, '.');
    if (options->output)
        snprintf(r->path, sizeof r->path, "%s", options->output);
    else
        snprintf(r->path, sizeof r->path, "%.*s.jf",
                 (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    /* Setting it aside would take it from under the job. */
    for (char **word = options->job; *word; word++)
        if ((word == options->job || options->kind == RUN_COMMAND) &&
            cli_is_same_file(r->path, *word))
            return jf_fail(err, JF_BAD_ARGUMENT, "cannot record to %s: the job uses that file",
                           r->path);
    r->options = options;
    options->meter.program = name;
    if (python_is_job(options))
        options->meter.rest_name = "(python)";
    jf_meter_options meter = options->meter;
    meter.progress = progress_show;
    meter.progress_context = &r->settling;
    progress_begin(&r->settling);
    const jf_status status = jf_meter_start(r->path, &meter, &r->meter, err);
    progress_end(&r->settling);
    return status;
}

/* A sensor that could be read at the start may have turned out to be dead. */
static jf_status check_required(const jf_report *report, unsigned kinds, jf_error *err) {
    const jf_sensor_totals *sensor;
    for (size_t i = 0; (sensor = jf_report_sensor(report, i)); i++)
        if (sensor->info->in_total && !sensor->info->estimated)
            kinds &= ~(1U << sensor->info->kind);
    return kinds ? jf_fail(err, JF_UNAVAILABLE, "a %s sensor is required, and none gave readings",
                           jf_sensor_kind_name((jf_sensor_kind)__builtin_ctz(kinds)))
                 : JF_OK;
}

static bool has_row_of(const jf_report *report, const char *library) {
    const size_t length = strlen(library);
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (strncmp(row->name, library, length) == 0 && row->name[length] == '.')
            return true;
    return false;
}

static jf_status print_report(const recorder *r, const jf_report *report, jf_error *err) {
    const jf_format_options format = {.size = sizeof format, .most_rows = TABLE_ROWS};
    char *table;
    JF_TRY(jf_report_format(report, &format, &table, err));
    fprintf(stderr, "\n%s", table);
    jf_text_free(table);
    for (size_t i = 0; i < r->options->library_count; i++)
        if (!has_row_of(report, r->options->libraries[i]))
            cli_say("there was no call into %s from your code", r->options->libraries[i]);
    const jf_totals *totals = jf_report_totals(report);
    if (totals->calibrated_unix_s)
        cli_say("used the calibration of %s", jf_date_of(totals->calibrated_unix_s).text);
    if (totals->settled)
        cli_say("the machine was steady after %.1f s", totals->settle_seconds);
    const char *earlier_path = jf_meter_earlier_path(r->meter);
    if (earlier_path)
        cli_say("recorded in %s; the earlier one is now %s", r->path, earlier_path);
    else
        cli_say("recorded in %s", r->path);
    return check_required(report, r->options->meter.required_kinds, err);
}

static jf_status finish_recorder(recorder *r, jf_error *err) {
    jf_report *report = NULL;
    jf_status status = jf_meter_stop(r->meter, &report, err);
    if (status == JF_OK)
        status = print_report(r, report, err);
    jf_report_free(report);
    jf_meter_free(r->meter);
    return status;
}

static jf_status repeat_model(model_job *model, long repeat, jf_error *err) {
    const jf_label inferences = jf_label_get("inferences", NULL, NULL);
    const int64_t deadline_ns = jf_now_ns() + MODEL_RUN_NS;
    for (long done = 0; repeat ? done < repeat : jf_now_ns() < deadline_ns; done++) {
        JF_TRY(model_job_run_once(model, err));
        jf_count(inferences, 1);
    }
    return JF_OK;
}

/* The model is loaded before the recording starts, so the totals hold only inferences. */
static int run_model(run_options *options) {
    if (!options->meter.period_s)
        options->meter.period_s = MODEL_PERIOD_S;
    model_job *model = NULL;
    recorder r = {0};
    jf_error err;
    jf_status status = model_job_prepare(&options->model, &model, &err);
    if (status == JF_OK)
        status = start_recorder(&r, options, &err);
    if (status == JF_OK)
        status = repeat_model(model, options->repeat, &err);
    if (status == JF_OK)
        status = finish_recorder(&r, &err);
    else
        jf_meter_free(r.meter);
    model_job_free(model);
    return status == JF_OK ? 0 : cli_fail(EXIT_RUN_FAILED, "%s", err.message);
}

static jf_status check_script(const char *path, jf_error *err) {
    if (access(path, R_OK) == 0)
        return JF_OK;
    const bool looks_like_command = !strchr(path, '.');
    const jf_status status = jf_fail_errno(err, "cannot open %s", path);
    return looks_like_command
               ? jf_fail(err, status, "%s (to run a command, put -- before it)", err->message)
               : status;
}

/* Returns the exit status for a failure to start, or 0 and the job's wait status. */
static int supervise(run_options *options, job *j, int *wait_status) {
    jf_error err, no_python, no_gpu;
    if (options->kind == RUN_SCRIPT && check_script(options->job[0], &err) != JF_OK)
        return cli_fail(EXIT_RUN_FAILED, "%s", err.message);
    const jf_status python_status = python_environment_set(options, &no_python);
    const jf_status gpu_status = gpu_environment_set(options, &no_gpu);
    if (options->ops && setenv("JOULEFLOW_OPS", "1", 1) != 0)
        return cli_fail(EXIT_RUN_FAILED, "out of memory");
    recorder r = {0};
    options->meter.job_is_children = true;
    const jf_status status = start_recorder(&r, options, &err);
    if (status == JF_INTERRUPTED) {
        *wait_status = W_EXITCODE(0, r.settling.stop_signal);
        return 0;
    }
    if (status != JF_OK)
        return cli_fail(EXIT_RUN_FAILED, "%s", err.message);
    if (python_status != JF_OK)
        jf_warn(no_python.message);
    if (gpu_status != JF_OK)
        jf_warn(no_gpu.message);

    /* The word before the script was one of ours, and the interpreter takes its place. */
    char **command = options->job - (options->kind == RUN_SCRIPT);
    if (options->kind == RUN_SCRIPT)
        command[0] = (char *)python_interpreter(options);
    const int failure = job_start(j, command, jf_meter_environment(r.meter));
    if (failure) {
        jf_meter_discard(r.meter);
        return cli_fail(options->kind == RUN_SCRIPT ? EXIT_RUN_FAILED
                        : failure == ENOENT         ? EXIT_NOT_FOUND
                                                    : EXIT_CANNOT_EXECUTE,
                        "cannot run %s: %s", command[0], strerror(failure));
    }
    *wait_status = job_wait(j);
    if (finish_recorder(&r, &err) == JF_OK)
        return 0;
    /* Where both have failed, the job's failure is the one that its caller must see. */
    return cli_fail(*wait_status == 0 ? EXIT_RUN_FAILED : 0, "%s", err.message);
}

static int run_process(run_options *options, char **argv) {
    job j;
    job_prepare(&j, argv - 1);
    int wait_status = 0;
    const int failure = supervise(options, &j, &wait_status);
    job_release(&j);
    return failure ? failure : job_exit_like(wait_status);
}

int cli_run(int argc, char **argv) {
    run_options options;
    const options_result parsed = run_options_parse(argc, argv, &options);
    const int exit_status = parsed == OPTIONS_HELP_SHOWN ? 0
                            : parsed == OPTIONS_WRONG    ? EXIT_RUN_FAILED
                            : options.kind == RUN_MODEL  ? run_model(&options)
                                                         : run_process(&options, argv);
    run_options_free(&options);
    return exit_status;
}
