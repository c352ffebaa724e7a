/* `compare --run`: two commands take turns on this machine until their difference is clear. */
#ifndef JF_CLI_GATE_H
#define JF_CLI_GATE_H

#include "jouleflow/compare.h"

/* The comparison of two recordings, with the reports that it rests on. */
typedef struct {
    jf_report *reports[2];
    jf_comparison *comparison;
} judgement;

/* The first base_count paths are the base. Clear the judgement even if this fails. */
jf_status judgement_make(judgement *j, const char *const *paths, size_t base_count,
                         size_t path_count, const jf_report_options *rows,
                         const jf_compare_options *limits, jf_error *err);

void judgement_clear(judgement *j);

typedef struct {
    const char *commands[2];
    char **run_options; /* Those of `run`, for both. */
    size_t run_option_count;
    long pairs;          /* 0 for as many as it takes. */
    long warm_ups;       /* Of each. */
    double time_limit_s; /* 0 for the default. */
    const char *folder;  /* Where to keep base.jf and new.jf; or NULL. */
    const char *output;  /* Where the result will go, or NULL. */
} gate_request;

/* Call it before any thread is started, with the subcommand's arguments. Prints the cause of a
 * failure, and dies of a signal that stopped it. Clear the judgement whatever the result. */
bool gate_run(const gate_request *request, const jf_report_options *rows,
              const jf_compare_options *limits, char **argv, judgement *j);

#endif
