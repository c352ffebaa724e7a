/* Starting the process that `run` or `sweep` measures, with what it needs in its environment. */
#ifndef JF_CLI_LAUNCH_H
#define JF_CLI_LAUNCH_H

#include "cli/job.h"
#include "cli/run_options.h"

typedef struct {
    const run_options *options;
    job job;
    jf_error warnings[2]; /* Of what cannot be measured. Each run's report repeats them. */
} launcher;

/* Call it before any thread is started, with the subcommand's arguments. Release the launcher even
 * if this fails. */
jf_status launcher_prepare(launcher *l, const run_options *options, char **argv, jf_error *err);

/* Runs the words to their end, under the meter or (with NULL) as a warm-up. There must be room for
 * one more word before them. Returns 0 and their wait status, or the exit status for a failure to
 * start, whose cause it has printed. With --pid, the words are the load, and there may be none. */
int launcher_run(launcher *l, char **words, const jf_meter *meter, int *wait_status);

void launcher_release(launcher *l);

#endif
