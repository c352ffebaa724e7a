/* One side of `compare --run`: a shell command or a model, and the recording of its runs. */
#ifndef JF_CLI_CONTENDER_H
#define JF_CLI_CONTENDER_H

#include <wordexp.h>

#include "cli/launch.h"
#include "cli/recorder.h"

typedef struct {
    const char *side; /* "base" or "new". */
    wordexp_t words;  /* Of a model's command. */
    char **arguments, *script_line;
    char program[NAME_MAX + 1];
    run_options options;
    recorder recorder;
    model_job *model; /* NULL for a command. */
    jf_study *study;
} contender;

/* Reads the command, with options of `run` that both sides share. Prints the cause of a failure.
 * Release the contender whatever the result. */
bool contender_parse(contender *c, const char *side, const char *command, char *const *shared,
                     size_t shared_count);

/* Loads a model, and begins the recording at the path. The contender must not move afterwards. */
jf_status contender_open(contender *c, const char *path, const jf_study_options *study,
                         jf_error *err);

/* One run, which a warm-up does not record. A model needs no launcher. A job that fails is an
 * error, and one that a signal to stop ended is JF_INTERRUPTED. */
jf_status contender_run(contender *c, launcher *l, bool is_warm_up, jf_error *err);

void contender_release(contender *c);

#endif
