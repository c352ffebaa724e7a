/* Operators, and the steps that apply them to values of known shapes. */
#ifndef JF_OPS_OP_H
#define JF_OPS_OP_H

#include "base/pool.h"
#include "base/size.h"
#include "graph/graph.h"
#include "kernels/kernels.h"

enum { JF_OLDEST_OPSET = 7, JF_NEWEST_OPSET = 29 };

typedef struct jf_op jf_op;
typedef struct jf_step jf_step;
typedef struct jf_value jf_value;
typedef struct jf_pack_cache jf_pack_cache;
typedef struct jf_choices jf_choices;
typedef struct jf_backend jf_backend;

/* When the elements of a value become known. A later one is never needed for an earlier one. */
typedef enum { JF_KNOWN_PER_RUN, JF_KNOWN_PER_PLAN, JF_KNOWN_PER_SESSION } jf_known;

/* A tensor within one plan. */
struct jf_value { // NOLINT(clang-analyzer-optin.performance.Padding): eight bytes, for clarity.
    const char *name;
    jf_type type;
    jf_shape shape;
    void *data; /* If known per run, it is set only during one. */
    jf_known known;
    unsigned faults; /* What the latest run that was inspected found in it. */

    /* For weights that one product alone reads. The first is the step that would compute them, if
     * that waits in case the product can do without. The second lets go of them once packed. */
    jf_step *deferred;
    bool is_disposable;

    /* The rest is the planner's. */
    bool only_channels_last; /* No step makes this value itself yet. */
    bool outside_workspace;
    jf_step *producer;
    size_t reader_count;     /* Being an output of the graph counts as a reader. */
    jf_value *channels_last; /* The same elements in that layout, once some step makes them. */
    jf_value *home;          /* The value whose memory it uses; often itself. */
    size_t first_wave, last_wave, workspace_offset;
    const jf_step *last_user; /* NULL if several steps of its last wave use its memory. */
};

/* The inputs of MatMul, Gemm and Conv. Fusion may supply the last two. */
enum { JF_PRODUCT_A, JF_PRODUCT_B, JF_PRODUCT_BIAS, JF_PRODUCT_ADDEND, JF_PRODUCT_INPUTS };

/* Those that follow where A and B are bytes. Any may be absent. The scale and the zero point of B
 * may have an item for each column, as the integer bias does. */
enum {
    JF_PRODUCT_A_SCALE = JF_PRODUCT_INPUTS,
    JF_PRODUCT_A_ZERO,
    JF_PRODUCT_B_SCALE,
    JF_PRODUCT_B_ZERO,
    JF_PRODUCT_OUT_SCALE,
    JF_PRODUCT_OUT_ZERO,
    JF_PRODUCT_INTEGER_BIAS,
    JF_PRODUCT_BYTE_INPUTS,
};

/* There is room for this many inputs at least, and those that are absent are NULL. */
enum { JF_MIN_STEP_SLOTS = 5 };

struct jf_step {
    const jf_op *op;
    const jf_node *node; /* Its attributes. NULL for a step that the planner made up. */
    const char *name, *type;
    int64_t opset;
    jf_arena *arena; /* The plan's. */
    jf_value **inputs, **outputs;
    size_t input_count, output_count;

    jf_choice wanted;   /* How the session would have it run. */
    bool keeps_weights; /* Another arrangement of them may be wanted later. */
    bool is_check;      /* It only serves to find the error of another step. */

    /* Set by infer. */
    void *params;      /* op->params_bytes, zeroed at first. */
    unsigned axes;     /* A bit for each axis that it works along. A new layout moves them. */
    jf_unary unary;    /* The function that it applies last, if a kernel has it. */
    bool takes_addend; /* A product that can take on a bias, an addend and a unary function. */
    const jf_step *batch_norm; /* One that fusion has left for a Conv to fold into its weights. */

    /* Set by infer or prepare. */
    bool is_view;          /* The output is input 0 in another shape, so nothing runs. */
    unsigned overwritable; /* A bit for each input whose memory output 0 may take over. */
    size_t scratch_bytes, thread_scratch_bytes;
    jf_precision precision; /* The one that it multiplies in. */
    bool is_winograd;

    /* For a step that stands for several which run on a device. While context->is_timed, its run
     * gives each member's time. While context->has_spans, it opens their spans itself. */
    jf_step **members;
    int64_t *members_ns;
    size_t member_count;

    /* The planner's. Waves count from 1, and the steps of one may run side by side. */
    size_t wave, scratch_offset_in_wave;
};

/* The last two are the monitor's: with a twin in fp32 for each narrow product, and all in fp32. */
typedef enum { JF_PLAN_AS_CHOSEN, JF_PLAN_TWINNED, JF_PLAN_REFERENCE } jf_plan_form;

typedef struct {
    const jf_kernels *kernels;
    const jf_multiplier *int8; /* For products of bytes. */
    const jf_level *level; /* For narrow products of floats. It may be NULL, as may the next two. */
    const jf_choices *choices;
    jf_backend *backend;
    bool is_timed;    /* The monitor wants the times of this run. */
    bool has_spans;   /* The steps of this run are to have them. */
    const char *site; /* Of their labels, which tells the session from others; or NULL. */
    jf_plan_form form;
    jf_pool *pool;
    int threads;
    jf_pack_cache *packs;
    char *scratch; /* While a step runs: its scratch_bytes, then each thread's bytes. */
} jf_context;

/* The same context, for work on the calling thread alone. */
static inline jf_context jf_context_alone(const jf_context *context) {
    jf_context alone = *context;
    alone.pool = NULL;
    alone.threads = 1;
    return alone;
}

/* The rounds of all the loops and scans of one run of a session. */
typedef struct {
    int64_t taken, most;
} jf_rounds;

/* One run of a node whose operator makes its own outputs. */
typedef struct jf_call jf_call;
struct jf_call {
    const jf_op *op;
    const jf_node *node;
    int64_t opset;
    const jf_context *context;      /* With no scratch. */
    void *state;                    /* From open. Replicas share it, so a run must not change it. */
    const jf_tensor *const *inputs; /* As in a step, absent ones are NULL. */
    size_t input_count;
    jf_tensor **outputs; /* NULL at first. The caller frees them, even after a failure. */
    size_t
        output_count; /* The node's. There is room for JF_MIN_STEP_SLOTS, which may all be set. */
    /* Runs one of the node's subgraphs. The caller frees its outputs, which are NULL after a
     * failure. */
    jf_status (*run_graph)(const jf_call *call, const jf_graph *graph,
                           const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err);
    void *runner; /* For run_graph. */
    jf_rounds *rounds;
};

typedef enum {
    JF_LAYOUT_PLAIN,         /* Only the axis order of the graph. */
    JF_LAYOUT_ANY,           /* Any order, as long as step->axes moves with it. */
    JF_LAYOUT_CHANNELS_LAST, /* Infers in the graph's order, but runs only with axis 1 last. */
} jf_layout;

#define JF_INPUT(index) (1U << (index))
#define JF_ALL_INPUTS (~0U)
#define JF_MANY SIZE_MAX
#define JF_MANY_OPTIONAL (SIZE_MAX - 1) /* Any number of inputs, some of which may be absent. */

struct jf_op {
    const char *name;
    size_t min_inputs, max_inputs;

    /* Checks the inputs and the attributes, and sets the type and the shape of each output. It
     * may also point a single output at data that is constant. */
    jf_status (*infer)(jf_step *step, jf_error *err);

    /* It is not called if every output is empty. NULL for an operator that is always a view. */
    jf_status (*run)(const jf_step *step, const jf_context *context, jf_error *err);

    /* Optional. Called after fusion and layout, to pack weights and to ask for scratch memory. */
    jf_status (*prepare)(jf_step *step, const jf_context *context, jf_error *err);

    size_t extra_outputs; /* How many it may have after the first. */
    size_t params_bytes;
    int variant;           /* Tells apart operators that share their functions. */
    unsigned shape_inputs; /* Those whose elements infer reads. */
    unsigned type_inputs;  /* Those of which only the type matters. */
    bool reads_only_shapes;
    bool takes_strings; /* A step may copy or read them. It cannot make new ones. */
    bool uses_threads;  /* Its evaluate needs the pool, so it never runs beside another. */
    bool varies;        /* The same inputs may give another result, or have some effect. */
    bool reads_files;   /* Its input 0 holds their paths. */
    jf_layout layout;
    unsigned layout_inputs; /* Those that are in the layout of the outputs. */

    /* Optional. Frees what a step holds outside the plan's arena. */
    void (*release)(jf_step *step);

    /* In place of infer and run, for an operator whose shapes depend on its inputs' elements, that
     * makes strings, or that must never be computed ahead. Its node runs between plans. A string
     * output must keep its own bytes. */
    jf_status (*evaluate)(const jf_call *call, jf_error *err);

    /* For an operator that has both ways: whether this node needs evaluate. */
    bool (*needs_evaluate)(const jf_node *node);

    /* Optional, with evaluate. Checks the attributes and prepares a state, once for a session. The
     * state is closed even if this fails, unless it is NULL. */
    jf_status (*open)(const jf_node *node, int64_t opset, void **state, jf_error *err);
    void (*close)(void *state);
};

/* NULL if there is none of that name. */
const jf_op *jf_op_find(const char *name);

/* Counts through them all. NULL past the last. */
const jf_op *jf_op_at(size_t index);

static inline bool jf_op_evaluates(const jf_op *op, const jf_node *node) {
    return op->evaluate && (!op->needs_evaluate || op->needs_evaluate(node));
}

/* Whether the node has every input that the operator requires, and no more than it takes. */
static inline bool jf_op_suits_inputs(const jf_op *op, const jf_node *node) {
    bool suits = node->input_count >= op->min_inputs && node->input_count <= op->max_inputs;
    const size_t required = op->max_inputs == JF_MANY ? node->input_count : op->min_inputs;
    for (size_t i = 0; suits && i < required; i++)
        suits = node->inputs[i] != JF_NO_EDGE;
    return suits;
}

/* Whether it is MatMul, Gemm or Conv, and has not been widened. */
bool jf_op_multiplies(const jf_op *op);

/* Whether an operator looks at the elements of an input, and not only at its type or shape. */
bool jf_op_reads_elements(const jf_op *op, size_t input);

static inline bool jf_input_in(unsigned inputs, size_t index) {
    return inputs & JF_INPUT(JF_MIN(index, 31));
}

static inline size_t jf_value_count(const jf_value *value) {
    return jf_shape_count(&value->shape);
}

static inline size_t jf_value_bytes(const jf_value *value) {
    return jf_value_count(value) * jf_type_bytes(value->type);
}

/* NULL for an absent input. */
static inline const float *jf_input_floats(const jf_step *step, size_t index) {
    return step->inputs[index] ? step->inputs[index]->data : NULL;
}

/* The scratch memory of a step, for this many threads. Each part starts on a cache line. */
size_t jf_step_scratch_bytes(const jf_step *step, int threads);

static inline void *jf_thread_scratch(const jf_step *step, const jf_context *context, int thread) {
    return context->scratch + jf_step_scratch_bytes(step, thread);
}

/* What the body of a step's parallel loop usually needs. */
typedef struct {
    const jf_step *step;
    const jf_context *context;
} jf_job;

/* Runs body, with a jf_job, over count items that each touch about item_elements elements. */
void jf_step_parallel(const jf_step *step, const jf_context *context, size_t count,
                      size_t item_elements, jf_loop_body *body);

/* Handing out less work than this costs more than it saves. */
enum { JF_ELEMENTS_PER_PIECE = 8192 };

#endif
