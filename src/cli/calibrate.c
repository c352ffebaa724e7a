#include <stdio.h>

#include "cli/cli.h"
#include "cli/progress.h"
#include "jouleflow/calibration.h"

static const char USAGE[] =
    "Usage: jouleflow calibrate [--seconds S] [--force]\n"
    "       jouleflow calibrate --remove\n\n"
    "Stores this machine's idle power, noise and sensor timing for later runs.\n"
    "Leave the machine alone while it runs.\n\n"
    "  --seconds S  how long to watch (10)\n"
    "  --force      store the figures even if the machine is not idle\n"
    "  --remove     forget this machine's calibration\n";

static const char EXAMPLES[] = EXAMPLES_HEADING "  jouleflow calibrate --seconds 30\n";

enum { SECONDS = 256, FORCE, REMOVE };

static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"seconds", required_argument, NULL, SECONDS},
    {"force", no_argument, NULL, FORCE},
    {"remove", no_argument, NULL, REMOVE},
    {0},
};

static int calibrate(jf_calibrate_options options) {
    progress p;
    options.progress = progress_show;
    options.progress_context = &p;
    char *summary = NULL;
    jf_error err;
    progress_begin(&p);
    const jf_status status = jf_calibrate(&options, &summary, &err);
    progress_end(&p);
    return cli_print_summary(status, summary, &err);
}

int cli_calibrate(int argc, char **argv) {
    jf_calibrate_options options = {.size = sizeof options};
    bool removes = false;
    for (int option; (option = cli_next_option(argc, argv, ":h", long_options)) != -1;) {
        if (option == 'h') {
            printf("%s%s", USAGE, EXAMPLES);
            return 0;
        }
        options.force |= option == FORCE;
        removes |= option == REMOVE;
        if (option == '?' ||
            (option == SECONDS && !cli_parse_number("--seconds", optarg, 2, 600, &options.seconds)))
            return EXIT_FAILED;
    }
    if (optind < argc)
        return cli_fail(EXIT_FAILED, "calibrate takes no argument, but got \"%s\"", argv[optind]);
    if (!removes)
        return calibrate(options);
    if (options.force || options.seconds)
        return cli_fail(EXIT_FAILED, "--remove takes no other option");
    jf_error err;
    return jf_calibration_remove(&err) == JF_OK ? 0 : cli_fail(EXIT_FAILED, "%s", err.message);
}
