#include "cli/cli.h"
#include "cli/experiment.h"

static int sweep(const run_options *options, char **argv) {
    grid points;
    jf_error err;
    const int exit_status = grid_parse(options->parameters, options->parameter_count, options->job,
                                       &points, &err) == JF_OK
                                ? experiment_run(options, &points, argv)
                                : cli_fail(EXIT_FAILED, "%s", err.message);
    grid_free(&points);
    return exit_status;
}

int cli_sweep(int argc, char **argv) {
    run_options options;
    const options_result parsed = run_options_parse(argc, argv, true, &options);
    const int exit_status = parsed == OPTIONS_HELP_SHOWN ? 0
                            : parsed == OPTIONS_WRONG    ? EXIT_FAILED
                                                         : sweep(&options, argv);
    run_options_free(&options);
    return exit_status;
}
