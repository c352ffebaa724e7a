/* NonMaxSuppression: a detector's best boxes for each class, without those that overlap them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/numbers.h"

enum { BOXES, SCORES, MOST_PER_CLASS, MOST_OVERLAP, SCORE_THRESHOLD };

typedef struct {
    float score, low[2], high[2];
    int64_t box;
} candidate;

typedef struct {
    int64_t batch, label, box;
} selection;

typedef struct {
    const jf_call *call;
    double limits[SCORE_THRESHOLD + 1];
    candidate *candidates;
    JF_ARRAY(selection) selections;
} suppressor;

static int better_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->box > b->box) - (a->box < b->box);
}

/* A box is two opposite corners, or else its centre and its size. */
static candidate make_candidate(const float *box, bool is_centred, float score, int64_t index) {
    candidate c = {.score = score, .box = index};
    for (int axis = 0; axis < 2; axis++) {
        const float a = box[axis], b = box[axis + 2];
        c.low[axis] = is_centred ? a - b / 2 : fminf(a, b);
        c.high[axis] = is_centred ? a + b / 2 : fmaxf(a, b);
    }
    return c;
}

static float area_of(const candidate *c) {
    return (c->high[0] - c->low[0]) * (c->high[1] - c->low[1]);
}

/* Intersection over union. */
static float overlap_of(const candidate *a, const candidate *b) {
    float shared = 1;
    for (int axis = 0; axis < 2; axis++)
        shared *= fmaxf(fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]), 0);
    return shared > 0 ? shared / (area_of(a) + area_of(b) - shared) : 0;
}

static bool select_in_class(suppressor *s, int64_t batch, int64_t label) {
    const jf_tensor *scores = s->call->inputs[SCORES];
    const int64_t box_count = scores->shape.dims[2];
    const float *score =
        (const float *)scores->data + (batch * scores->shape.dims[1] + label) * box_count;
    const float *boxes = (const float *)s->call->inputs[BOXES]->data + batch * box_count * 4;
    const bool is_centred = jf_node_integer(s->call->node, "center_point_box", 0);
    const bool has_threshold = s->call->inputs[SCORE_THRESHOLD];
    size_t count = 0, kept = 0;
    for (int64_t box = 0; box < box_count; box++)
        if (has_threshold ? score[box] > s->limits[SCORE_THRESHOLD] : !isnan(score[box]))
            s->candidates[count++] = make_candidate(boxes + 4 * box, is_centred, score[box], box);
    qsort(s->candidates, count, sizeof *s->candidates, better_first);
    for (size_t i = 0; i < count && (double)kept < s->limits[MOST_PER_CLASS]; i++) {
        const candidate next = s->candidates[i];
        bool is_covered = false;
        for (size_t j = 0; j < kept && !is_covered; j++)
            is_covered = overlap_of(&next, &s->candidates[j]) > s->limits[MOST_OVERLAP];
        if (is_covered)
            continue;
        s->candidates[kept++] = next;
        if (!jf_array_push(&s->selections, (selection){batch, label, next.box}))
            return false;
    }
    return true;
}

static jf_status read_inputs(suppressor *s, jf_error *err) {
    const jf_tensor *const *inputs = s->call->inputs;
    const jf_shape *boxes = &inputs[BOXES]->shape, *scores = &inputs[SCORES]->shape;
    if (inputs[BOXES]->type != JF_FLOAT32 || inputs[SCORES]->type != JF_FLOAT32)
        return jf_fail(err, JF_BAD_MODEL, "its boxes and scores must be float32");
    if (scores->rank != 3 ||
        !jf_shape_equal(boxes, &(jf_shape){3, {scores->dims[0], scores->dims[2], 4}}))
        return jf_fail(err, JF_BAD_MODEL, "boxes %s do not fit the scores %s",
                       jf_shape_format(boxes).text, jf_shape_format(scores).text);
    for (int i = MOST_PER_CLASS; i <= SCORE_THRESHOLD; i++) {
        if (!inputs[i])
            continue;
        if (inputs[i]->type == JF_STRING || jf_shape_count(&inputs[i]->shape) != 1)
            return jf_fail(err, JF_BAD_MODEL, "its input %d must be a single number", i);
        jf_convert(inputs[i]->type, inputs[i]->data, 1, JF_FLOAT64, &s->limits[i]);
    }
    return JF_OK;
}

static jf_status suppress_evaluate(const jf_call *call, jf_error *err) {
    suppressor s = {.call = call};
    JF_TRY(read_inputs(&s, err));
    const int64_t *dims = call->inputs[SCORES]->shape.dims;
    s.candidates = calloc((size_t)dims[2] + 1, sizeof *s.candidates);
    bool ok = s.candidates;
    for (int64_t i = 0; ok && dims[2] && i < dims[0] * dims[1]; i++)
        ok = select_in_class(&s, i / dims[1], i % dims[1]);
    const jf_shape shape = {2, {(int64_t)s.selections.count, 3}};
    const jf_status status =
        ok ? jf_tensor_allocate(JF_INT64, &shape, call->outputs, err) : jf_fail_memory(err);
    if (status == JF_OK && s.selections.items)
        memcpy(call->outputs[0]->data, s.selections.items, jf_tensor_bytes(call->outputs[0]));
    free(s.selections.items);
    free(s.candidates);
    return status;
}

const jf_op jf_suppress_ops[] = {
    {"NonMaxSuppression", 2, 5, .evaluate = suppress_evaluate},
    {0},
};
