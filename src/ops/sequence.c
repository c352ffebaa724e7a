/* Sequences of tensors. Within a graph, a sequence is a list of strings, each of which holds one
 * tensor, so it passes through subgraphs and between stages like any other value. */
#include <string.h>

#include "ops/infer.h"

/* An item's string is this, and then its elements. */
typedef struct {
    int64_t type, rank, dims[JF_MAX_RANK];
} item_header;

static jf_string *items_of(const jf_tensor *sequence) {
    return sequence->data;
}

static jf_status count_items(const jf_tensor *sequence, size_t *count, jf_error *err) {
    if (sequence->type != JF_STRING || sequence->shape.rank != 1)
        return jf_fail(err, JF_BAD_MODEL, "its input is a tensor, but must be a sequence");
    *count = (size_t)sequence->shape.dims[0];
    return JF_OK;
}

/* The item borrows its elements, which may not be aligned. A model can make any string, so nothing
 * in it is trusted. */
static jf_status read_item(jf_string packed, jf_tensor *item, jf_error *err) {
    item_header header = {0};
    *item = (jf_tensor){0};
    if (packed.length >= sizeof header)
        memcpy(&header, packed.bytes, sizeof header);
    if (jf_type_from_onnx(header.type, &item->type, NULL) != JF_OK || item->type == JF_STRING ||
        jf_shape_set(&item->shape, header.rank, header.dims, NULL) != JF_OK ||
        packed.length != sizeof header + jf_tensor_bytes(item))
        return jf_fail(err, JF_BAD_MODEL, "its input holds strings, but must be a sequence");
    item->data = (char *)packed.bytes + sizeof header;
    return JF_OK;
}

static jf_status make_sequence(const jf_call *call, size_t count, jf_error *err) {
    return jf_tensor_create(JF_STRING, 1, &(int64_t){(int64_t)count}, call->outputs, err);
}

/* Makes an item of the output, whose elements the caller then writes. */
static jf_status make_item(const jf_call *call, size_t place, jf_type type, const jf_shape *shape,
                           char **elements, jf_error *err) {
    if (type == JF_STRING)
        return jf_fail(err, JF_UNSUPPORTED, "sequences of strings are not supported");
    item_header header = {.type = type, .rank = shape->rank};
    memcpy(header.dims, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    const size_t length = sizeof header + jf_shape_count(shape) * jf_type_bytes(type);
    char *bytes = jf_arena_alloc(&call->outputs[0]->texts, length, 1);
    if (!bytes)
        return jf_fail_memory(err);
    items_of(call->outputs[0])[place] = (jf_string){memcpy(bytes, &header, sizeof header), length};
    *elements = bytes + sizeof header;
    return JF_OK;
}

static jf_status put_item(const jf_call *call, size_t place, const jf_tensor *item, jf_error *err) {
    char *elements;
    JF_TRY(make_item(call, place, item->type, &item->shape, &elements, err));
    memcpy(elements, item->data, jf_tensor_bytes(item));
    return JF_OK;
}

static jf_status copy_items(const jf_call *call, size_t from, size_t to, size_t count,
                            jf_error *err) {
    for (size_t i = 0; i < count; i++) {
        jf_tensor item;
        JF_TRY(read_item(items_of(call->inputs[0])[from + i], &item, err));
        JF_TRY(put_item(call, to + i, &item, err));
    }
    return JF_OK;
}

static bool holds_indices(const jf_tensor *tensor) {
    return tensor->type == JF_INT64 || tensor->type == JF_INT32;
}

static int64_t index_at(const jf_tensor *tensor, size_t i) {
    return jf_index_at(&(jf_value){.type = tensor->type, .data = tensor->data}, i);
}

/* A place below end, which is the last unless it is given. A negative one counts back from count.
 */
static jf_status find_place(const jf_tensor *given, size_t count, size_t end, size_t *place,
                            jf_error *err) {
    if (given && (!holds_indices(given) || jf_shape_count(&given->shape) != 1))
        return jf_fail(err, JF_BAD_MODEL, "its position must be one int32 or int64");
    const int64_t position = given ? index_at(given, 0) : (int64_t)end - 1;
    if (position < -(int64_t)count || position >= (int64_t)end)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "position %" PRId64 " is out of range for a sequence of %zu", position,
                       count);
    *place = (size_t)position + (position < 0 ? count : 0);
    return JF_OK;
}

static jf_status construct_evaluate(const jf_call *call, jf_error *err) {
    JF_TRY(make_sequence(call, call->input_count, err));
    for (size_t i = 0; i < call->input_count; i++)
        JF_TRY(put_item(call, i, call->inputs[i], err));
    return JF_OK;
}

static jf_status length_evaluate(const jf_call *call, jf_error *err) {
    size_t count;
    JF_TRY(count_items(call->inputs[0], &count, err));
    return jf_tensor_copy(&(jf_tensor){JF_INT64, .data = &(int64_t){(int64_t)count}}, call->outputs,
                          err);
}

static jf_status at_evaluate(const jf_call *call, jf_error *err) {
    size_t count, place;
    jf_tensor item;
    JF_TRY(count_items(call->inputs[0], &count, err));
    JF_TRY(find_place(call->inputs[1], count, count, &place, err));
    JF_TRY(read_item(items_of(call->inputs[0])[place], &item, err));
    return jf_tensor_copy(&item, call->outputs, err);
}

static jf_status insert_evaluate(const jf_call *call, jf_error *err) {
    size_t count, place;
    JF_TRY(count_items(call->inputs[0], &count, err));
    JF_TRY(find_place(call->inputs[2], count, count + 1, &place, err));
    JF_TRY(make_sequence(call, count + 1, err));
    JF_TRY(copy_items(call, 0, 0, place, err));
    JF_TRY(put_item(call, place, call->inputs[1], err));
    return copy_items(call, place, place + 1, count - place, err);
}

static jf_status erase_evaluate(const jf_call *call, jf_error *err) {
    size_t count, place;
    JF_TRY(count_items(call->inputs[0], &count, err));
    JF_TRY(find_place(call->inputs[1], count, count, &place, err));
    JF_TRY(make_sequence(call, count - 1, err));
    JF_TRY(copy_items(call, 0, 0, place, err));
    return copy_items(call, place + 1, place, count - 1 - place, err);
}

static void copy_runs(size_t count, size_t run_bytes, const char *from, size_t from_step, char *to,
                      size_t to_step) {
    for (size_t i = 0; run_bytes && i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, run_bytes);
}

static jf_status split_evaluate(const jf_call *call, jf_error *err) {
    const jf_tensor *x = call->inputs[0], *sizes = call->inputs[1];
    int axis;
    JF_TRY(jf_resolve_axis(jf_node_integer(call->node, "axis", 0), x->shape.rank, &axis, err));
    if (sizes && (!holds_indices(sizes) || sizes->shape.rank > 1))
        return jf_fail(err, JF_BAD_MODEL, "split must be an integer or a list of them");
    const bool is_listed = sizes && sizes->shape.rank == 1;
    const int64_t even_size = sizes && !is_listed ? index_at(sizes, 0) : 1;
    if (even_size < 1)
        return jf_fail(err, JF_BAD_MODEL, "split is %" PRId64 ", but must be positive", even_size);
    const jf_axis_split split = jf_split_at(&x->shape, 1U << axis);
    const size_t slice_bytes = split.inner * jf_type_bytes(x->type);
    const size_t count =
        is_listed ? jf_shape_count(&sizes->shape) : jf_divide_up(split.length, (size_t)even_size);
    const bool keeps_axis = sizes || jf_node_integer(call->node, "keepdims", 1);
    JF_TRY(make_sequence(call, count, err));
    size_t done = 0, i = 0;
    for (; i < count; i++) {
        const size_t left = split.length - done;
        const size_t size =
            is_listed ? (size_t)index_at(sizes, i) : JF_MIN((size_t)even_size, left);
        if (size > left)
            break;
        jf_shape shape = {0};
        for (int own = 0; own < x->shape.rank; own++)
            if (own != axis || keeps_axis)
                shape.dims[shape.rank++] = own == axis ? (int64_t)size : x->shape.dims[own];
        char *elements;
        JF_TRY(make_item(call, i, x->type, &shape, &elements, err));
        copy_runs(split.outer, size * slice_bytes, (const char *)x->data + done * slice_bytes,
                  split.length * slice_bytes, elements, size * slice_bytes);
        done += size;
    }
    if (i < count || done < split.length)
        return jf_fail(err, JF_BAD_MODEL, "its %zu parts do not add up to axis %d of %s", count,
                       axis, jf_shape_format(&x->shape).text);
    return JF_OK;
}

/* An item of the input, with the axis along which it is joined. That may be a new one. */
static jf_status read_part(const jf_call *call, size_t place, jf_tensor *part, int *axis,
                           jf_error *err) {
    JF_TRY(read_item(items_of(call->inputs[0])[place], part, err));
    const bool stacks = jf_node_integer(call->node, "new_axis", 0);
    const jf_shape own = part->shape;
    if (own.rank + stacks > JF_MAX_RANK)
        return jf_fail(err, JF_UNSUPPORTED, "the rank would be above %d", JF_MAX_RANK);
    part->shape.rank += stacks;
    JF_TRY(jf_resolve_axis(jf_node_integer(call->node, "axis", 0), part->shape.rank, axis, err));
    for (int i = *axis; stacks && i <= own.rank; i++)
        part->shape.dims[i] = i == *axis ? 1 : own.dims[i - 1];
    return JF_OK;
}

static jf_status concat_evaluate(const jf_call *call, jf_error *err) {
    size_t count;
    int axis;
    jf_tensor whole, part;
    JF_TRY(count_items(call->inputs[0], &count, err));
    if (count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "its sequence is empty");
    JF_TRY(read_part(call, 0, &whole, &axis, err));
    for (size_t i = 1; i < count; i++) {
        JF_TRY(read_part(call, i, &part, &axis, err));
        jf_shape fitting = whole.shape;
        fitting.dims[axis] = part.shape.dims[axis];
        if (part.type != whole.type || !jf_shape_equal(&part.shape, &fitting))
            return jf_fail(err, JF_BAD_MODEL, "cannot join %s %s and %s %s along axis %d",
                           jf_type_name(whole.type), jf_shape_format(&whole.shape).text,
                           jf_type_name(part.type), jf_shape_format(&part.shape).text, axis);
        whole.shape.dims[axis] += part.shape.dims[axis];
        JF_TRY(jf_shape_check(&whole.shape, err));
    }
    JF_TRY(jf_tensor_allocate(whole.type, &whole.shape, call->outputs, err));
    const jf_axis_split split = jf_split_at(&whole.shape, 1U << axis);
    const size_t slice_bytes = split.inner * jf_type_bytes(whole.type);
    char *to = call->outputs[0]->data;
    for (size_t i = 0; i < count; i++) {
        JF_TRY(read_part(call, i, &part, &axis, err));
        const size_t run_bytes = (size_t)part.shape.dims[axis] * slice_bytes;
        copy_runs(split.outer, run_bytes, part.data, run_bytes, to, split.length * slice_bytes);
        to += run_bytes;
    }
    return JF_OK;
}

const jf_op jf_sequence_ops[] = {
    {"SequenceEmpty", 0, 0, .evaluate = construct_evaluate},
    {"SequenceConstruct", 1, JF_MANY, .evaluate = construct_evaluate},
    {"SequenceLength", 1, 1, .evaluate = length_evaluate},
    {"SequenceAt", 2, 2, .evaluate = at_evaluate},
    {"SequenceInsert", 2, 3, .evaluate = insert_evaluate},
    {"SequenceErase", 1, 2, .evaluate = erase_evaluate},
    {"SplitToSequence", 1, 2, .evaluate = split_evaluate},
    {"ConcatFromSequence", 1, 1, .evaluate = concat_evaluate},
    {0},
};
