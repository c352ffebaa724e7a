/* Einsum takes its operands from left to right. Each is multiplied into the result so far by a
 * batch of matrix products, which sums the labels that nothing later needs. */
#include <string.h>

#include "ops/infer.h"
#include "ops/numbers.h"

/* The axes of an ellipsis come first, and then the letters in ASCII's order. */
enum { LETTERS = 26, LABELS = JF_MAX_RANK + 2 * LETTERS };
typedef uint64_t label_set;

#define LABEL(label) ((label_set)1 << (label))
#define ELLIPSIS (LABEL(JF_MAX_RANK) - 1)

typedef struct {
    int count;
    uint8_t of[LABELS];
} label_list;

typedef struct {
    label_set labels;
    size_t strides[LABELS]; /* 0 where it is broadcast. Those of a repeated label add up. */
} layout;

/* The left side is the result so far, and the right side is an operand. */
typedef struct {
    layout operand;
    label_set batch, rows, depth, columns;
} contraction;

typedef struct {
    size_t dims[LABELS];
    contraction *contractions;
    label_list output;
    size_t buffer_count; /* Of numbers, in each of the three parts of the scratch memory. */
} einsum_params;

static int letter_label(char c) {
    return c >= 'A' && c <= 'Z'   ? JF_MAX_RANK + c - 'A'
           : c >= 'a' && c <= 'z' ? JF_MAX_RANK + LETTERS + c - 'a'
                                  : -1;
}

/* Reads one term. An ellipsis gets the label 0, for now. */
static bool read_term(const char **text, label_list *term) {
    bool has_ellipsis = false;
    for (term->count = 0; term->count <= JF_MAX_RANK + 1; ++*text) {
        if (letter_label(**text) >= 0) {
            term->of[term->count++] = (uint8_t)letter_label(**text);
        } else if (!has_ellipsis && strncmp(*text, "...", 3) == 0) {
            has_ellipsis = true;
            term->of[term->count++] = 0;
            *text += 2;
        } else if (**text != ' ') {
            return true;
        }
    }
    return false;
}

static label_list expand_ellipsis(const label_list *term, int ellipsis_rank) {
    label_list labels = {0};
    for (int i = 0; i < term->count; i++) {
        for (int axis = -ellipsis_rank; term->of[i] == 0 && axis < 0; axis++)
            labels.of[labels.count++] = (uint8_t)(JF_MAX_RANK + axis);
        if (term->of[i])
            labels.of[labels.count++] = term->of[i];
    }
    return labels;
}

static label_list list_of(label_set first, label_set second, label_set third) {
    const label_set sets[] = {first, second, third};
    label_list list = {0};
    for (size_t i = 0; i < JF_COUNT_OF(sets); i++)
        for (label_set left = sets[i]; left; left &= left - 1)
            list.of[list.count++] = (uint8_t)__builtin_ctzll(left);
    return list;
}

/* SIZE_MAX if it overflows. */
static size_t count_of(const einsum_params *e, label_set labels) {
    size_t count = 1;
    for (; labels; labels &= labels - 1)
        if (!jf_size_mul(count, e->dims[__builtin_ctzll(labels)], &count))
            return SIZE_MAX;
    return count;
}

/* Adds an operand's labels to those seen, and notes those that now have been seen twice. */
static bool bind_operand(einsum_params *e, const label_list *labels, const jf_shape *shape,
                         layout *operand, label_set *seen, label_set *repeated) {
    size_t own_dims[LABELS] = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        const int label = labels->of[axis];
        const size_t dim = (size_t)shape->dims[axis];
        if (operand->labels & LABEL(label) && own_dims[label] != dim)
            return false;
        if (!(*seen & LABEL(label)) || e->dims[label] == 1)
            e->dims[label] = dim;
        else if (dim != 1 && dim != e->dims[label])
            return false;
        own_dims[label] = dim;
        operand->strides[label] += dim == 1 ? 0 : jf_shape_span(shape, axis + 1, shape->rank);
        operand->labels |= LABEL(label);
        *repeated |= *seen & LABEL(label);
        *seen |= LABEL(label);
    }
    return true;
}

static bool read_equation(const jf_step *step, const char *text, label_set *kept) {
    einsum_params *e = step->params;
    label_set seen = 0, repeated = 0;
    label_list term;
    for (size_t i = 0; i < step->input_count; i++) {
        const jf_shape *shape = &step->inputs[i]->shape;
        if ((i > 0 && *text++ != ',') || !read_term(&text, &term) || term.count > shape->rank + 1)
            return false;
        const label_list labels = expand_ellipsis(&term, shape->rank + 1 - term.count);
        if (labels.count != shape->rank ||
            !bind_operand(e, &labels, shape, &e->contractions[i].operand, &seen, &repeated))
            return false;
    }
    e->output = list_of(seen & (ELLIPSIS | ~repeated), 0, 0);
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        if (!read_term(&text, &term))
            return false;
        e->output = expand_ellipsis(&term, __builtin_popcountll(seen & ELLIPSIS));
    }
    for (int i = 0; i < e->output.count; i++)
        *kept |= LABEL(e->output.of[i]) & seen;
    return !*text && __builtin_popcountll(*kept) == e->output.count;
}

static void plan_contractions(einsum_params *e, size_t count, label_set needed_later) {
    for (size_t i = count; i-- > 0;) {
        contraction *c = &e->contractions[i];
        c->depth = c->operand.labels & ~needed_later;
        needed_later |= c->operand.labels;
    }
    label_set result = 0;
    for (contraction *c = e->contractions; c < e->contractions + count; c++) {
        c->batch = result & c->operand.labels & ~c->depth;
        c->rows = result & ~c->operand.labels;
        c->columns = c->operand.labels & ~result & ~c->depth;
        result = c->batch | c->rows | c->columns;
        const label_set buffers[] = {result, c->operand.labels, c->batch | c->rows | c->depth};
        for (size_t i = 0; i < JF_COUNT_OF(buffers); i++)
            e->buffer_count = JF_MAX(e->buffer_count, count_of(e, buffers[i]));
    }
}

static jf_status einsum_infer(jf_step *step, jf_error *err) {
    einsum_params *e = step->params;
    const char *equation = jf_node_text(step->node, "equation", "?");
    label_set kept = 0;
    JF_TRY(jf_require_same_type(step, 0, err));
    if (!JF_ARENA_FILL(step->arena, e->contractions, step->input_count))
        return jf_fail_memory(err);
    if (!read_equation(step, equation, &kept))
        return jf_fail(err, JF_BAD_MODEL,
                       "the equation \"%.200s\" is invalid or does not fit its inputs", equation);
    int64_t dims[LABELS];
    for (int i = 0; i < e->output.count; i++)
        dims[i] = (int64_t)e->dims[e->output.of[i]];
    step->outputs[0]->type = step->inputs[0]->type;
    JF_TRY(jf_shape_set(&step->outputs[0]->shape, e->output.count, dims, err));
    plan_contractions(e, step->input_count, kept);
    if (e->buffer_count > JF_MIN(SIZE_MAX / 64, UINT64_C(1) << 40))
        return jf_fail(err, JF_UNSUPPORTED, "a partial result this large is not supported");
    e->buffer_count = JF_MAX(e->buffer_count, 1);
    step->scratch_bytes = 3 * e->buffer_count * sizeof(jf_number);
    return JF_OK;
}

/* Copies elements so that they are dense, with their labels in this order. */
static void arrange(const einsum_params *e, jf_type type, const void *data, const layout *from,
                    const label_list *order, jf_number *to) {
    size_t count = 1;
    for (int i = 0; i < order->count; i++)
        count *= e->dims[order->of[i]];
    const int last = order->count - 1;
    const size_t run = last < 0 ? 1 : e->dims[order->of[last]];
    const size_t stride = last < 0 ? 0 : from->strides[order->of[last]];
    for (size_t done = 0; done < count; done += run) {
        size_t first = 0, rest = done / run;
        for (int i = last - 1; i >= 0; rest /= e->dims[order->of[i--]])
            first += rest % e->dims[order->of[i]] * from->strides[order->of[i]];
        jf_numbers_load(type, data, (ptrdiff_t)first, (ptrdiff_t)stride, run, to + done);
    }
}

static layout dense_layout(const einsum_params *e, const label_list *order) {
    layout dense = {0};
    size_t stride = 1;
    for (int i = order->count - 1; i >= 0; stride *= e->dims[order->of[i--]])
        dense.strides[order->of[i]] = stride;
    return dense;
}

typedef struct {
    const jf_number *left, *right;
    jf_number *result;
    size_t rows, depth, columns;
    bool is_real;
} product_job;

static void multiply_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const product_job p = *(const product_job *)context;
    for (size_t row = begin; row < end; row++) {
        jf_number *restrict sums = memset(p.result + row * p.columns, 0, p.columns * sizeof *sums);
        for (size_t k = 0; k < p.depth; k++) {
            const jf_number a = p.left[row * p.depth + k];
            const jf_number *b = p.right + (row / p.rows * p.depth + k) * p.columns;
            if (p.is_real)
                for (size_t j = 0; j < p.columns; j++)
                    sums[j].real += a.real * b[j].real;
            else
                for (size_t j = 0; j < p.columns; j++)
                    sums[j].natural += a.natural * b[j].natural;
        }
    }
}

static jf_status einsum_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const einsum_params *e = step->params;
    const jf_value *out = step->outputs[0];
    /* With an empty operand every sum is empty, whatever the others hold. */
    for (size_t i = 0; i < step->input_count; i++)
        if (jf_value_count(step->inputs[i]) == 0) {
            memset(out->data, 0, jf_value_bytes(out));
            return JF_OK;
        }
    const char kind = jf_type_kind(out->type);
    const jf_type wide = kind == 'f' ? JF_FLOAT64 : JF_UINT64;
    jf_number *left = (void *)context->scratch, *right = left + e->buffer_count;
    jf_number *result = right + e->buffer_count;
    layout so_far = {0};
    *result = kind == 'f' ? (jf_number){.real = 1} : (jf_number){.natural = 1};
    for (size_t i = 0; i < step->input_count; i++) {
        const contraction *c = &e->contractions[i];
        label_list order = list_of(c->batch, c->rows, c->depth);
        arrange(e, wide, result, &so_far, &order, left);
        order = list_of(c->batch, c->depth, c->columns);
        arrange(e, out->type, step->inputs[i]->data, &c->operand, &order, right);
        product_job job = {left,
                           right,
                           result,
                           count_of(e, c->rows),
                           count_of(e, c->depth),
                           count_of(e, c->columns),
                           kind == 'f'};
        jf_parallel_for(context->pool, count_of(e, c->batch | c->rows),
                        JF_ELEMENTS_PER_PIECE / JF_MAX(job.depth * job.columns, 1), multiply_rows,
                        &job);
        order = list_of(c->batch, c->rows, c->columns);
        so_far = dense_layout(e, &order);
    }
    arrange(e, wide, result, &so_far, &e->output, left);
    jf_numbers_store(kind, left, jf_value_count(out), out->type, out->data, 0);
    return JF_OK;
}

const jf_op jf_einsum_ops[] = {
    {"Einsum", 1, JF_MANY, einsum_infer, einsum_run, .params_bytes = sizeof(einsum_params)},
    {0},
};
