#include <stdio.h>

#include "cli/options.h"
#include "cli/progress.h"
#include "jouleflow/calibration.h"
#include "jouleflow/sensor.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow sensors [--check [--seconds S]]\n\n"
    "Lists what can be measured here, and how to enable the rest.\n\n"
    "  --check      test whether calls below the sensor's tick get the same watts as long ones;\n"
    "               exits 0 if they agree, 1 if they disagree, 2 if it cannot tell\n"
    "  --seconds S  how long the check loads the CPU (18)\n"
    EXAMPLES_HEADING
    "  jouleflow sensors\n"
    "  jouleflow sensors --check --seconds 30\n";
// clang-format on

static void print_sensors(const jf_sensors *sensors) {
    printf("%-14s %-6s %-9s %-10s %-9s %s\n", "sensor", "kind", "source", "figure", "in total",
           "part");
    bool any_estimated = false;
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++) {
        printf("%-14s %-6s %-9s %-10s %-9s %s\n", info->name, jf_sensor_kind_name(info->kind),
               info->source, info->estimated ? "estimate" : "measured",
               info->in_total ? "yes" : "no", info->detail);
        any_estimated |= info->estimated;
    }
    if (any_estimated)
        puts("\nNo CPU sensor can be read, so the CPU's joules will be an estimate from CPU time.");
    const char *advice;
    for (size_t i = 0; (advice = jf_sensors_advice(sensors, i)); i++)
        printf("\n%s\n", advice);
}

static int check_sensors(double seconds) {
    static const int exit_statuses[] = {
        [JF_CHECK_AGREE] = 0, [JF_CHECK_DISAGREE] = 1, [JF_CHECK_INCONCLUSIVE] = 2};
    progress p;
    const jf_check_options options = {sizeof options, seconds, progress_show, &p};
    jf_check_verdict verdict = JF_CHECK_INCONCLUSIVE;
    char *summary = NULL;
    jf_error err;
    progress_begin(&p);
    const jf_status status = jf_sensors_check(&options, &verdict, &summary, &err);
    progress_end(&p);
    return cli_print_summary(status, summary, &err) ? EXIT_FAILED : exit_statuses[verdict];
}

int cli_sensors(int argc, char **argv) {
    bool checks = false;
    double seconds = 0;
    const cli_option options[] = {
        {"check", .flag = &checks},
        {"seconds", .number = &seconds, .least = 2, .most = 600},
        {0},
    };
    const int parsed = cli_parse_only_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (checks)
        return check_sensors(seconds);
    if (seconds)
        return cli_fail(EXIT_FAILED, "--seconds is for --check only");
    jf_sensors *sensors;
    jf_error err;
    if (!cli_succeeded(jf_sensors_open(&sensors, &err), &err))
        return EXIT_FAILED;
    print_sensors(sensors);
    jf_sensors_free(sensors);
    return 0;
}
