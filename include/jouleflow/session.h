/* Running a graph. */
#ifndef JOULEFLOW_SESSION_H
#define JOULEFLOW_SESSION_H

#include <stddef.h>

#include "jouleflow/graph.h"
#include "jouleflow/monitor.h"
#include "jouleflow/plan.h"
#include "jouleflow/precision.h"
#include "jouleflow/status.h"
#include "jouleflow/tensor.h"

/* Threads may share a session; their runs take turns. It also works in the child of a fork. */
typedef struct jf_session jf_session;

/* An operator of the caller's. Its runs are measured like any other's. Unless the session has one
 * thread and no replicas, they may be on any of its threads, and may overlap. */
typedef struct {
    const char *type; /* With its domain in front, such as "my.Scale". It replaces one of ours. */
    /* Creates each output, or fails with a message in err, which is never NULL. An absent input is
     * NULL. The session owns the outputs afterwards, even after a failure. */
    jf_status (*run)(void *context, const jf_tensor *const *inputs, size_t input_count,
                     jf_tensor **outputs, size_t output_count, jf_error *err);
    void *context;
} jf_custom_operator;

/* Set size to sizeof(jf_session_options). Zero in any other field asks for the default. */
typedef struct {
    size_t size;
    int threads;   /* With the caller's. By default, what affinity and the cgroup quota allow. */
    int no_fusion; /* Nonzero runs every operator apart: slower, but each gets its own span. */
    const jf_custom_operator *operators; /* Their contexts must outlive the session. */
    size_t operator_count;
    /* Nonzero lets the graph choose which files it reads. Otherwise each path must be an input. */
    int chooses_files;
    /* Of products and convolutions with constant float32 weights. Where the CPU lacks a format,
     * the session uses the next wider one, which jf_session_precision gives. */
    jf_precision precision;
    /* Nonzero lets the session free weights once it has packed them, which about halves its
     * memory. The graph must then be used for nothing else but its inputs and outputs, and must
     * share its weights with no other. */
    int consumes_graph;
    jf_device device;         /* Operators that it lacks run on the CPU. */
    const jf_choice *choices; /* For operators that are not to follow the precision above. */
    size_t choice_count;
    /* Gives the device, the precisions and the kernels, and what is 0 of threads and max_error. It
     * is not needed afterwards. A plan for another model is refused. */
    const jf_tuned_plan *plan;

    int no_monitor;
    size_t history_length; /* 256, or fewer for a graph of thousands of nodes. */
    /* The share of runs that are inspected, and checked against fp32; negative for none. By
     * default, as many as cost under 1% of the time. */
    double check_share;
    double drift_factor; /* How many times its baseline a figure must be to alert: 2 by default. */
    double max_error;    /* The relative error of an output past which to alert. */
    int widens;          /* Nonzero then moves the operators at fault to a wider precision. */

    /* How many rounds all the Loop and Scan nodes of one run may take together: 10 million by
     * default. A run that needs more fails, so a loop that never ends does not hang it. */
    int64_t max_rounds;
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

/* One run of a map. */
typedef struct {
    const jf_feed *feeds;
    size_t feed_count;
    jf_tensor **outputs; /* As for jf_session_run. */
    jf_status status;
    int worker;    /* Which replica ran it, from 0. */
    char *message; /* After a failure, its cause, for jf_text_free; NULL if memory ran out. */
} jf_map_item;

/* Starts this many replicas now, rather than at the first map. Each runs on one thread, and all
 * share the session's weights. The caller is the first, and the others' threads are named
 * "jf-replica-N". 0 asks for as many as the session has threads. */
JF_API jf_status jf_session_start_replicas(jf_session *session, int workers, jf_error *err);

/* Runs every item, each on whichever replica is free, and gives it its own status. If any failed,
 * this gives the first such failure; the others' outputs are still the caller's. */
JF_API jf_status jf_session_map(jf_session *session, jf_map_item *items, size_t item_count,
                                int workers, jf_error *err);

/* Gives a variable a copy of a new value, for the runs of this session that start afterwards. */
JF_API jf_status jf_session_assign(jf_session *session, const char *name, const jf_tensor *value,
                                   jf_error *err);

JF_API int jf_session_threads(const jf_session *session);

/* The one in use, which may be wider than the one that was asked for. */
JF_API jf_precision jf_session_precision(const jf_session *session);

JF_API jf_device jf_session_device(const jf_session *session);

/* NULL with no_monitor. */
JF_API jf_monitor *jf_session_monitor(const jf_session *session);

/* NULL, unless the plan was made on other hardware or the budget cannot be checked. */
JF_API const char *jf_session_warning(const jf_session *session);

/* The kernels in use: "portable", "avx2", "avx512", "amx" or "neon". */
JF_API const char *jf_session_isa(const jf_session *session);

#endif
