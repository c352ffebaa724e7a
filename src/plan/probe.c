/* Calls an operator's own infer with sample sizes for the free dimensions, and keeps what all the
 * answers share. */
#include "plan/probe.h"

#include <stdlib.h>

#include "ops/numbers.h"
#include "plan/passes.h"

/* LARGE has many divisors, and is wider than any usual window. */
enum { LARGE = 5040, MOST_SAMPLES = 32, MOST_UNKNOWNS = 32, MOST_TRIALS = 1024 };
enum { MOST_GUESSED_RANK = 4, MOST_GUESSED_ELEMENTS = 2 * JF_MAX_RANK };

/* A free dimension. Those of one name are one unknown. */
typedef struct {
    const char *name;
    size_t edge;
    int axis;
    int64_t size; /* In the present trial. */
} unknown;

typedef struct {
    const jf_graph *graph;
    const jf_node *node;
    const jf_op *op;
    jf_plan plan;     /* Only its arena is used. */
    jf_value *values; /* The inputs, then the outputs. */
    size_t output_count;
    jf_port *outputs;
    uint32_t (*follows)[JF_MAX_RANK]; /* A bit for each unknown that a dimension always equalled. */
    unknown unknowns[MOST_UNKNOWNS];
    int64_t samples[MOST_SAMPLES];
    size_t unknown_count, sample_count;
    bool lacks_samples;
    size_t passed, passed_with_elements;
    bool passed_large, failures_differ, lacks_memory;
    jf_error failure; /* The first. */
} prober;

/* NULL for an absent input. */
static const jf_port *input_port(const prober *p, size_t index) {
    const size_t edge = p->node->inputs[index];
    return edge == JF_NO_EDGE ? NULL : &p->graph->values.items[edge];
}

static const jf_tensor *constant_of(const prober *p, const jf_port *port) {
    return p->graph->edges.items[port->edge].constant;
}

/* Adds it if it is new. NULL if there are too many. */
static unknown *unknown_of(prober *p, const jf_port *port, int axis) {
    const char *name = port->dim_names[axis];
    for (unknown *u = p->unknowns; u < p->unknowns + p->unknown_count; u++)
        if (name ? u->name && strcmp(u->name, name) == 0 : u->edge == port->edge && u->axis == axis)
            return u;
    if (p->unknown_count == MOST_UNKNOWNS)
        return NULL;
    p->unknowns[p->unknown_count] = (unknown){name, port->edge, axis, 0};
    return &p->unknowns[p->unknown_count++];
}

static void add_sample(prober *p, int64_t size) {
    for (size_t i = 0; i < p->sample_count; i++)
        if (p->samples[i] == size)
            return;
    p->lacks_samples |= p->sample_count == MOST_SAMPLES;
    if (!p->lacks_samples)
        p->samples[p->sample_count++] = size;
}

/* Lists the unknowns and the sizes worth trying. False if infer needs more than sizes. */
static bool survey(prober *p) {
    add_sample(p, LARGE), add_sample(p, 1), add_sample(p, 0);
    for (size_t i = 0; i < p->node->input_count; i++) {
        const jf_port *port = input_port(p, i);
        if (!port)
            continue;
        if (port->shape.rank == JF_FREE ||
            (jf_input_in(p->op->shape_inputs, i) && !constant_of(p, port)))
            return false;
        for (int axis = 0; axis < port->shape.rank; axis++) {
            if (port->shape.dims[axis] != JF_FREE)
                add_sample(p, port->shape.dims[axis]);
            else if (!unknown_of(p, port, axis))
                return false;
        }
    }
    add_sample(p, 12);
    return true;
}

static jf_status infer(prober *p, jf_error *err) {
    const size_t count = p->node->input_count;
    jf_step *step = jf_plan_new_step(&p->plan, p->op, p->node->name, count, p->output_count);
    p->lacks_memory |= !step;
    if (!step)
        return jf_fail_memory(err);
    step->node = p->node;
    step->opset = jf_graph_opset(p->graph);
    for (size_t i = 0; i < count; i++)
        step->inputs[i] = input_port(p, i) ? &p->values[i] : NULL;
    for (size_t i = 0; i < p->output_count; i++) {
        p->values[count + i] = (jf_value){.name = p->node->name};
        step->outputs[i] = &p->values[count + i];
    }
    const jf_status status = p->op->infer(step, err);
    p->lacks_memory |= status == JF_NO_MEMORY;
    JF_TRY(status);
    for (size_t i = 0; i < p->output_count; i++)
        JF_TRY(jf_shape_check(&step->outputs[i]->shape, err));
    return JF_OK;
}

static void merge_output(prober *p, size_t index) {
    const jf_value *got = &p->values[p->node->input_count + index];
    jf_port *port = &p->outputs[index];
    if (p->passed == 0) {
        port->type = got->type;
        port->shape = got->shape;
        memset(p->follows[index], 0xff, sizeof p->follows[index]);
    }
    if (port->shape.rank != got->shape.rank)
        port->shape.rank = JF_FREE;
    for (int axis = 0; axis < port->shape.rank; axis++) {
        if (port->shape.dims[axis] != got->shape.dims[axis])
            port->shape.dims[axis] = JF_FREE;
        for (size_t u = 0; u < MOST_UNKNOWNS; u++)
            if (u >= p->unknown_count || p->unknowns[u].size != got->shape.dims[axis])
                p->follows[index][axis] &= ~(UINT32_C(1) << u);
    }
}

static void run_trial(prober *p) {
    for (size_t i = 0; i < p->node->input_count; i++) {
        const jf_port *port = input_port(p, i);
        if (!port)
            continue;
        const jf_tensor *constant = constant_of(p, port);
        p->values[i] = (jf_value){.name = port->name,
                                  .type = port->type,
                                  .shape = port->shape,
                                  .known = constant ? JF_KNOWN_PER_SESSION : JF_KNOWN_PER_RUN,
                                  .data = constant ? constant->data : NULL};
        for (int axis = 0; axis < port->shape.rank; axis++) {
            const unknown *u = port->shape.dims[axis] == JF_FREE ? unknown_of(p, port, axis) : NULL;
            if (u)
                p->values[i].shape.dims[axis] = u->size;
        }
        if (jf_shape_check(&p->values[i].shape, NULL) != JF_OK)
            return;
    }
    jf_error err;
    if (infer(p, &err) != JF_OK) {
        if (p->failure.status == JF_OK)
            p->failure = err;
        p->failures_differ |= strcmp(p->failure.message, err.message) != 0;
        return;
    }
    for (size_t i = 0; i < p->output_count; i++)
        merge_output(p, i);
    bool has_elements = true, is_large = true;
    for (size_t u = 0; u < p->unknown_count; u++) {
        has_elements &= p->unknowns[u].size > 0;
        is_large &= p->unknowns[u].size > 1;
    }
    p->passed++;
    p->passed_with_elements += has_elements;
    p->passed_large |= is_large;
}

/* Tries every combination of the samples, unless there are too many. */
static bool try_all(prober *p) {
    size_t total = 1;
    for (size_t u = 0; u < p->unknown_count; u++)
        if ((total *= p->sample_count) > MOST_TRIALS)
            return false;
    for (size_t trial = 0; trial < total; trial++) {
        size_t digits = trial;
        for (size_t u = 0; u < p->unknown_count; u++, digits /= p->sample_count)
            p->unknowns[u].size = p->samples[digits % p->sample_count];
        run_trial(p);
    }
    return p->unknown_count == 0 || !p->lacks_samples;
}

/* Tries one size for all, and then 1 for each in turn. True if two sizes above 1 suited them all,
 * which shows that none of them is tied to a fixed size. */
static bool try_some(prober *p) {
    size_t uniform_passes = 0;
    for (size_t s = 0; s < p->sample_count; s++) {
        for (size_t odd = 0; odd <= p->unknown_count; odd++) {
            for (size_t u = 0; u < p->unknown_count; u++)
                p->unknowns[u].size = u == odd ? 1 : p->samples[s];
            const size_t passed = p->passed;
            run_trial(p);
            uniform_passes += odd == p->unknown_count && p->samples[s] > 1 && p->passed > passed;
        }
    }
    return uniform_passes >= 2;
}

/* Whether the operator asks of the free sizes only that they be 1, or equal to other sizes. Then
 * the samples stand for all sizes. */
static bool only_compares_sizes(const prober *p) {
    static const char *const names[] = {"MatMul",  "Gemm",      "Transpose", "Gather",
                                        "Squeeze", "Unsqueeze", "Concat"};
    for (size_t i = 0; i < JF_COUNT_OF(names); i++)
        if (strcmp(p->op->name, names[i]) == 0)
            return true;
    const bool only_batch = p->unknown_count == 1 && p->node->input_count > 0 &&
                            p->unknowns[0].edge == p->node->inputs[0] && p->unknowns[0].axis == 0;
    return p->unknown_count == 0 || (p->op->layout == JF_LAYOUT_ANY && !p->op->shape_inputs) ||
           (p->op->layout == JF_LAYOUT_CHANNELS_LAST && only_batch);
}

/* Element-wise operators take a free size of 1, which is always tried, if they take any. */
static bool only_broadcasts(const jf_op *op) {
    return op->layout == JF_LAYOUT_ANY && op->layout_inputs == JF_ALL_INPUTS && !op->shape_inputs &&
           strcmp(op->name, "Concat") != 0;
}

/* Whether every trial failed alike, over a rank or a type, which no size can mend. */
static bool fails_whatever_the_sizes(const prober *p) {
    bool names_cause = strstr(p->failure.message, "rank") || strstr(p->failure.message, "twice");
    for (size_t i = 0; i < p->node->input_count; i++)
        if (input_port(p, i))
            names_cause |= !!strstr(p->failure.message, jf_type_name(input_port(p, i)->type));
    return names_cause && !p->failures_differ;
}

static bool has_fixed_zero(const prober *p) {
    for (size_t i = 0; i < p->node->input_count; i++)
        for (int axis = 0; input_port(p, i) && axis < input_port(p, i)->shape.rank; axis++)
            if (input_port(p, i)->shape.dims[axis] == 0)
                return true;
    return false;
}

/* Names the dimensions that follow an unknown, and frees those that may be fixed by chance. */
static void settle(prober *p, bool tried_all, bool trusted) {
    /* A slice that starts beyond every sample is empty in them all. */
    const bool trusts_zero = p->unknown_count == 0 || has_fixed_zero(p);
    for (size_t i = 0; i < p->output_count; i++) {
        jf_port *port = &p->outputs[i];
        for (int axis = 0; axis < port->shape.rank; axis++) {
            const uint32_t follows = p->follows[i][axis];
            const bool varied = port->shape.dims[axis] == JF_FREE;
            if (!trusted || (port->shape.dims[axis] == 0 && !trusts_zero))
                port->shape.dims[axis] = JF_FREE;
            if (!varied || !trusted || !(tried_all || (follows & (follows - 1)) == 0))
                continue;
            for (size_t u = 0; u < p->unknown_count && !port->dim_names[axis]; u++)
                if (follows >> u & 1)
                    port->dim_names[axis] = p->unknowns[u].name;
        }
    }
}

/* Makes up an input of one element, or a short list for one that decides a shape. */
static bool make_up_input(prober *p, size_t index, int rank, bool counts_up, bool *rank_is_real) {
    const jf_port *port = input_port(p, index);
    const bool decides = jf_input_in(p->op->shape_inputs, index);
    jf_value *value = &p->values[index];
    *value = (jf_value){.name = port->name, .type = port->type, .shape = port->shape};
    *rank_is_real &= port->shape.rank != JF_FREE;
    if (port->shape.rank == JF_FREE)
        value->shape.rank = rank;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const bool is_free = port->shape.rank == JF_FREE || port->shape.dims[axis] == JF_FREE;
        *rank_is_real &= !(decides && is_free);
        if (is_free || !decides)
            value->shape.dims[axis] = 1;
    }
    if (!decides)
        return true;
    if (port->type == JF_STRING || jf_shape_check(&value->shape, NULL) != JF_OK ||
        jf_value_count(value) > MOST_GUESSED_ELEMENTS)
        return false;
    int64_t elements[MOST_GUESSED_ELEMENTS];
    for (int i = 0; i < MOST_GUESSED_ELEMENTS; i++)
        elements[i] = counts_up ? i : 1;
    value->known = JF_KNOWN_PER_PLAN;
    value->data = jf_arena_alloc(&p->plan.arena, MOST_GUESSED_ELEMENTS, sizeof(int64_t));
    p->lacks_memory |= !value->data;
    if (value->data)
        jf_convert(JF_INT64, elements, jf_value_count(value), value->type, value->data);
    return value->data;
}

/* Where samples of sizes tell nothing, made-up inputs still give the types, and often the ranks. */
static void guess(prober *p) {
    for (int attempt = 0; attempt < 2 * (MOST_GUESSED_RANK + 1); attempt++) {
        /* Without axes, Squeeze drops those that happen to be 1. */
        bool rank_is_real = strcmp(p->op->name, "Squeeze") != 0 || p->node->input_count > 1;
        for (size_t i = 0; i < p->node->input_count; i++)
            if (input_port(p, i) && !make_up_input(p, i, attempt / 2, attempt % 2, &rank_is_real))
                return;
        if (infer(p, &p->failure) != JF_OK)
            continue;
        for (size_t i = 0; i < p->output_count; i++) {
            const jf_value *got = &p->values[p->node->input_count + i];
            p->outputs[i].type = got->type;
            p->outputs[i].shape.rank = rank_is_real ? got->shape.rank : JF_FREE;
            for (int axis = 0; axis < JF_MAX_RANK; axis++)
                p->outputs[i].shape.dims[axis] = JF_FREE;
        }
        return;
    }
}

/* A Reshape gives the sizes that it asks for, even if no sample suited it. */
static void take_asked_sizes(prober *p) {
    if (strcmp(p->op->name, "Reshape") != 0)
        return;
    const jf_tensor *asked = constant_of(p, input_port(p, 1));
    if (!asked || asked->type != JF_INT64 || jf_shape_count(&asked->shape) > JF_MAX_RANK)
        return;
    jf_shape *shape = &p->outputs[0].shape;
    const bool had_rank = shape->rank != JF_FREE;
    shape->rank = (int)jf_shape_count(&asked->shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t size = ((const int64_t *)asked->data)[axis];
        if (size > 0 || !had_rank)
            shape->dims[axis] = size > 0 ? size : JF_FREE;
        if (size > 0)
            p->outputs[0].dim_names[axis] = NULL;
    }
}

static jf_status refuse(const prober *p, jf_error *err) {
    if (p->unknown_count == 0 || !p->failures_differ)
        return jf_fail(err, p->failure.status, "%s", p->failure.message);
    return jf_fail(err, p->failure.status, "no free sizes suit it; for example, %.800s",
                   p->failure.message);
}

static jf_status probe(prober *p, jf_error *err) {
    for (size_t i = 0; i < p->node->input_count; i++) {
        const jf_port *port = input_port(p, i);
        if (port && !port->type)
            return JF_OK;
        if (port && port->type == JF_STRING && !p->op->takes_strings)
            return jf_fail(err, JF_UNSUPPORTED, "string is not supported, as in \"%s\"",
                           port->name);
    }
    if (!JF_ARENA_FILL(&p->plan.arena, p->values, p->node->input_count + p->output_count) ||
        !JF_ARENA_FILL(&p->plan.arena, p->follows, p->output_count))
        return jf_fail_memory(err);
    if (survey(p)) {
        const bool tried_all = try_all(p), is_proof = tried_all && only_compares_sizes(p);
        const bool are_untied = tried_all || try_some(p);
        if (p->passed == 0 && (is_proof || only_broadcasts(p->op) || fails_whatever_the_sizes(p)))
            return refuse(p, err);
        settle(p, tried_all,
               is_proof || (are_untied && p->passed_large && p->passed_with_elements >= 2));
    }
    if (p->passed == 0)
        guess(p);
    take_asked_sizes(p);
    return JF_OK;
}

jf_status jf_probe_node(const jf_graph *graph, const jf_node *node, const jf_op *op,
                        jf_port *outputs, jf_error *err) {
    if (!jf_op_suits_inputs(op, node))
        return jf_fail(err, JF_BAD_MODEL, "it has too few or too many inputs");
    if (node->output_count == 0 || jf_op_evaluates(op, node))
        return JF_OK;
    prober p = {.graph = graph,
                .node = node,
                .op = op,
                .outputs = outputs,
                .output_count = 1 + JF_MIN(node->output_count - 1, op->extra_outputs)};
    const jf_status status = probe(&p, err);
    jf_arena_free(&p.plan.arena);
    return p.lacks_memory ? jf_fail_memory(err) : status;
}
