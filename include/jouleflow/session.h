/* Running a graph. */
#ifndef JOULEFLOW_SESSION_H
#define JOULEFLOW_SESSION_H

#include <stddef.h>

#include "jouleflow/graph.h"
#include "jouleflow/status.h"
#include "jouleflow/tensor.h"

/* Threads may share a session; their runs take turns. It also works in the child of a fork. */
typedef struct jf_session jf_session;

/* Set size to sizeof(jf_session_options). Zero in any other field asks for the default. */
typedef struct {
    size_t size;
    int threads;   /* With the caller's. By default, what affinity and the cgroup quota allow. */
    int no_fusion; /* Nonzero runs every operator apart: slower, but each gets its own span. */
} jf_session_options;

typedef struct {
    const char *name;
    const jf_tensor *tensor;
} jf_feed;

/* The graph must outlive the session. Options may be NULL. If the graph has operators that this
 * release lacks, the error lists them all. */
JF_API jf_status jf_session_create(const jf_graph *graph, const jf_session_options *options,
                                   jf_session **session, jf_error *err);

/* Accepts NULL. */
JF_API void jf_session_free(jf_session *session);

/* Takes a feed for each input, in any order, and only reads them. Fills outputs, which has room for
 * jf_graph_output_count() items, in the graph's order. The caller frees them; after a failure they
 * are all NULL. The first run with a new set of shapes makes a plan, and takes longer. */
JF_API jf_status jf_session_run(jf_session *session, const jf_feed *feeds, size_t feed_count,
                                jf_tensor **outputs, jf_error *err);

JF_API int jf_session_threads(const jf_session *session);

/* The kernels in use, such as "portable", "avx2" or "avx512". */
JF_API const char *jf_session_isa(const jf_session *session);

#endif
