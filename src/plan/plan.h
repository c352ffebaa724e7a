/* Turning a graph into steps and memory offsets, for one set of input shapes. */
#ifndef JF_PLAN_PLAN_H
#define JF_PLAN_PLAN_H

#include "jouleflow/span.h"
#include "ops/pack.h"

typedef struct {
    bool needed;         /* Some output depends on it. */
    bool decides_shape;  /* Some shape depends on its elements, so a plan must know them. */
    bool from_input;     /* Its elements depend on those of an input. */
    size_t reader_count; /* Being an output counts. */
    bool is_weights_of_product;
    bool is_own_constant; /* No other part or session reads its tensor. The planner's owner says so.
                           */
    void *folded;         /* Its elements, once computed, if they follow from the weights alone. */
    jf_type borrowed_type; /* Of weights that take their type from another value, as by CastLike. */
} jf_edge_facts;

/* What is computed ahead is kept, so a few nodes could fill the machine. A session keeps this much
 * besides what its weights account for, and so does each plan. The rest is left to each run. */
enum { JF_FOLDABLE_BYTES = 1 << 30 };

/* What all the plans of a session share. */
typedef struct {
    const jf_graph *graph;
    bool fuses;
    const jf_op **ops; /* For each node. NULL if no output depends on it. */
    jf_edge_facts *edges;
    jf_pack_cache packs;
    size_t *foldable_bytes; /* What is left for all the session's planners. */
} jf_planner;

/* Every node must have an operator with infer, and a number of inputs that suits it. The planner
 * must be freed even if this fails. */
jf_status jf_planner_init(jf_planner *planner, const jf_graph *graph, bool fuses,
                          size_t *foldable_bytes, jf_error *err);

void jf_planner_free(jf_planner *planner);

typedef JF_ARRAY(jf_step *) jf_step_list;

typedef struct {
    jf_arena arena;
    JF_ARRAY(void *) constants; /* The memory of values that are known per plan. */
    jf_step_list steps;
    jf_value **inputs, **outputs; /* In the graph's order. */
    size_t input_count, output_count;
    size_t scratch_offset, workspace_bytes; /* The values come first, then the steps' scratch. */
    const char *site;                       /* The context's. */
    const char *warning;                    /* For the report of a run that is measured; or NULL. */
} jf_plan;

/* Inputs are in the graph's order. The plan must not outlive the planner. */
jf_status jf_plan_create(jf_planner *planner, const jf_context *context,
                         const jf_tensor *const *inputs, jf_plan **plan, jf_error *err);

void jf_plan_free(jf_plan *plan);

/* Whether the inputs have the plan's types and shapes, and its elements where those decide shapes.
 */
bool jf_plan_fits(const jf_plan *plan, const jf_tensor *const *inputs);

/* Whether a step has anything to compute. */
bool jf_step_runs(const jf_step *step);

/* For the spans of work that only the monitor wants. */
jf_label jf_check_label(void);

jf_label jf_step_label(const jf_plan *plan, const jf_step *step);

/* Puts the step's name before the message of a failure, and returns the status. A step with
 * members has named the one at fault itself. */
jf_status jf_step_blame(const jf_step *step, jf_status status, jf_error *err);

#endif
