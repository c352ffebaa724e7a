#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "cli/cli.h"

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "measure a Python script, a command or an ONNX model", cli_run},
    {"sweep", "run a grid of parameters, and fit how each call's energy grows", cli_sweep},
    {"report", "show recordings again: by name, site or phase, or as a tree", cli_report},
    {"compare", "test whether the energy of a job, or of any call, has changed", cli_compare},
    {"watch", "show live power and the costliest calls, or serve them to Prometheus", cli_watch},
    {"tune", "find the cheapest way to run a model within an error budget", cli_tune},
    {"import", "make a recording from another meter's CSV files, or from FECoM's", cli_import},
    {"sensors", "list what can be measured here, and how to enable the rest", cli_sensors},
    {"calibrate", "store this machine's idle power, noise and sensor timing", cli_calibrate},
};

static void print_usage(FILE *out) {
    fputs("Usage: jouleflow COMMAND [--help]\n\n", out);
    for (size_t i = 0; i < JF_COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_FAILED;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("jouleflow %s\n", jf_version());
        return 0;
    }
    for (size_t i = 0; i < JF_COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    return cli_fail(EXIT_FAILED, "unknown command \"%s\"; see `jouleflow --help`", argv[1]);
}
