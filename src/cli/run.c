#include <sys/wait.h>

#include "base/clock.h"
#include "cli/busy.h"
#include "cli/cli.h"
#include "cli/experiment.h"
#include "cli/launch.h"
#include "cli/recorder.h"

/* Operators are far shorter than a sensor's tick, so they need many runs. */
static const int64_t MODEL_RUN_NS = 3 * JF_NS_PER_S;

static jf_status start_meter(recorder *r, const run_options *options, jf_meter **meter,
                             jf_error *err) {
    JF_TRY(recorder_prepare(r, options, err));
    progress_begin(&r->settling);
    const jf_status status = jf_meter_start(r->path, &r->meter, meter, err);
    progress_end(&r->settling);
    if (status == JF_OK && jf_meter_trouble(*meter))
        cli_say("%s", jf_meter_trouble(*meter));
    return status;
}

static jf_status finish_meter(const recorder *r, jf_meter *meter, bool was_stopped, jf_error *err) {
    jf_report *report = NULL;
    busy line;
    busy_begin(&line, "analysing %s", r->path);
    jf_status status = jf_meter_stop(meter, &report, err);
    busy_end(&line);
    if (status == JF_OK)
        status = recorder_print(r, report, jf_meter_path(meter), jf_meter_earlier_path(meter), err);
    jf_report_free(report);
    if (was_stopped)
        jf_meter_await_node(meter);
    jf_meter_free(meter);
    return status;
}

/* The model is loaded before the recording starts, so the totals hold only inferences. */
static int run_model(const run_options *options) {
    model_job *model = NULL;
    recorder r;
    jf_meter *meter = NULL;
    jf_error err;
    jf_status status = model_job_prepare(&options->model, &model, &err);
    if (status == JF_OK)
        status = start_meter(&r, options, &meter, &err);
    if (status == JF_OK) {
        model_job_warn(model, options->model.precision);
        status = model_job_repeat(model, options->repeat, MODEL_RUN_NS, &err);
    }
    if (status == JF_OK)
        status = finish_meter(&r, meter, false, &err);
    else
        jf_meter_free(meter);
    model_job_free(model);
    return status == JF_OK ? 0 : cli_fail(EXIT_RUN_FAILED, "%s", err.message);
}

/* A job may have waited days for its turn, so it runs even where nothing can be recorded. */
static int run_unmeasured(launcher *l, const jf_error *why, int *wait_status) {
    cli_say("%s; the job runs without being measured", why->message);
    const int failure = launcher_run(l, l->options->job, NULL, wait_status);
    return failure ? failure
                   : cli_fail(*wait_status == 0 ? EXIT_RUN_FAILED : 0,
                              "the job has ended, and nothing was recorded: %s", why->message);
}

/* Returns the exit status for a failure of ours, or 0 and the job's wait status. */
static int supervise(launcher *l, int *wait_status) {
    recorder r;
    jf_meter *meter;
    jf_error err;
    const jf_status status = start_meter(&r, l->options, &meter, &err);
    if (status == JF_INTERRUPTED) {
        *wait_status = W_EXITCODE(0, r.settling.stop_signal);
        return 0;
    }
    if (status == JF_SYSTEM && !l->options->meter.process_id)
        return run_unmeasured(l, &err, wait_status);
    if (status != JF_OK)
        return cli_fail(EXIT_RUN_FAILED, "%s", err.message);
    const int failure = launcher_run(l, l->options->job, meter, wait_status);
    if (failure)
        jf_meter_discard(meter);
    /* Ctrl-C is the usual end of a job such as a server. */
    else if (*wait_status != 0 && !l->job.stop_signal)
        jf_meter_note_failure(meter);
    if (failure || finish_meter(&r, meter, l->job.stop_signal, &err) == JF_OK)
        return failure;
    /* Where both have failed, the job's failure is the one that its caller must see. */
    return cli_fail(*wait_status == 0 ? EXIT_RUN_FAILED : 0, "%s", err.message);
}

static int run_process(const run_options *options, char **argv) {
    launcher l;
    jf_error err;
    int wait_status = 0;
    const int failure = launcher_prepare(&l, options, argv, &err) == JF_OK
                            ? supervise(&l, &wait_status)
                            : cli_fail(EXIT_RUN_FAILED, "%s", err.message);
    launcher_release(&l);
    return failure ? failure : job_exit_like(wait_status);
}

int cli_run(int argc, char **argv) {
    run_options options;
    const options_result parsed = run_options_parse(argc, argv, false, &options);
    const int exit_status = parsed == OPTIONS_HELP_SHOWN ? 0
                            : parsed == OPTIONS_WRONG    ? EXIT_RUN_FAILED
                            : options.kind == RUN_MODEL  ? run_model(&options)
                            : options.repeat
                                ? experiment_run(&options, &(grid){.point_count = 1}, argv)
                                : run_process(&options, argv);
    run_options_free(&options);
    return exit_status;
}
