/* The inside of a session. */
#ifndef JF_RUNTIME_SESSION_H
#define JF_RUNTIME_SESSION_H

#include "jouleflow/session.h"
#include "runtime/execute.h"

/* A plan holds neither weights nor workspace, only about a kilobyte for each node. */
enum { JF_CACHED_PLANS = 32 };

/* The pool's turn guards all that changes. Each change is made so that the session is whole at
 * every instant, because another thread may fork at any of them. */
struct jf_session {
    jf_planner planner;
    jf_context context;
    jf_label run_label;
    const jf_tensor **inputs; /* Those of the run in progress. */
    struct jf_cached_plan {
        jf_schedule schedule;
        _Atomic uint64_t last_run; /* 0 while the slot is empty. */
    } plans[JF_CACHED_PLANS];
    uint64_t run_count;
    char *_Atomic workspace; /* Shared by the plans, and as large as the largest has needed. */
    _Atomic size_t workspace_bytes;
};

/* jf_session_create, with the kernels given rather than chosen. */
jf_status jf_session_create_with(const jf_graph *graph, const jf_session_options *options,
                                 const jf_kernels *kernels, jf_session **session, jf_error *err);

#endif
