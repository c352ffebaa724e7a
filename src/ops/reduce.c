/* Sums, means, norms, products, extremes and medians along any set of axes. */
#include <math.h>
#include <stdlib.h>

#include "ops/infer.h"
#include "ops/shared.h"

/* A variant is a jf_arithmetic, or one of these. Those below MEDIAN change even a lone element. */
enum { MEAN = -1, MEDIAN = -2, L1 = -3, L2 = -4, SUM_SQUARE = -5, LOG_SUM = -6, LOG_SUM_EXP = -7 };

/* Long sums down columns go in blocks, so that rounding errors do not pile up. */
enum { ROWS_PER_BLOCK = 64, COLUMNS_PER_BLOCK = 256 };

typedef struct {
    jf_axis_split split;
    bool
        regroups; /* The axes are not neighbours, so they are first moved to the end, in scratch. */
    int order[JF_MAX_RANK];
} reduce_params;

static jf_status set_reduced(jf_step *step, bool keep_dims) {
    const jf_shape *from = &step->inputs[0]->shape;
    jf_shape to = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (keep_dims || !jf_has_axis(step->axes, axis))
            to.dims[to.rank++] = jf_has_axis(step->axes, axis) ? 1 : from->dims[axis];
    step->is_view = step->axes == 0 && step->op->variant >= MEDIAN;
    return jf_set_output(step, &to);
}

static jf_status reduce_infer(jf_step *step, jf_error *err) {
    const int rank = step->inputs[0]->shape.rank;
    jf_integers axes;
    if (step->op->variant == MEDIAN)
        JF_TRY(jf_require_kinds(step->inputs[0], "f", "floats", err));
    JF_TRY(jf_step_integers(step, 1, "axes", &axes, err));
    JF_TRY(jf_resolve_axes(axes, rank, &step->axes, err));
    if (!step->axes && !jf_node_integer(step->node, "noop_with_empty_axes", 0))
        step->axes = jf_axes_from(0, rank);
    return set_reduced(step, jf_node_integer(step->node, "keepdims", 1));
}

static jf_status global_pool_infer(jf_step *step, jf_error *err) {
    const int rank = step->inputs[0]->shape.rank;
    if (rank < 2)
        return jf_fail(err, JF_BAD_MODEL, "the rank is %d, but must be at least 2", rank);
    step->axes = jf_axes_from(2, rank);
    return set_reduced(step, true);
}

static jf_status reduce_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    reduce_params *reduce = step->params;
    const jf_shape *from = &step->inputs[0]->shape;
    reduce->split = jf_split_at(from, step->axes);
    if (step->op->variant == MEDIAN)
        step->thread_scratch_bytes = reduce->split.length * sizeof(jf_number);
    const unsigned lowest_axis = step->axes & (0 - step->axes);
    reduce->regroups = (step->axes + lowest_axis) & step->axes;
    if (!reduce->regroups)
        return JF_OK;
    int placed = 0;
    for (int reduced = 0; reduced <= 1; reduced++)
        for (int axis = 0; axis < from->rank; axis++)
            if (jf_has_axis(step->axes, axis) == reduced)
                reduce->order[placed++] = axis;
    reduce->split.outer *= reduce->split.inner;
    reduce->split.inner = 1;
    step->scratch_bytes = jf_value_bytes(step->inputs[0]);
    return JF_OK;
}

static const void *source_of(const jf_job *job) {
    const reduce_params *reduce = job->step->params;
    return reduce->regroups ? job->context->scratch : job->step->inputs[0]->data;
}

static jf_arithmetic operation_of(const jf_step *step) {
    const int variant = step->op->variant;
    return variant == LOG_SUM_EXP ? JF_LOG_ADD_EXP : variant < 0 ? JF_ADD : variant;
}

static jf_number identity_of(jf_arithmetic operation, jf_type type) {
    const double real = operation == JF_MAXIMUM || operation == JF_LOG_ADD_EXP ? -INFINITY
                        : operation == JF_MINIMUM                              ? INFINITY
                                                  : operation == JF_MULTIPLY;
    /* Going through the type makes an infinity its highest or its lowest value. */
    jf_number element, identity = {.real = type == JF_BOOL ? real > 0 : real};
    jf_numbers_store('f', &identity, 1, type, &element, 0);
    jf_numbers_load(type, &element, 0, 1, 1, &identity);
    return identity;
}

/* What an element adds to its lane's result. */
static jf_number term_of(int variant, char kind, jf_number x) {
    if (variant == L2 || variant == SUM_SQUARE)
        return jf_calculate(JF_MULTIPLY, kind, x, x);
    const bool negates = variant == L1 && jf_number_real(kind, x) < 0;
    return negates ? jf_calculate(JF_SUBTRACT, kind, (jf_number){0}, x) : x;
}

static jf_number finish(int variant, char kind, jf_number result, size_t length) {
    if (variant == MEAN)
        return jf_calculate(JF_DIVIDE, kind, result,
                            kind == 'f' ? (jf_number){.real = (double)length}
                                        : (jf_number){.natural = length});
    if (variant == L2 || variant == LOG_SUM)
        result.real = variant == L2 ? sqrt(result.real) : log(result.real);
    return result;
}

static void reduce_numbers(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_axis_split split = ((const reduce_params *)step->params)->split;
    const jf_value *out = step->outputs[0];
    const int variant = step->op->variant;
    const bool as_reals = variant == L2 || variant == LOG_SUM || variant == LOG_SUM_EXP;
    const char own_kind = jf_type_kind(out->type), kind = (char)(as_reals ? 'f' : own_kind);
    const jf_arithmetic operation = operation_of(step);
    const jf_number identity = identity_of(operation, as_reals ? JF_FLOAT64 : out->type);
    jf_number numbers[JF_NUMBER_BATCH];
    for (size_t lane = begin; lane < end; lane++) {
        const size_t first = jf_lane_start(split, lane);
        jf_number result = identity;
        for (size_t done = 0; done < split.length; done += JF_NUMBER_BATCH) {
            const size_t count = JF_MIN(split.length - done, JF_NUMBER_BATCH);
            jf_numbers_load(out->type, source_of(context), (ptrdiff_t)(first + done * split.inner),
                            (ptrdiff_t)split.inner, count, numbers);
            for (size_t j = 0; j < count; j++) {
                if (as_reals)
                    numbers[j].real = jf_number_real(own_kind, numbers[j]);
                result = jf_calculate(operation, kind, result, term_of(variant, kind, numbers[j]));
            }
        }
        result = finish(variant, kind, result, split.length);
        jf_numbers_store(kind, &result, 1, out->type, out->data, (ptrdiff_t)lane);
    }
}

static int compare_reals(const void *left, const void *right) {
    const double a = ((const jf_number *)left)->real, b = ((const jf_number *)right)->real;
    return (a > b) - (a < b);
}

static double median_of(jf_number *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isnan(numbers[i].real))
            return NAN;
    if (count == 0)
        return NAN;
    qsort(numbers, count, sizeof *numbers, compare_reals);
    const double low = numbers[(count - 1) / 2].real, high = numbers[count / 2].real;
    return isinf(low + high) ? low / 2 + high / 2 : (low + high) / 2;
}

static void find_medians(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_axis_split split = ((const reduce_params *)job->step->params)->split;
    const jf_value *out = job->step->outputs[0];
    jf_number *numbers = jf_thread_scratch(job->step, job->context, thread);
    for (size_t lane = begin; lane < end; lane++) {
        jf_numbers_load(out->type, source_of(job), (ptrdiff_t)jf_lane_start(split, lane),
                        (ptrdiff_t)split.inner, split.length, numbers);
        jf_numbers_store('f', &(jf_number){.real = median_of(numbers, split.length)}, 1, out->type,
                         out->data, (ptrdiff_t)lane);
    }
}

static void sum_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    const size_t length = ((const reduce_params *)job->step->params)->split.length;
    const float divisor = job->step->op->variant == MEAN ? (float)length : 1;
    const float *x = source_of(job);
    float *out = job->step->outputs[0]->data;
    for (size_t row = begin; row < end; row++)
        out[row] = job->context->kernels->sum(length, x + row * length) / divisor;
}

/* An item is a block of columns. */
static void reduce_columns(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_job *job = context;
    const jf_kernels *kernels = job->context->kernels;
    const jf_axis_split split = ((const reduce_params *)job->step->params)->split;
    const jf_arithmetic operation = operation_of(job->step);
    const float scale = job->step->op->variant == MEAN ? 1 / (float)split.length : 1;
    const size_t blocks = jf_divide_up(split.inner, COLUMNS_PER_BLOCK);
    for (size_t item = begin; item < end; item++) {
        const size_t outer = item / blocks, column = item % blocks * COLUMNS_PER_BLOCK;
        const size_t width = JF_MIN(COLUMNS_PER_BLOCK, split.inner - column);
        const float *x =
            (const float *)source_of(job) + outer * split.length * split.inner + column;
        float *out = (float *)job->step->outputs[0]->data + outer * split.inner + column;
        for (size_t done = 0; done < split.length; done += ROWS_PER_BLOCK) {
            const size_t count = JF_MIN(ROWS_PER_BLOCK, split.length - done);
            const float *rows[ROWS_PER_BLOCK];
            for (size_t r = 0; r < count; r++)
                rows[r] = x + (done + r) * split.inner;
            float partial[COLUMNS_PER_BLOCK];
            if (operation == JF_ADD)
                kernels->sum_of_rows(count, rows, width, scale, done ? partial : out);
            else
                kernels->max_of_rows(count, rows, width, done ? partial : out);
            if (done)
                kernels->binary((jf_binary_kind)operation, width, out, 1, partial, 1, out);
        }
    }
}

static jf_status reduce_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const reduce_params *reduce = step->params;
    const jf_value *x = step->inputs[0];
    const jf_axis_split split = reduce->split;
    if (reduce->regroups)
        jf_copy_permuted(context->pool, x, x->shape.rank, reduce->order, context->scratch);
    const bool floats = x->type == JF_FLOAT32 && split.length > 0 && step->op->variant >= MEAN;
    const jf_arithmetic operation = operation_of(step);
    if (floats && split.inner == 1 && operation == JF_ADD)
        jf_step_parallel(step, context, split.outer, split.length, sum_rows);
    else if (floats && (operation == JF_ADD || operation == JF_MAXIMUM))
        jf_step_parallel(step, context, split.outer * jf_divide_up(split.inner, COLUMNS_PER_BLOCK),
                         split.length * JF_MIN(split.inner, COLUMNS_PER_BLOCK), reduce_columns);
    else
        jf_step_parallel(step, context, split.outer * split.inner, split.length,
                         step->op->variant == MEDIAN ? find_medians : reduce_numbers);
    return JF_OK;
}

#define REDUCTION(operation)                                                                       \
    reduce_run, reduce_prepare, .variant = (operation), .params_bytes = sizeof(reduce_params),     \
                                .shape_inputs = JF_INPUT(1), .layout = JF_LAYOUT_ANY,              \
                                .layout_inputs = JF_INPUT(0)

const jf_op jf_reduce_ops[] = {
    {"ReduceSum", 1, 2, reduce_infer, REDUCTION(JF_ADD)},
    {"ReduceMean", 1, 2, reduce_infer, REDUCTION(MEAN)},
    {"ReduceProd", 1, 2, reduce_infer, REDUCTION(JF_MULTIPLY)},
    {"ReduceMax", 1, 2, reduce_infer, REDUCTION(JF_MAXIMUM)},
    {"ReduceMin", 1, 2, reduce_infer, REDUCTION(JF_MINIMUM)},
    {"ReduceL1", 1, 2, reduce_infer, REDUCTION(L1)},
    {"ReduceL2", 1, 2, reduce_infer, REDUCTION(L2)},
    {"ReduceSumSquare", 1, 2, reduce_infer, REDUCTION(SUM_SQUARE)},
    {"ReduceLogSum", 1, 2, reduce_infer, REDUCTION(LOG_SUM)},
    {"ReduceLogSumExp", 1, 2, reduce_infer, REDUCTION(LOG_SUM_EXP)},
    {"jouleflow.Median", 1, 1, reduce_infer, REDUCTION(MEDIAN)},
    {"GlobalAveragePool", 1, 1, global_pool_infer, REDUCTION(MEAN)},
    {"GlobalMaxPool", 1, 1, global_pool_infer, REDUCTION(JF_MAXIMUM)},
    {0},
};
