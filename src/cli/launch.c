#include "cli/launch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "cli/attach.h"
#include "cli/cli.h"
#include "cli/gpu_environment.h"
#include "cli/python_environment.h"
#include "jouleflow/span.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static jf_status check_script(const char *path, jf_error *err) {
    if (access(path, R_OK) == 0)
        return JF_OK;
    const bool looks_like_command = !strchr(path, '.');
    const jf_status status = jf_fail_errno(err, "cannot open %s", path);
    return looks_like_command
               ? jf_fail(err, status, "%s (to run a command, put -- before it)", err->message)
               : status;
}

static bool set_number(const char *variable, double value) {
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    return value == 0 || setenv(variable, text, 1) == 0;
}

static bool set_isolation(const run_options *options) {
    char *names = NULL;
    size_t length;
    FILE *list = open_memstream(&names, &length);
    for (size_t i = 0; list && i < options->isolated_count; i++)
        fprintf(list, "%s\n", options->isolated[i]);
    const bool ok = list && fclose(list) == 0 && setenv("JOULEFLOW_ISOLATE", names, 1) == 0 &&
                    set_number("JOULEFLOW_ISOLATE_CALLS", (double)options->isolated_calls) &&
                    set_number("JOULEFLOW_ISOLATE_SETTLE_S", options->meter.settle_s) &&
                    set_number("JOULEFLOW_ISOLATE_UNCALIBRATED", options->meter.ignore_calibration);
    free(names);
    return ok;
}

jf_status launcher_prepare(launcher *l, const run_options *options, char **argv, jf_error *err) {
    *l = (launcher){.options = options};
    job_prepare(&l->job, argv - 1);
    /* A sweep may choose among scripts. */
    if (options->kind == RUN_SCRIPT && !(options->is_sweep && strchr(options->job[0], '{')))
        JF_TRY(check_script(options->job[0], err));
    /* A load is not measured. Outside our group it cannot read the terminal. */
    if (options->meter.process_id) {
        l->job.has_own_group = options->duration_s > 0 || !isatty(STDIN_FILENO);
        return JF_OK;
    }
    l->warnings[0].status = python_environment_set(options, &l->warnings[0]);
    l->warnings[1].status = gpu_environment_set(options, &l->warnings[1]);
    return set_number("JOULEFLOW_OPS", options->ops) &&
                   (options->isolated_count == 0 || set_isolation(options))
               ? JF_OK
               : jf_fail_memory(err);
}

int launcher_run(launcher *l, char **words, const jf_meter *meter, int *wait_status) {
    for (size_t i = 0; meter && i < JF_COUNT_OF(l->warnings); i++)
        if (l->warnings[i].status != JF_OK)
            jf_warn(l->warnings[i].message);
    const bool is_script = l->options->kind == RUN_SCRIPT;
    if (is_script)
        *--words = (char *)python_interpreter(l->options);
    attach_dismiss_load(&l->job);
    const int failure =
        !*words ? 0
                : job_start(&l->job, words,
                            meter ? jf_meter_environment(meter) : "JOULEFLOW_WARM_UP=1");
    if (failure)
        return cli_fail(is_script           ? EXIT_RUN_FAILED
                        : failure == ENOENT ? EXIT_NOT_FOUND
                                            : EXIT_CANNOT_EXECUTE,
                        "cannot run %s: %s", words[0], strerror(failure));
    const run_options *options = l->options;
    *wait_status = options->meter.process_id ? attach_wait(&l->job, meter, options->duration_s,
                                                           options->repeat || options->is_sweep)
                                             : job_wait(&l->job);
    return 0;
}

void launcher_release(launcher *l) {
    attach_dismiss_load(&l->job);
    job_release(&l->job);
}
