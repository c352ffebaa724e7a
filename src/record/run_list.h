/* Which runs a recording holds, without their samples and spans. */
#ifndef JF_RECORD_RUN_LIST_H
#define JF_RECORD_RUN_LIST_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

/* Keys that are noted after a run: how many its study is to have, that the study stopped of its own
 * accord there, and how the job ended. A lone run has the last only if it failed. */
#define JF_CONCLUDED_KEY "concluded"
#define JF_PLANNED_RUNS_KEY "planned_runs"
#define JF_POSITION_KEY "position" /* Of its point among the study's, from 1. */
#define JF_OUTCOME_KEY "outcome"
#define JF_OUTCOME_COMPLETE "complete"
#define JF_OUTCOME_FAILED "failed"

typedef struct {
    int64_t number, planned_runs;
    const char *job_id, *study, *parameters;
    bool complete, failed; /* A run that is neither was cut short. */
    bool concluded;
    const char *label;
    int64_t position;
    /* As in jf_run_info. Only the wall clock differs: it falls back on whole seconds. */
    const char *node_id, *allocation, *program;
    int64_t rank, rank_count, segment, start_ns, end_ns, started_unix_ns;
    bool finished, job_id_recurs;
} jf_listed_run;

typedef JF_ARRAY(jf_listed_run) jf_run_list;

/* How many are complete and have these parameters, or (with NULL) any. */
size_t jf_run_list_count_complete(const jf_run_list *runs, const char *parameters);

/* Gives at least one run, in order, with texts in the arena. Free the items even if this fails. */
jf_status jf_run_list_load(const char *path, jf_arena *arena, jf_run_list *runs, jf_error *err);

#endif
