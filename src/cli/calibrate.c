#include "cli/options.h"
#include "cli/progress.h"
#include "jouleflow/calibration.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow calibrate [--seconds S] [--force]\n"
    "       jouleflow calibrate --remove\n\n"
    "Stores this machine's idle power, noise and sensor timing for later runs.\n"
    "Leave the machine alone while it runs.\n\n"
    "  --seconds S  how long to watch (10)\n"
    "  --force      store the figures even if the machine is not idle\n"
    "  --remove     forget this machine's calibration\n"
    EXAMPLES_HEADING
    "  jouleflow calibrate --seconds 30\n";
// clang-format on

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
    jf_calibrate_options chosen = {.size = sizeof chosen};
    bool removes = false;
    const cli_option options[] = {
        {"seconds", .number = &chosen.seconds, .least = 2, .most = 600},
        {"force", .flag = &chosen.force},
        {"remove", .flag = &removes},
        {0},
    };
    const int parsed = cli_parse_only_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (!removes)
        return calibrate(chosen);
    if (chosen.force || chosen.seconds)
        return cli_fail(EXIT_FAILED, "--remove takes no other option");
    jf_error err;
    return cli_exit_status(jf_calibration_remove(&err), &err);
}
