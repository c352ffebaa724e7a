/* A graph that is ready to run: its stages, with their planners and states. Replicas share it. */
#ifndef JF_RUNTIME_PROGRAM_H
#define JF_RUNTIME_PROGRAM_H

#include "jouleflow/session.h"
#include "plan/plan.h"
#include "plan/stages.h"

typedef struct jf_program jf_program;

typedef struct {
    jf_planner planner;  /* For a part. */
    void *state;         /* The rest is for a node. */
    jf_program **bodies; /* For each attribute: that of its subgraph, or NULL. */
} jf_ready_stage;

struct jf_program {
    const jf_graph *graph;
    const jf_op **ops;
    jf_stage_list stages;
    jf_ready_stage *ready; /* For each stage. */
    bool varies; /* A second run on the same inputs might give something else, or be noticed. */
    jf_program *root;      /* That of the outermost graph, which may be this one. */
    size_t foldable_bytes; /* The root's counts for all. */
    jf_arena arena;
};

/* Free the program even if this fails. If operators are missing, the error lists them all. */
jf_status jf_program_create(const jf_graph *graph, const jf_session_options *options,
                            jf_program **program, jf_error *err);

/* Tells each part's planner which constants nothing else reads. */
jf_status jf_program_share_out_constants(const jf_program *program, jf_error *err);

void jf_program_free(jf_program *program);

#endif
