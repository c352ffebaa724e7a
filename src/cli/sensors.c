#include <stdio.h>

#include "cli/cli.h"
#include "jouleflow/sensor.h"

static const char USAGE[] = "Usage: jouleflow sensors\n\n"
                            "Lists what can be measured here, and how to enable the rest.\n";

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

int cli_sensors(int argc, char **argv) {
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    for (int option; (option = cli_next_option(argc, argv, ":h", options)) != -1;) {
        if (option != 'h')
            return EXIT_FAILED;
        fputs(USAGE, stdout);
        return 0;
    }
    if (optind < argc)
        return cli_fail(EXIT_FAILED, "sensors takes no argument, but got \"%s\"", argv[optind]);
    jf_sensors *sensors;
    jf_error err;
    if (jf_sensors_open(&sensors, &err) != JF_OK)
        return cli_fail(EXIT_FAILED, "%s", err.message);
    print_sensors(sensors);
    jf_sensors_free(sensors);
    return 0;
}
