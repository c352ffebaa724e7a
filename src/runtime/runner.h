/* Running a program's stages in order. Each replica has a runner of its own. */
#ifndef JF_RUNTIME_RUNNER_H
#define JF_RUNTIME_RUNNER_H

#include "runtime/plan_cache.h"
#include "runtime/program.h"

/* The sessions whose runs this thread is working for, the innermost first. */
typedef struct jf_running {
    const jf_session *session;
    const struct jf_running *outer;
} jf_running;
extern _Thread_local const jf_running *jf_innermost_run;

typedef struct jf_runner jf_runner;

struct jf_runner {
    jf_program *program;
    jf_worker *worker;
    const jf_tensor *
        *values;      /* For each edge. The caller sets those of inputs, variables and captures. */
    jf_tensor **made; /* For each edge: its value, if a stage of this run made it. */
    struct jf_running_stage {
        jf_plan_cache *cache; /* For a part. */
        jf_runner **bodies;   /* For a node, as in its jf_ready_stage. */
        jf_label label;
        const jf_tensor **inputs;
        jf_tensor **outputs;
    } * stages;
    jf_arena arena;
};

/* NULL with no memory. The program and the worker must outlive it. */
jf_runner *jf_runner_create(jf_program *program, jf_worker *worker);

void jf_runner_free(jf_runner *runner);

/* The inputs and the outputs are in the graph's order. After a failure, the outputs are NULL. */
jf_status jf_runner_run(jf_runner *runner, const jf_tensor *const *inputs, jf_tensor **outputs,
                        jf_error *err);

#endif
