/* Running one part of a graph, with the plans that it has needed. */
#ifndef JF_RUNTIME_PLAN_CACHE_H
#define JF_RUNTIME_PLAN_CACHE_H

#include "runtime/execute.h"

/* A plan holds neither weights nor workspace, only about a kilobyte for each node. */
enum { JF_CACHED_PLANS = 32 };

/* What all the parts that one caller or replica runs have in common. Each change to this and to a
 * cache leaves them whole at every instant, because another thread may fork at any of them. */
typedef struct {
    jf_context context;
    char *_Atomic workspace; /* As large as the largest plan has needed. */
    _Atomic size_t workspace_bytes;
    jf_fork_lock *planning; /* Replicas share their planners, and take turns to plan. */
    jf_run_watch watch;
    jf_rounds rounds;
} jf_worker;

/* A zeroed one is empty. */
typedef struct {
    struct jf_cached_plan {
        jf_schedule schedule;
        jf_plan_form form;
        unsigned choice_changes;
        _Atomic uint64_t last_run; /* 0 while the slot is empty. */
    } plans[JF_CACHED_PLANS];
    uint64_t run_count;
} jf_plan_cache;

/* The outputs are as for jf_schedule_run. */
jf_status jf_plan_cache_run(jf_plan_cache *cache, jf_planner *planner, jf_worker *worker,
                            const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err);

void jf_plan_cache_free(jf_plan_cache *cache);

#endif
