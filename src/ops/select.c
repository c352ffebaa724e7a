/* Operators that keep some of the elements, so that their shapes are known only as they run. */
#include <stdlib.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/numbers.h"

static bool is_nonzero(const jf_tensor *x, size_t i) {
    if (x->type == JF_STRING)
        return ((const jf_string *)x->data)[i].length > 0;
    return jf_number_real(jf_type_kind(x->type), jf_number_at(x->type, x->data, i)) != 0;
}

static jf_status nonzero_evaluate(const jf_call *call, jf_error *err) {
    const jf_tensor *x = call->inputs[0];
    const size_t total = jf_shape_count(&x->shape);
    int64_t count = 0;
    for (size_t i = 0; i < total; i++)
        count += is_nonzero(x, i);
    JF_TRY(
        jf_tensor_allocate(JF_INT64, &(jf_shape){2, {x->shape.rank, count}}, call->outputs, err));
    int64_t *column = call->outputs[0]->data;
    for (size_t i = 0; x->shape.rank && i < total; i++) {
        if (!is_nonzero(x, i))
            continue;
        int64_t rest = (int64_t)i;
        for (int axis = x->shape.rank - 1; axis >= 0; rest /= x->shape.dims[axis--])
            column[axis * count] = rest % x->shape.dims[axis];
        column++;
    }
    return JF_OK;
}

/* Input 0 as slices along the node's axis, or with no axis as a list of its elements. */
typedef struct {
    const jf_tensor *tensor;
    jf_shape shape;
    int axis;
    jf_axis_split split;
} slices;

static jf_status find_slices(const jf_call *call, slices *s, jf_error *err) {
    *s = (slices){.tensor = call->inputs[0], .shape = call->inputs[0]->shape};
    if (jf_node_attribute(call->node, "axis"))
        JF_TRY(
            jf_resolve_axis(jf_node_integer(call->node, "axis", 0), s->shape.rank, &s->axis, err));
    else
        s->shape = (jf_shape){1, {(int64_t)jf_shape_count(&s->shape)}};
    s->split = jf_split_at(&s->shape, 1U << s->axis);
    return JF_OK;
}

static jf_status take_slices(const slices *s, const int64_t *places, size_t count, jf_tensor **out,
                             jf_error *err) {
    jf_shape shape = s->shape;
    shape.dims[s->axis] = (int64_t)count;
    JF_TRY(jf_tensor_allocate(s->tensor->type, &shape, out, err));
    const size_t bytes = s->split.inner * jf_type_bytes(s->tensor->type);
    for (size_t i = 0; bytes && i < s->split.outer * count; i++)
        memcpy((char *)(*out)->data + i * bytes,
               (const char *)s->tensor->data +
                   (i / count * s->split.length + (size_t)places[i % count]) * bytes,
               bytes);
    return jf_tensor_keep_strings(*out, err);
}

static jf_status compress_evaluate(const jf_call *call, jf_error *err) {
    const jf_tensor *condition = call->inputs[1];
    slices s;
    JF_TRY(find_slices(call, &s, err));
    if (condition->type != JF_BOOL || condition->shape.rank != 1)
        return jf_fail(err, JF_BAD_MODEL, "its condition is %s %s, but must be a list of bool",
                       jf_type_name(condition->type), jf_shape_format(&condition->shape).text);
    int64_t *places = calloc((size_t)condition->shape.dims[0] + 1, sizeof *places);
    if (!places)
        return jf_fail_memory(err);
    size_t count = 0;
    for (int64_t i = 0; i < condition->shape.dims[0]; i++)
        if (((const uint8_t *)condition->data)[i])
            places[count++] = i;
    const jf_status status =
        count && (size_t)places[count - 1] >= s.split.length
            ? jf_fail(err, JF_BAD_ARGUMENT, "its condition picks entry %" PRId64 " of %zu",
                      places[count - 1], s.split.length)
            : take_slices(&s, places, count, call->outputs, err);
    free(places);
    return status;
}

static int compare_elements(const jf_tensor *x, size_t left, size_t right) {
    if (x->type == JF_STRING) {
        const jf_string *a = (const jf_string *)x->data + left,
                        *b = (const jf_string *)x->data + right;
        const int order = memcmp(a->bytes, b->bytes, JF_MIN(a->length, b->length));
        return order ? order : (a->length > b->length) - (a->length < b->length);
    }
    const uint64_t a = jf_number_key(jf_type_kind(x->type), jf_number_at(x->type, x->data, left));
    const uint64_t b = jf_number_key(jf_type_kind(x->type), jf_number_at(x->type, x->data, right));
    return (a > b) - (a < b);
}

static int compare_slices(const slices *s, int64_t a, int64_t b) {
    int order = 0;
    for (size_t lane = 0; !order && lane < s->split.outer * s->split.inner; lane++) {
        const size_t first = jf_lane_start(s->split, lane);
        order = compare_elements(s->tensor, first + a * s->split.inner, first + b * s->split.inner);
    }
    return order;
}

static int compare_places(const void *left, const void *right, void *context) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    const int order = compare_slices(context, a, b);
    return order ? order : (a > b) - (a < b);
}

enum { VALUES, FIRSTS, INVERSE, COUNTS };

/* There is room for three lists of the slices' count in work. */
static jf_status find_unique(const jf_call *call, slices *s, int64_t *work, jf_error *err) {
    const size_t length = s->split.length;
    int64_t *sorted = work, *first_equal = work + length, *group = work + 2 * length;
    for (size_t i = 0; i < length; i++)
        sorted[i] = (int64_t)i;
    qsort_r(sorted, length, sizeof *sorted, compare_places, s);
    int64_t count = 0;
    for (size_t i = 0; i < length; i++) {
        const bool is_new = i == 0 || compare_slices(s, sorted[i - 1], sorted[i]);
        first_equal[sorted[i]] = is_new ? sorted[i] : first_equal[sorted[i - 1]];
        count += is_new;
    }
    jf_tensor **out = call->outputs;
    for (int i = FIRSTS; i <= COUNTS; i++)
        JF_TRY(jf_tensor_create(JF_INT64, 1, &(int64_t){i == INVERSE ? (int64_t)length : count},
                                &out[i], err));
    int64_t *firsts = out[FIRSTS]->data, *inverse = out[INVERSE]->data, *counts = out[COUNTS]->data;
    const bool sorts = jf_node_integer(call->node, "sorted", 1);
    for (int64_t i = 0, groups = 0; i < (int64_t)length; i++) {
        const int64_t place = sorts ? sorted[i] : i;
        if (first_equal[place] == place) {
            group[place] = groups;
            firsts[groups++] = place;
        }
        inverse[place] = group[first_equal[place]];
        counts[inverse[place]]++;
    }
    return take_slices(s, firsts, (size_t)count, &out[VALUES], err);
}

static jf_status unique_evaluate(const jf_call *call, jf_error *err) {
    slices s;
    JF_TRY(find_slices(call, &s, err));
    int64_t *work = calloc(3 * s.split.length + 1, sizeof *work);
    const jf_status status = work ? find_unique(call, &s, work, err) : jf_fail_memory(err);
    free(work);
    return status;
}

const jf_op jf_select_ops[] = {
    {"NonZero", 1, 1, .evaluate = nonzero_evaluate},
    {"Compress", 2, 2, .evaluate = compress_evaluate},
    {"Unique", 1, 1, .evaluate = unique_evaluate, .extra_outputs = COUNTS},
    {0},
};
