#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"

const subcommand SUBCOMMANDS[] = {
    {"run", "measure a Python script, a command or an ONNX model", cli_run},
    {"sweep", "run a grid of parameters, and fit how each call's energy grows", cli_sweep},
    {"report", "show recordings again: by name, site or phase, or as a tree", cli_report},
    {"plot", "draw the main charts as SVG or PDF, for a paper", cli_plot},
    {"compare", "test whether the energy of a job, or of any call, has changed", cli_compare},
    {"watch", "show live power and the costliest calls, or serve them to Prometheus", cli_watch},
    {"tune", "find the cheapest way to run a model within an error budget", cli_tune},
    {"map", "run a model over large inputs, on threads or on MPI ranks", cli_map},
    {"import", "make a recording from another meter's CSV files, or from FECoM's", cli_import},
    {"sensors", "list what can be measured here, and how to enable the rest", cli_sensors},
    {"calibrate", "store this machine's idle power, noise and sensor timing", cli_calibrate},
    {"completion", "write the completion script for bash, zsh or fish", cli_completion},
    {"manual", "write the manual page", cli_manual},
    {0},
};

const char FIRST_EXAMPLES[] = "  jouleflow run train.py\n"
                              "  jouleflow report train.jf --format html -o train.html\n"
                              "  jouleflow compare before.jf after.jf --fail-above 5%\n"
                              "  jouleflow watch\n";

static void print_usage(FILE *out) {
    fputs("Usage: jouleflow COMMAND [--help]\n"
          "       jouleflow --version\n\n"
          "See where the joules go in deep-learning code, then spend fewer.\n\n",
          out);
    for (const subcommand *command = SUBCOMMANDS; command->name; command++)
        fprintf(out, "  %-11s %s\n", command->name, command->summary);
    fprintf(out, EXAMPLES_HEADING "%s", FIRST_EXAMPLES);
}

static void do_nothing(int signal_number) {
    (void)signal_number;
}

/* A limit on the size of files is then an error like a full disk, and leaves no draft behind. A job
 * would inherit a signal that is ignored, but not a handler. */
static void outlive_size_limit(void) {
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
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
    outlive_size_limit();
    const subcommand *command = subcommand_named(argv[1]);
    if (command)
        return command->run(argc - 1, argv + 1);
    return cli_fail(EXIT_FAILED, "unknown command \"%s\"; see `jouleflow --help`", argv[1]);
}
