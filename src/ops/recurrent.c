/* RNN, GRU and LSTM, in float64. */
#include <math.h>
#include <string.h>

#include "ops/wide_product.h"
#include "ops/widen.h"

enum { RNN = 1, GRU = 3, LSTM = 4 }; /* Each is its number of gates. */
enum { X, W, R, BIAS, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };
enum { ALL_HIDDEN, LAST_HIDDEN, LAST_CELL };
enum { FORWARD, REVERSE, BOTH };

typedef enum {
    RELU,
    TANH,
    SIGMOID,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    SOFTSIGN,
    SOFTPLUS
} activation_kind;

typedef struct {
    activation_kind kind;
    double alpha, beta;
} activation;

static const struct {
    const char *name;
    int parameters;
    float alpha, beta;
} known_activations[] = {
    [RELU] = {"Relu", 0, 0, 0},
    [TANH] = {"Tanh", 0, 0, 0},
    [SIGMOID] = {"Sigmoid", 0, 0, 0},
    [AFFINE] = {"Affine", 2, 1, 0},
    [LEAKY_RELU] = {"LeakyRelu", 1, 0.01F, 0},
    [THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1, 0},
    [SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [HARD_SIGMOID] = {"HardSigmoid", 2, 0.2F, 0.5F},
    [ELU] = {"Elu", 1, 1, 0},
    [SOFTSIGN] = {"Softsign", 0, 0, 0},
    [SOFTPLUS] = {"Softplus", 0, 0, 0},
};

typedef struct {
    size_t times, batches, width, hidden, directions;
    int direction;
    bool batch_first, couples_gates, resets_last;
    double clip;
    activation activations[2][3];
} recurrent_params;

static double activate(activation f, double clip, double x) {
    x = x > clip ? clip : x < -clip ? -clip : x;
    switch (f.kind) {
    case RELU:
        return x < 0 ? 0 : x;
    case TANH:
        return tanh(x);
    case SIGMOID:
        return 1 / (1 + exp(-x));
    case AFFINE:
        return f.alpha * x + f.beta;
    case LEAKY_RELU:
        return x < 0 ? f.alpha * x : x;
    case THRESHOLDED_RELU:
        return x <= f.alpha ? 0 : x;
    case SCALED_TANH:
        return f.alpha * tanh(f.beta * x);
    case HARD_SIGMOID:
        x = f.alpha * x + f.beta;
        return x < 0 ? 0 : x > 1 ? 1 : x;
    case ELU:
        return x < 0 ? f.alpha * expm1(x) : x;
    case SOFTSIGN:
        return x / (1 + fabs(x));
    default:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    }
}

/* Each activation that has a parameter takes the next of the list. */
static double next_real(const jf_step *step, const char *name, size_t *used, double otherwise) {
    const jf_attribute *list = jf_node_attribute(step->node, name);
    return list && *used < list->real_count ? list->reals[(*used)++] : otherwise;
}

static size_t find_activation(jf_string name) {
    size_t kind = 0;
    while (kind < JF_COUNT_OF(known_activations) &&
           (strlen(known_activations[kind].name) != name.length ||
            strncasecmp(known_activations[kind].name, name.bytes, name.length) != 0))
        kind++;
    return kind;
}

static jf_status read_activations(const jf_step *step, jf_error *err) {
    recurrent_params *p = step->params;
    const size_t each = (size_t)JF_MAX(step->op->variant - 1, 1);
    const jf_attribute *names = jf_node_attribute(step->node, "activations");
    if (names && names->text_count != each * p->directions && names->text_count != each * 2)
        return jf_fail(err, JF_BAD_MODEL, "there are %zu activations, but it needs %zu",
                       names->text_count, each * p->directions);
    size_t alphas = 0, betas = 0;
    for (size_t i = 0; i < each * p->directions; i++) {
        const size_t usual = each > 1 && i % each == 0 ? SIGMOID : TANH;
        const size_t kind = names ? find_activation(names->texts[i]) : usual;
        if (kind == JF_COUNT_OF(known_activations))
            return jf_fail(err, JF_UNSUPPORTED, "activation %zu is not supported", i);
        activation *f = &p->activations[i / each][i % each];
        f->kind = (activation_kind)kind;
        if (known_activations[kind].parameters > 0)
            f->alpha = next_real(step, "activation_alpha", &alphas, known_activations[kind].alpha);
        if (known_activations[kind].parameters > 1)
            f->beta = next_real(step, "activation_beta", &betas, known_activations[kind].beta);
    }
    return JF_OK;
}

static jf_status recurrent_infer(jf_step *step, jf_error *err) {
    recurrent_params *p = step->params;
    JF_TRY(jf_require_floats(step, ~JF_INPUT(LENGTHS), err));
    static const char *const names[] = {"forward", "reverse", "bidirectional", NULL};
    JF_TRY(jf_node_choice(step->node, "direction", names, &p->direction, err));
    const jf_shape *x = &step->inputs[X]->shape, *r = &step->inputs[R]->shape;
    const jf_value *lengths = step->inputs[LENGTHS];
    if (x->rank != 3 || r->rank != 3 || (lengths && lengths->type != JF_INT32))
        return jf_fail(err, JF_BAD_MODEL, "X and R must have 3 axes, and sequence_lens be int32");
    p->batch_first = jf_node_integer(step->node, "layout", 0);
    p->couples_gates = jf_node_integer(step->node, "input_forget", 0);
    p->resets_last = jf_node_integer(step->node, "linear_before_reset", 0);
    p->clip = jf_node_real(step->node, "clip", INFINITY);
    const int64_t times = x->dims[p->batch_first], batches = x->dims[!p->batch_first];
    const int64_t hidden = r->dims[2], gates = step->op->variant * hidden;
    const int64_t directions = p->direction == BOTH ? 2 : 1;
    if (jf_node_integer(step->node, "hidden_size", hidden) != hidden || !(p->clip > 0))
        return jf_fail(err, JF_BAD_MODEL, "hidden_size must fit R, and clip must be positive");
    const jf_shape state = p->batch_first ? (jf_shape){3, {batches, directions, hidden}}
                                          : (jf_shape){3, {directions, batches, hidden}};
    const jf_shape shapes[] = {*x,
                               {3, {directions, gates, x->dims[2]}},
                               {3, {directions, gates, hidden}},
                               {2, {directions, 2 * gates}},
                               {1, {batches}},
                               state,
                               state,
                               {2, {directions, 3 * hidden}}};
    for (size_t i = W; i <= PEEPHOLES; i++)
        JF_TRY(jf_require_shape(step, i, shapes[i], err));
    JF_TRY(jf_shape_check(&(jf_shape){3, {times, batches, gates}}, err));
    p->times = (size_t)times;
    p->batches = (size_t)batches;
    p->width = (size_t)x->dims[2];
    p->hidden = (size_t)hidden;
    p->directions = (size_t)directions;
    JF_TRY(read_activations(step, err));
    const jf_type type = step->inputs[X]->type;
    jf_set_optional_output(step, ALL_HIDDEN, type,
                           p->batch_first ? (jf_shape){4, {batches, times, directions, hidden}}
                                          : (jf_shape){4, {times, directions, batches, hidden}});
    jf_set_optional_output(step, LAST_HIDDEN, type, state);
    jf_set_optional_output(step, LAST_CELL, type, state);
    step->scratch_bytes = (size_t)(((times + 1) * gates + 2 * hidden) * batches) * sizeof(double);
    return jf_widen(step, step->op, JF_FLOAT64, err);
}

/* One direction, while it runs. */
typedef struct {
    const jf_step *step;
    const jf_context *context;
    const recurrent_params *p;
    size_t direction, gates; /* The gates count all their elements. */
    double *fed;             /* What each row of X gives the gates. */
    double *recalled;        /* What each sequence's hidden state gives them. */
    double *hidden, *cell;   /* A GRU keeps its reset hidden state in the cell. */
} pass;

/* Multiplies rows by some of the gates' weights in W or R, and adds their bias. */
static void project(const pass *s, size_t weights, const double *from, size_t rows, size_t first,
                    size_t count, double *to) {
    const size_t depth = weights == W ? s->p->width : s->p->hidden;
    const double *bias = jf_optional_data(s->step, BIAS);
    const size_t first_bias = (2 * s->direction + (weights == R)) * s->gates;
    for (size_t row = 0; row < rows; row++)
        for (size_t i = first; i < first + count; i++)
            to[row * s->gates + i] = bias ? bias[first_bias + i] : 0;
    const jf_wide_product product = {.rows = rows,
                                     .depth = depth,
                                     .columns = count,
                                     .a = from,
                                     .b = (double *)s->step->inputs[weights]->data +
                                          (s->direction * s->gates + first) * depth,
                                     .c = to + first,
                                     .a_row_stride = depth,
                                     .a_depth_stride = 1,
                                     .b_depth_stride = 1,
                                     .b_column_stride = depth,
                                     .c_stride = s->gates};
    jf_multiply_wide(s->context->kernels, s->context->pool, &product);
}

static size_t length_of(const pass *s, size_t batch) {
    const double *lengths = jf_optional_data(s->step, LENGTHS);
    return lengths ? (size_t)lengths[batch] : s->p->times;
}

static const double *fed_at(const pass *s, size_t time, size_t batch) {
    const recurrent_params *p = s->p;
    return s->fed +
           (p->batch_first ? batch * p->times + time : time * p->batches + batch) * s->gates;
}

static void recall(const pass *s, size_t time) {
    const recurrent_params *p = s->p;
    const size_t n = p->hidden;
    const bool resets_first = s->step->op->variant == GRU && !p->resets_last;
    project(s, R, s->hidden, p->batches, 0, resets_first ? 2 * n : s->gates, s->recalled);
    if (!resets_first)
        return;
    for (size_t batch = 0; batch < p->batches; batch++) {
        const double *fed = fed_at(s, time, batch), *recalled = s->recalled + batch * s->gates;
        for (size_t i = 0; i < n; i++)
            s->cell[batch * n + i] =
                s->hidden[batch * n + i] *
                activate(p->activations[s->direction][0], p->clip, fed[n + i] + recalled[n + i]);
    }
    project(s, R, s->cell, p->batches, 2 * n, n, s->recalled);
}

static void advance(const pass *s, size_t time, size_t batch) {
    const recurrent_params *p = s->p;
    const size_t n = p->hidden;
    const activation *f = p->activations[s->direction];
    const double *fed = fed_at(s, time, batch), *recalled = s->recalled + batch * s->gates;
    const double *peepholes = jf_optional_data(s->step, PEEPHOLES);
    double *hidden = s->hidden + batch * n, *cell = s->cell + batch * n;
    for (size_t i = 0; i < n; i++) {
        double sums[LSTM] = {0}, peeps[3] = {0};
        for (int gate = 0; gate < s->step->op->variant; gate++)
            sums[gate] = fed[gate * n + i] + recalled[gate * n + i];
        if (s->step->op->variant == RNN) {
            hidden[i] = activate(f[0], p->clip, sums[0]);
        } else if (s->step->op->variant == GRU) {
            const double update = activate(f[0], p->clip, sums[0]);
            if (p->resets_last)
                sums[2] = fed[2 * n + i] + activate(f[0], p->clip, sums[1]) * recalled[2 * n + i];
            hidden[i] = (1 - update) * activate(f[1], p->clip, sums[2]) + update * hidden[i];
        } else {
            for (size_t gate = 0; peepholes && gate < 3; gate++)
                peeps[gate] = peepholes[(3 * s->direction + gate) * n + i];
            const double input = activate(f[0], p->clip, sums[0] + peeps[0] * cell[i]);
            const double forget = p->couples_gates
                                      ? 1 - input
                                      : activate(f[0], p->clip, sums[2] + peeps[2] * cell[i]);
            cell[i] = forget * cell[i] + input * activate(f[1], p->clip, sums[3]);
            hidden[i] = activate(f[0], p->clip, sums[1] + peeps[1] * cell[i]) *
                        activate(f[2], INFINITY, cell[i]);
        }
    }
}

/* Where a sequence's state is, in the first or the last states. */
static size_t state_offset(const pass *s, size_t batch) {
    const recurrent_params *p = s->p;
    return (p->batch_first ? batch * p->directions + s->direction
                           : s->direction * p->batches + batch) *
           p->hidden;
}

static void load_state(const pass *s, size_t input, double *state) {
    const double *first = jf_optional_data(s->step, input);
    for (size_t batch = 0; batch < s->p->batches; batch++)
        for (size_t i = 0; i < s->p->hidden; i++)
            state[batch * s->p->hidden + i] =
                first && length_of(s, batch) ? first[state_offset(s, batch) + i] : 0;
}

static void store_state(const pass *s, size_t output, const double *state) {
    const jf_value *last = jf_optional_output(s->step, output);
    for (size_t batch = 0; last && batch < s->p->batches; batch++)
        memcpy((double *)last->data + state_offset(s, batch), state + batch * s->p->hidden,
               s->p->hidden * sizeof *state);
}

static void run_direction(const pass *s) {
    const recurrent_params *p = s->p;
    const jf_value *all = jf_optional_output(s->step, ALL_HIDDEN);
    project(s, W, s->step->inputs[X]->data, p->times * p->batches, 0, s->gates, s->fed);
    load_state(s, FIRST_HIDDEN, s->hidden);
    load_state(s, FIRST_CELL, s->cell);
    for (size_t done = 0; done < p->times; done++) {
        const size_t time = p->direction == REVERSE || s->direction ? p->times - 1 - done : done;
        recall(s, time);
        for (size_t batch = 0; batch < p->batches; batch++) {
            const bool is_live = time < length_of(s, batch);
            if (is_live)
                advance(s, time, batch);
            const size_t row = p->batch_first
                                   ? (batch * p->times + time) * p->directions + s->direction
                                   : (time * p->directions + s->direction) * p->batches + batch;
            for (size_t i = 0; all && i < p->hidden; i++)
                ((double *)all->data)[row * p->hidden + i] =
                    is_live ? s->hidden[batch * p->hidden + i] : 0;
        }
    }
    store_state(s, LAST_HIDDEN, s->hidden);
    store_state(s, LAST_CELL, s->cell);
}

static jf_status recurrent_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const recurrent_params *p = step->params;
    const double *lengths = jf_optional_data(step, LENGTHS);
    for (size_t i = 0; lengths && i < p->batches; i++)
        if (lengths[i] < 0 || lengths[i] > (double)p->times)
            return jf_fail(err, JF_BAD_ARGUMENT, "sequence_lens holds %.0f, but X has %zu steps",
                           lengths[i], p->times);
    pass s = {step, context, p, .gates = (size_t)step->op->variant * p->hidden,
              .fed = (double *)context->scratch};
    s.recalled = s.fed + p->times * p->batches * s.gates;
    s.hidden = s.recalled + p->batches * s.gates;
    s.cell = s.hidden + p->batches * p->hidden;
    for (; s.direction < p->directions; s.direction++)
        run_direction(&s);
    return JF_OK;
}

#define RECURRENT(kind)                                                                            \
    recurrent_infer, recurrent_run, .variant = (kind), .params_bytes = sizeof(recurrent_params)

const jf_op jf_recurrent_ops[] = {
    {"RNN", 3, 6, RECURRENT(RNN), .extra_outputs = 1},
    {"GRU", 3, 6, RECURRENT(GRU), .extra_outputs = 1},
    {"LSTM", 3, 8, RECURRENT(LSTM), .extra_outputs = 2},
    {0},
};
