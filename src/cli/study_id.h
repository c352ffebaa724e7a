/* What tells a study that can be resumed from another one. */
#ifndef JF_CLI_STUDY_ID_H
#define JF_CLI_STUDY_ID_H

#include "cli/grid.h"
#include "cli/run_options.h"

typedef struct {
    char text[17];
} study_id;

/* A hash of the command, the scripts that it names, and the options that change what is measured.
 * The number of repeats is not part of it, so that a study can be extended. */
study_id study_id_of(const run_options *options, const grid *points);

#endif
