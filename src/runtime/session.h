/* The inside of a session. */
#ifndef JF_RUNTIME_SESSION_H
#define JF_RUNTIME_SESSION_H

#include "base/line.h"
#include "plan/choices.h"
#include "runtime/runner.h"

/* All that one run at a time needs for itself. */
typedef struct {
    jf_worker worker;
    jf_runner *runner;
    const jf_tensor **inputs;
} jf_replica;

/* The turn of the first replica's pool guards all that changes. Each change is made so that the
 * session is whole at every instant, because another thread may fork at any of them. */
struct jf_session {
    jf_program *program;
    jf_level level;
    jf_choices choices;
    jf_backend *backend; /* NULL on the CPU. */
    int64_t max_rounds;
    char site[16];
    jf_label run_label;
    jf_tensor *_Atomic *assigned; /* For each variable: its value, or NULL for the initial one. */
    jf_fork_lock planning;
    jf_monitor *monitor; /* Or NULL. */
    jf_line warning;
    jf_replica threaded;                          /* For jf_session_run. */
    jf_replica *_Atomic replicas[JF_MAX_THREADS]; /* For jf_session_map, each with one thread. */
    jf_pool *_Atomic replica_pool;
};

/* jf_session_create, with the kernels given rather than chosen. */
jf_status jf_session_create_with(const jf_graph *graph, const jf_session_options *options,
                                 const jf_level *level, jf_session **session, jf_error *err);

/* Fails rather than wait for ever where a custom operator calls its own session. */
jf_status jf_session_begin_turn(jf_session *session, jf_error *err);
void jf_session_end_turn(jf_session *session);

/* The replica is zeroed at first, and must be freed even if this fails. The pool may be NULL. */
jf_status jf_replica_init(jf_replica *replica, jf_session *session, jf_context context,
                          jf_error *err);
void jf_replica_free(jf_replica *replica);

/* jf_session_run, in a turn that the caller or its map holds. The outputs are NULL at first. */
jf_status jf_replica_run(jf_replica *replica, const jf_session *session, const jf_feed *feeds,
                         size_t feed_count, jf_tensor **outputs, jf_error *err);

#endif
