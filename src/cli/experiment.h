/* Running a job again and again into one recording: `run --repeat`, and `sweep`. */
#ifndef JF_CLI_EXPERIMENT_H
#define JF_CLI_EXPERIMENT_H

#include "cli/grid.h"
#include "cli/run_options.h"

/* Runs each point as many times as the options say, and prints the report. Returns the exit status:
 * that of the first run that failed, if one did. */
int experiment_run(const run_options *options, const grid *points, char **argv);

#endif
