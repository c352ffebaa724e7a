/* Operators that rank the elements along an axis. Of equal ones, the earlier comes first. */
#include <stdlib.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

enum { OF_LARGEST, OF_SMALLEST, HARDMAX, TOP_K, ARG_SORT };

typedef struct {
    size_t wanted; /* How many of each lane. */
    bool descends, prefers_last;
} order_params;

typedef struct {
    uint64_t key;
    size_t place; /* From the end, if the last is preferred. */
} entry;

static bool comes_before(entry a, entry b) {
    return a.key != b.key ? a.key < b.key : a.place < b.place;
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return comes_before(*b, *a) - comes_before(*a, *b);
}

/* The heap has on top the entry that comes last. */
static void sift_down(entry *heap, size_t count, size_t parent, entry sinking) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && comes_before(heap[child], heap[child + 1]);
        if (!comes_before(sinking, heap[child]))
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = sinking;
}

static uint64_t key_of(const jf_step *step, char kind, jf_number x) {
    const uint64_t key = jf_number_key(kind, x);
    /* A NaN wins a minimum too, as in NumPy. */
    if (step->op->variant == OF_SMALLEST && kind == 'f' && key == UINT64_MAX)
        return 0;
    return ((const order_params *)step->params)->descends ? ~key : key;
}

/* Leaves the first entries of a lane in best, in order. */
static void rank_lane(const jf_step *step, jf_axis_split split, size_t lane, entry *best) {
    const order_params *order = step->params;
    const jf_value *x = step->inputs[0];
    const char kind = jf_type_kind(x->type);
    jf_number numbers[JF_NUMBER_BATCH];
    for (size_t i = 0; i < split.length; i++) {
        if (i % JF_NUMBER_BATCH == 0)
            jf_numbers_load(
                x->type, x->data, (ptrdiff_t)(jf_lane_start(split, lane) + i * split.inner),
                (ptrdiff_t)split.inner, JF_MIN(split.length - i, JF_NUMBER_BATCH), numbers);
        const entry next = {key_of(step, kind, numbers[i % JF_NUMBER_BATCH]),
                            order->prefers_last ? split.length - 1 - i : i};
        for (size_t parent = i == order->wanted ? i / 2 : 0; parent-- > 0;)
            sift_down(best, order->wanted, parent, best[parent]);
        if (i < order->wanted)
            best[i] = next;
        else if (comes_before(next, best[0]))
            sift_down(best, order->wanted, 0, next);
    }
    qsort(best, order->wanted, sizeof *best, compare_entries);
}

static void rank_lanes(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_step *step = job->step;
    const order_params *order = step->params;
    const jf_value *x = step->inputs[0], *out = step->outputs[0];
    const jf_axis_split split = jf_split_at(&x->shape, step->axes);
    const jf_axis_split ranked = {split.outer, order->wanted, split.inner};
    const size_t width = jf_type_bytes(x->type);
    entry *best = jf_thread_scratch(step, job->context, thread);
    for (size_t lane = begin; lane < end; lane++) {
        rank_lane(step, split, lane, best);
        for (size_t i = 0; i < order->wanted; i++) {
            const size_t place =
                order->prefers_last ? split.length - 1 - best[i].place : best[i].place;
            const size_t from = jf_lane_start(split, lane) + place * split.inner;
            const size_t to = jf_lane_start(ranked, lane) + i * split.inner;
            if (step->op->variant == HARDMAX)
                jf_numbers_store('u', &(jf_number){.natural = 1}, 1, x->type, out->data,
                                 (ptrdiff_t)from);
            else if (step->op->variant == TOP_K)
                memcpy((char *)out->data + to * width, (const char *)x->data + from * width, width);
            else
                ((int64_t *)out->data)[to] = (int64_t)place;
            if (step->output_count > 1)
                ((int64_t *)step->outputs[1]->data)[to] = (int64_t)place;
        }
    }
}

static jf_status order_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_axis_split split = jf_split_at(&step->inputs[0]->shape, step->axes);
    if (step->op->variant == HARDMAX)
        memset(step->outputs[0]->data, 0, jf_value_bytes(step->outputs[0]));
    jf_step_parallel(step, context, split.outer * split.inner, split.length, rank_lanes);
    return JF_OK;
}

static jf_status set_order(jf_step *step, order_params order, jf_type type, const jf_shape *shape) {
    *(order_params *)step->params = order;
    step->thread_scratch_bytes = order.wanted * sizeof(entry);
    for (size_t i = 0; i < step->output_count; i++) {
        step->outputs[i]->type = i ? JF_INT64 : type;
        step->outputs[i]->shape = *shape;
    }
    return JF_OK;
}

static jf_status extreme_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", 0), &axis, err));
    if (from->dims[axis] == 0)
        return jf_fail(err, JF_BAD_MODEL, "axis %d of %s is empty", axis,
                       jf_shape_format(from).text);
    jf_shape to = {0};
    for (int i = 0; i < from->rank; i++)
        if (i != axis || jf_node_integer(step->node, "keepdims", 1))
            to.dims[to.rank++] = i == axis ? 1 : from->dims[i];
    const order_params order = {1, step->op->variant == OF_LARGEST,
                                jf_node_integer(step->node, "select_last_index", 0)};
    return set_order(step, order, JF_INT64, &to);
}

static jf_status hardmax_infer(jf_step *step, jf_error *err) {
    const jf_value *x = step->inputs[0];
    const bool flattens = step->opset < 13;
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", flattens ? 1 : -1), &axis, err));
    if (flattens)
        step->axes = jf_axes_from(axis, x->shape.rank);
    return set_order(step, (order_params){1, .descends = true}, x->type, &x->shape);
}

static jf_status top_infer(jf_step *step, jf_error *err) {
    jf_shape to = step->inputs[0]->shape;
    int64_t k = jf_node_integer(step->node, "k", -1);
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", -1), &axis, err));
    if (step->opset >= 10)
        JF_TRY(jf_step_integer(step, 1, "k", &k, err));
    if (k < 0 || k > to.dims[axis])
        return jf_fail(err, JF_BAD_MODEL, "k is %" PRId64 ", but must be from 0 to %" PRId64, k,
                       to.dims[axis]);
    to.dims[axis] = k;
    const order_params order = {(size_t)k, .descends = jf_node_integer(step->node, "largest", 1)};
    return set_order(step, order, step->inputs[0]->type, &to);
}

static jf_status sort_infer(jf_step *step, jf_error *err) {
    const jf_shape *shape = &step->inputs[0]->shape;
    int axis;
    JF_TRY(jf_set_axis(step, jf_node_integer(step->node, "axis", -1), &axis, err));
    return set_order(step, (order_params){.wanted = (size_t)shape->dims[axis]}, JF_INT64, shape);
}

#define ORDER(kind) order_run, .params_bytes = sizeof(order_params), .variant = (kind)

const jf_op jf_order_ops[] = {
    {"ArgMax", 1, 1, extreme_infer, ORDER(OF_LARGEST)},
    {"ArgMin", 1, 1, extreme_infer, ORDER(OF_SMALLEST)},
    {"Hardmax", 1, 1, hardmax_infer, ORDER(HARDMAX)},
    {"TopK", 1, 2, top_infer, ORDER(TOP_K), .extra_outputs = 1, .shape_inputs = JF_INPUT(1)},
    {"jouleflow.ArgSort", 1, 1, sort_infer, ORDER(ARG_SORT)},
    {0},
};
