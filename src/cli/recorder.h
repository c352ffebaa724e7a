/* Where `run` and `sweep` record, and what they print at the end. */
#ifndef JF_CLI_RECORDER_H
#define JF_CLI_RECORDER_H

#include <limits.h>

#include "cli/progress.h"
#include "cli/run_options.h"

typedef struct {
    const run_options *options;
    char path[PATH_MAX];
    jf_meter_options meter;
    progress settling; /* Begin and end it around the start of a meter. */
} recorder;

/* The recorder must not move afterwards. */
jf_status recorder_prepare(recorder *r, const run_options *options, jf_error *err);

/* Prints the table, unless the job has other recordings too, and fails if a required sensor gave no
 * readings. earlier_path may be NULL. */
jf_status recorder_print(const recorder *r, jf_report *report, const char *path,
                         const char *earlier_path, jf_error *err);

#endif
