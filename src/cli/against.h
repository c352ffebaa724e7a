/* `tune --against`: another runtime beside a plan, measured in a Python process of its own. */
#ifndef JF_CLI_AGAINST_H
#define JF_CLI_AGAINST_H

#include <stddef.h>

#include "jouleflow/status.h"

typedef struct {
    const char *runtime;
    const char *model, *plan;  /* Files. */
    const char *exported;      /* Or NULL. */
    const char *const *inputs; /* NAME=FILE.npy, for each input of the model. */
    size_t input_count;
    int batch; /* 0 for the plan's. */
    double time_limit_s;
} against_options;

/* Fails unless the runtime is known and can be imported, and then says how to install it. */
jf_status against_check(const char *runtime, jf_error *err);

/* Prints a table to standard output. */
jf_status against_run(const against_options *options, jf_error *err);

#endif
