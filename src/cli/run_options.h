/* The command line of `jouleflow run` and `jouleflow sweep`. */
#ifndef JF_CLI_RUN_OPTIONS_H
#define JF_CLI_RUN_OPTIONS_H

#include "cli/model_job.h"
#include "jouleflow/footprint.h"
#include "jouleflow/study.h"

typedef enum { RUN_SCRIPT, RUN_COMMAND, RUN_MODEL } run_kind;

typedef struct {
    run_kind kind;
    char **job; /* The script, command or model, and its arguments. It ends with NULL. With --pid it
                   is the load, and may be empty. */
    const char *output, *python;
    const char **libraries, **isolated, **parameters;
    size_t library_count, isolated_count, parameter_count;
    bool is_sweep, ops, sync, has_precision;
    long repeat, warm_ups, isolated_calls; /* 0 if not given. */
    long seed;                             /* -1 if not given. */
    double duration_s;                     /* 0 if not given. */
    jf_resume resume;
    jf_meter_options meter;
    model_job_options model;
    jf_footprint_options footprint;
    const char **lists; /* The storage of the repeatable options. */
} run_options;

typedef enum { OPTIONS_OK, OPTIONS_HELP_SHOWN, OPTIONS_WRONG } options_result;

/* Prints the cause of what is wrong. Free the options whatever the result. */
options_result run_options_parse(int argc, char **argv, bool is_sweep, run_options *options);

void run_options_free(run_options *options);

#endif
