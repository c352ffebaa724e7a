/* Operators that run subgraphs. */
#include <stdlib.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/shared.h"

static jf_status check_rounds(const jf_rounds *rounds, int64_t more, jf_error *err) {
    if (more > rounds->most - rounds->taken)
        return jf_fail(err, JF_UNSUPPORTED,
                       "the loops of one run take more than %" PRId64
                       " rounds, which is the session's max_rounds",
                       rounds->most);
    return JF_OK;
}

static jf_status read_single(const jf_tensor *tensor, jf_type type, const char *what, void *value,
                             jf_error *err) {
    if (tensor->type != type || jf_shape_count(&tensor->shape) != 1)
        return jf_fail(err, JF_BAD_MODEL, "its %s is %s %s, not one %s", what,
                       jf_type_name(tensor->type), jf_shape_format(&tensor->shape).text,
                       jf_type_name(type));
    memcpy(value, tensor->data, jf_type_bytes(type));
    return JF_OK;
}

static jf_status require_inputs(const jf_call *call, size_t first, jf_error *err) {
    for (size_t i = first; i < call->input_count; i++)
        if (!call->inputs[i])
            return jf_fail(err, JF_BAD_MODEL, "its input %zu is missing", i);
    return JF_OK;
}

static void free_tensors(jf_tensor **tensors, size_t count) {
    for (size_t i = 0; tensors && i < count; i++) {
        jf_tensor_free(tensors[i]);
        tensors[i] = NULL;
    }
}

static jf_status if_evaluate(const jf_call *call, jf_error *err) {
    uint8_t condition;
    const jf_graph *branch;
    JF_TRY(read_single(call->inputs[0], JF_BOOL, "condition", &condition, err));
    JF_TRY(jf_node_body(call->node, condition ? "then_branch" : "else_branch", 0,
                        call->output_count, &branch, err));
    jf_tensor **results = calloc(branch->outputs.count, sizeof(jf_tensor *));
    const jf_status status =
        results ? call->run_graph(call, branch, NULL, results, err) : jf_fail_memory(err);
    for (size_t i = 0; status == JF_OK && i < call->output_count; i++) {
        call->outputs[i] = results[i];
        results[i] = NULL;
    }
    free_tensors(results, branch->outputs.count);
    free(results);
    return status;
}

/* What the rounds of a body give for one output, one after another. */
typedef struct {
    jf_type type;
    jf_shape shape; /* Of one round's. */
    JF_ARRAY(char) bytes;
    jf_arena texts;
} stack;

/* Loop and Scan both carry the first of their body's values from round to round, and stack the
 * rest of its outputs. */
typedef struct {
    const jf_call *call;
    const jf_graph *body;
    size_t first_carried_input, carried_count, stack_count;
    const jf_tensor **inputs;
    jf_tensor **carried, **results;
    stack *stacks;
    int64_t rounds;
    jf_arena arena;
} iteration;

static jf_status begin_iteration(iteration *it, const jf_tensor *const *initial, jf_error *err) {
    it->stack_count = it->body->outputs.count - it->carried_count;
    if (!JF_ARENA_FILL(&it->arena, it->inputs, it->body->inputs.count) ||
        !JF_ARENA_FILL(&it->arena, it->carried, it->carried_count) ||
        !JF_ARENA_FILL(&it->arena, it->results, it->body->outputs.count) ||
        !JF_ARENA_FILL(&it->arena, it->stacks, it->stack_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < it->carried_count; i++)
        it->inputs[it->first_carried_input + i] = initial[i];
    return JF_OK;
}

static jf_status push(stack *s, bool is_first, const jf_tensor *item, jf_error *err) {
    if (!is_first && (item->type != s->type || !jf_shape_equal(&item->shape, &s->shape)))
        return jf_fail(err, JF_BAD_MODEL, "an output of its body was %s %s, and is now %s %s",
                       jf_type_name(s->type), jf_shape_format(&s->shape).text,
                       jf_type_name(item->type), jf_shape_format(&item->shape).text);
    s->type = item->type;
    s->shape = item->shape;
    const size_t bytes = jf_tensor_bytes(item);
    if (!jf_array_reserve(&s->bytes, s->bytes.count + bytes + 1))
        return jf_fail_memory(err);
    void *place = memcpy(s->bytes.items + s->bytes.count, item->data, bytes);
    s->bytes.count += bytes;
    return s->type != JF_STRING || jf_strings_keep(place, jf_shape_count(&s->shape), &s->texts)
               ? JF_OK
               : jf_fail_memory(err);
}

static jf_status run_round(iteration *it, jf_error *err) {
    JF_TRY(check_rounds(it->call->rounds, 1, err));
    it->call->rounds->taken++;
    JF_TRY(it->call->run_graph(it->call, it->body, it->inputs, it->results, err));
    for (size_t i = 0; i < it->carried_count; i++) {
        jf_tensor_free(it->carried[i]);
        it->inputs[it->first_carried_input + i] = it->carried[i] = it->results[i];
        it->results[i] = NULL;
    }
    for (size_t i = 0; i < it->stack_count; i++)
        JF_TRY(push(&it->stacks[i], it->rounds == 0, it->results[it->carried_count + i], err));
    free_tensors(it->results, it->body->outputs.count);
    it->rounds++;
    return JF_OK;
}

/* With no rounds, only the body's declaration tells what they would have given. */
static jf_status describe_empty(const jf_port *port, stack *s, jf_error *err) {
    if (!port->type)
        return jf_fail(err, JF_BAD_MODEL, "it ran no rounds, and its body gives no type for \"%s\"",
                       port->name);
    s->type = port->type;
    s->shape.rank = JF_MAX(port->shape.rank, 0);
    for (int axis = 0; axis < s->shape.rank; axis++)
        s->shape.dims[axis] = JF_MAX(port->shape.dims[axis], 0);
    return JF_OK;
}

static jf_status unstack(iteration *it, size_t index, int64_t given_axis, bool reverses,
                         jf_tensor **output, jf_error *err) {
    stack *s = &it->stacks[index];
    if (it->rounds == 0)
        JF_TRY(describe_empty(&it->body->outputs.items[it->carried_count + index], s, err));
    int axis;
    JF_TRY(jf_resolve_axis(given_axis, s->shape.rank + 1, &axis, err));
    int64_t dims[JF_MAX_RANK + 1];
    for (int i = 0; i <= s->shape.rank; i++)
        dims[i] = i == axis ? it->rounds : s->shape.dims[i - (i > axis)];
    JF_TRY(jf_tensor_create(s->type, s->shape.rank + 1, dims, output, err));
    const size_t outer = jf_shape_span(&s->shape, 0, axis), rounds = (size_t)it->rounds;
    const size_t run_bytes = jf_shape_span(&s->shape, axis, s->shape.rank) * jf_type_bytes(s->type);
    for (size_t round = 0; run_bytes > 0 && round < rounds; round++)
        for (size_t i = 0; i < outer; i++)
            memcpy((char *)(*output)->data +
                       (i * rounds + (reverses ? rounds - 1 - round : round)) * run_bytes,
                   s->bytes.items + (round * outer + i) * run_bytes, run_bytes);
    return jf_tensor_keep_strings(*output, err);
}

static int64_t listed(const jf_call *call, const char *attribute, size_t index) {
    const jf_attribute *list = jf_node_attribute(call->node, attribute);
    return list && index < list->integer_count ? list->integers[index] : 0;
}

/* The node's outputs are those of the body, from the given one on. */
static jf_status give_outputs(iteration *it, size_t first, jf_error *err) {
    const jf_call *call = it->call;
    for (size_t i = first; i < first + call->output_count; i++) {
        jf_tensor **output = &call->outputs[i - first];
        const size_t stacked = i - it->carried_count;
        if (i >= it->carried_count) {
            JF_TRY(unstack(it, stacked, listed(call, "scan_output_axes", stacked),
                           listed(call, "scan_output_directions", stacked), output, err));
        } else if (it->carried[i]) {
            *output = it->carried[i];
            it->carried[i] = NULL;
        } else {
            JF_TRY(jf_tensor_copy(it->inputs[it->first_carried_input + i], output, err));
        }
    }
    return JF_OK;
}

static void end_iteration(iteration *it) {
    free_tensors(it->carried, it->carried_count);
    if (it->results)
        free_tensors(it->results, it->body->outputs.count);
    for (size_t i = 0; it->stacks && i < it->stack_count; i++) {
        free(it->stacks[i].bytes.items);
        jf_arena_free(&it->stacks[i].texts);
    }
    jf_arena_free(&it->arena);
}

/* The condition is the first carried value, and is no output of the node. */
static jf_status run_loop(iteration *it, jf_error *err) {
    const jf_call *call = it->call;
    int64_t most_rounds = INT64_MAX, round;
    uint8_t goes_on = 1, always = 1;
    if (!call->inputs[0] && !call->inputs[1])
        return jf_fail(err, JF_BAD_MODEL,
                       "it has neither a count nor a condition, so it would never end");
    if (call->inputs[0])
        JF_TRY(read_single(call->inputs[0], JF_INT64, "count", &most_rounds, err));
    if (!call->inputs[1])
        JF_TRY(check_rounds(call->rounds, most_rounds, err));
    JF_TRY(require_inputs(call, 2, err));
    it->carried_count = JF_MAX(call->input_count, 2) - 1;
    JF_TRY(jf_node_body(call->node, "body", it->carried_count + 1,
                        JF_MAX(it->carried_count, call->output_count + 1), &it->body, err));
    JF_TRY(begin_iteration(it, call->inputs + 1, err));
    const jf_tensor counter = {.type = JF_INT64, .data = &round},
                    yes = {.type = JF_BOOL, .data = &always};
    it->inputs[0] = &counter;
    it->inputs[1] = call->inputs[1] ? call->inputs[1] : &yes;
    for (round = 0; round < most_rounds; round++) {
        if (call->inputs[1])
            JF_TRY(read_single(it->inputs[1], JF_BOOL, "condition", &goes_on, err));
        if (!goes_on)
            break;
        JF_TRY(run_round(it, err));
    }
    return give_outputs(it, 1, err);
}

/* Copies the part of a scanned input that a round takes. The first round makes the tensor. */
static jf_status take_slice(const jf_tensor *whole, int axis, size_t place, jf_tensor **slice,
                            jf_error *err) {
    jf_shape shape = {0};
    for (int i = 0; i < whole->shape.rank; i++)
        if (i != axis)
            shape.dims[shape.rank++] = whole->shape.dims[i];
    if (!*slice)
        JF_TRY(jf_tensor_allocate(whole->type, &shape, slice, err));
    const jf_axis_split split = jf_split_at(&whole->shape, 1U << axis);
    const size_t run_bytes = split.inner * jf_type_bytes(whole->type);
    for (size_t i = 0; run_bytes > 0 && i < split.outer; i++)
        memcpy((char *)(*slice)->data + i * run_bytes,
               (const char *)whole->data + (i * split.length + place) * run_bytes, run_bytes);
    return JF_OK;
}

static jf_status scan_rounds(iteration *it, size_t scanned_count, jf_tensor **slices,
                             jf_error *err) {
    const jf_call *call = it->call;
    const jf_tensor *const *scanned = call->inputs + it->carried_count;
    int *axes;
    if (!JF_ARENA_FILL(&it->arena, axes, scanned_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < scanned_count; i++) {
        JF_TRY(jf_resolve_axis(listed(call, "scan_input_axes", i), scanned[i]->shape.rank, &axes[i],
                               err));
        if (scanned[i]->shape.dims[axes[i]] != scanned[0]->shape.dims[axes[0]])
            return jf_fail(err, JF_BAD_MODEL, "its scanned inputs differ in length");
    }
    JF_TRY(check_rounds(call->rounds, scanned[0]->shape.dims[axes[0]], err));
    for (size_t round = 0, length = (size_t)scanned[0]->shape.dims[axes[0]]; round < length;
         round++) {
        for (size_t i = 0; i < scanned_count; i++) {
            const size_t place =
                listed(call, "scan_input_directions", i) ? length - 1 - round : round;
            JF_TRY(take_slice(scanned[i], axes[i], place, &slices[i], err));
            it->inputs[it->carried_count + i] = slices[i];
        }
        JF_TRY(run_round(it, err));
    }
    return give_outputs(it, 0, err);
}

static jf_status run_scan(iteration *it, jf_error *err) {
    const jf_call *call = it->call;
    const int64_t scanned_count = jf_node_integer(call->node, "num_scan_inputs", 0);
    if (call->opset < 9)
        return jf_fail(err, JF_UNSUPPORTED, "its form of opset 8 is not supported");
    if (scanned_count < 1 || (size_t)scanned_count > call->input_count)
        return jf_fail(err, JF_BAD_MODEL, "num_scan_inputs is %" PRId64 ", of %zu inputs",
                       scanned_count, call->input_count);
    JF_TRY(require_inputs(call, 0, err));
    it->carried_count = call->input_count - (size_t)scanned_count;
    JF_TRY(jf_node_body(call->node, "body", call->input_count,
                        JF_MAX(it->carried_count, call->output_count), &it->body, err));
    JF_TRY(begin_iteration(it, call->inputs, err));
    jf_tensor **slices;
    if (!JF_ARENA_FILL(&it->arena, slices, (size_t)scanned_count))
        return jf_fail_memory(err);
    const jf_status status = scan_rounds(it, (size_t)scanned_count, slices, err);
    free_tensors(slices, (size_t)scanned_count);
    return status;
}

static jf_status loop_evaluate(const jf_call *call, jf_error *err) {
    iteration it = {.call = call, .first_carried_input = 1};
    const jf_status status = run_loop(&it, err);
    end_iteration(&it);
    return status;
}

static jf_status scan_evaluate(const jf_call *call, jf_error *err) {
    iteration it = {.call = call};
    const jf_status status = run_scan(&it, err);
    end_iteration(&it);
    return status;
}

const jf_op jf_control_ops[] = {
    {"If", 1, 1, .evaluate = if_evaluate, .extra_outputs = JF_MANY},
    {"Loop", 0, JF_MANY_OPTIONAL, .evaluate = loop_evaluate, .extra_outputs = JF_MANY},
    {"Scan", 0, JF_MANY_OPTIONAL, .evaluate = scan_evaluate, .extra_outputs = JF_MANY},
    {0},
};
