/* Losses of class scores against labels. */
#include <math.h>

#include "ops/infer.h"
#include "ops/numbers.h"

enum { SCORES, LABELS, WEIGHTS };
enum { OF_LOG_PROBABILITIES, OF_LOGITS };
enum { MEAN, SUM, EACH };

static jf_status loss_infer(jf_step *step, jf_error *err) {
    const jf_value *scores = step->inputs[SCORES], *labels = step->inputs[LABELS];
    const jf_value *weights = step->inputs[WEIGHTS];
    int *reduction = step->params;
    JF_TRY(jf_node_choice(step->node, "reduction",
                          (const char *const[]){"mean", "sum", "none", NULL}, reduction, err));
    JF_TRY(jf_require_kinds(scores, "f", "floats", err));
    JF_TRY(jf_require_indices(labels, err));
    bool fits = scores->shape.rank >= 2 && labels->shape.rank == scores->shape.rank - 1;
    for (int axis = 0; fits && axis < labels->shape.rank; axis++)
        fits = labels->shape.dims[axis] == scores->shape.dims[axis + (axis > 0)];
    if (!fits)
        return jf_fail(err, JF_BAD_MODEL, "labels %s do not fit the scores %s",
                       jf_shape_format(&labels->shape).text, jf_shape_format(&scores->shape).text);
    if (weights &&
        (weights->type != scores->type || jf_value_count(weights) != (size_t)scores->shape.dims[1]))
        return jf_fail(err, JF_BAD_MODEL, "it needs a %s weight for each class",
                       jf_type_name(scores->type));
    if (step->output_count > 1) {
        step->outputs[1]->type = scores->type;
        step->outputs[1]->shape = scores->shape;
    }
    return jf_set_output(step, *reduction == EACH ? &labels->shape : &(jf_shape){0});
}

static double real_at(const jf_value *value, size_t index) {
    return jf_number_at(value->type, value->data, index).real;
}

static void store(const jf_value *value, size_t index, double real) {
    jf_numbers_store('f', &(jf_number){.real = real}, 1, value->type, value->data,
                     (ptrdiff_t)index);
}

/* A log-probability is its score less both of these. They are kept apart for precision. */
typedef struct {
    double largest, log_sum;
} normaliser;

static normaliser normalise(const jf_step *step, jf_axis_split split, size_t first) {
    const jf_value *scores = step->inputs[SCORES];
    const size_t end = first + split.length * split.inner;
    double largest = -INFINITY, sum = 0;
    for (size_t i = first; i < end; i += split.inner)
        largest = fmax(largest, real_at(scores, i));
    for (size_t i = first; i < end; i += split.inner)
        sum += exp(real_at(scores, i) - largest);
    const normaliser n = {largest, log(sum)};
    for (size_t i = first; step->output_count > 1 && i < end; i += split.inner)
        store(step->outputs[1], i, real_at(scores, i) - n.largest - n.log_sum);
    return n;
}

static jf_status loss_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    const jf_value *scores = step->inputs[SCORES], *weights = step->inputs[WEIGHTS];
    const jf_attribute *ignored = jf_node_attribute(step->node, "ignore_index");
    const jf_axis_split split = jf_split_at(&scores->shape, 1U << 1);
    const int reduction = *(const int *)step->params;
    double total = 0, total_weight = 0;
    for (size_t lane = 0; lane < split.outer * split.inner; lane++) {
        const size_t first = jf_lane_start(split, lane);
        const normaliser n =
            step->op->variant == OF_LOGITS ? normalise(step, split, first) : (normaliser){0};
        const int64_t label = jf_index_at(step->inputs[LABELS], lane);
        double loss = 0;
        if (!ignored || label != ignored->integer) {
            if (label < 0 || label >= (int64_t)split.length)
                return jf_fail(err, JF_BAD_ARGUMENT,
                               "label %" PRId64 " is out of range for %zu classes", label,
                               split.length);
            const double weight = weights ? real_at(weights, (size_t)label) : 1;
            loss = weight * (n.largest - real_at(scores, first + label * split.inner) + n.log_sum);
            total_weight += weight;
        }
        total += loss;
        if (reduction == EACH)
            store(step->outputs[0], lane, loss);
    }
    if (reduction != EACH)
        store(step->outputs[0], 0, reduction == SUM ? total : total / total_weight);
    return JF_OK;
}

#define LOSS(kind) 2, 3, loss_infer, loss_run, .params_bytes = sizeof(int), .variant = (kind)

const jf_op jf_loss_ops[] = {
    {"NegativeLogLikelihoodLoss", LOSS(OF_LOG_PROBABILITIES)},
    {"SoftmaxCrossEntropyLoss", LOSS(OF_LOGITS), .extra_outputs = 1},
    {0},
};
