#include "ops/widen.h"

#include "base/pages.h"
#include "ops/pack.h"

/* One value, as the step has it and as the inner step does. */
typedef struct {
    const jf_value *own;
    jf_value wide;
    size_t scratch_offset;
} twin;

typedef struct {
    jf_op op; /* First, so that step->op leads here. */
    const jf_op *inner_op;
    jf_type working;
    jf_step inner;
    twin *twins; /* The inputs, then the outputs. */
    size_t twin_bytes;
} widening;

typedef struct {
    const jf_value *from, *to;
} conversion;

static void convert_part(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_value *from = ((conversion *)context)->from, *to = ((conversion *)context)->to;
    jf_convert(from->type, (char *)from->data + begin * jf_type_bytes(from->type), end - begin,
               to->type, (char *)to->data + begin * jf_type_bytes(to->type));
}

static void convert(const jf_context *context, const jf_value *from, const jf_value *to) {
    if (from->type != to->type && jf_value_count(from))
        jf_parallel_for(context->pool, jf_value_count(from), JF_ELEMENTS_PER_PIECE, convert_part,
                        &(conversion){from, to});
}

static jf_status convert_weights(const jf_step *step, const jf_context *context, size_t input,
                                 twin *t, jf_error *err) {
    const int arrangement = -(int)(input * 32 + t->wide.type); /* Packings count upwards. */
    bool is_new;
    t->wide.data = jf_pack_cache_find(context->packs, step, arrangement,
                                      jf_value_bytes(&t->wide) / sizeof(float), &is_new);
    if (!t->wide.data)
        return jf_fail_memory(err);
    if (is_new) {
        convert(context, t->own, &t->wide);
        jf_pack_cache_commit(context->packs);
    }
    return JF_OK;
}

static jf_status widened_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    widening *w = (widening *)step->op;
    const size_t inputs = step->input_count;
    w->inner = *step;
    w->inner.op = w->inner_op;
    if (!JF_ARENA_FILL(step->arena, w->twins, inputs + step->output_count) ||
        !JF_ARENA_FILL(step->arena, w->inner.inputs, JF_MAX(inputs, JF_MIN_STEP_SLOTS)) ||
        !JF_ARENA_FILL(step->arena, w->inner.outputs, step->output_count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < inputs + step->output_count; i++) {
        twin *t = &w->twins[i];
        t->own = i < inputs ? step->inputs[i] : step->outputs[i - inputs];
        if (!t->own)
            continue;
        *(i < inputs ? &w->inner.inputs[i] : &w->inner.outputs[i - inputs]) = &t->wide;
        t->wide = (jf_value){t->own->name, t->own->type, t->own->shape, .data = t->own->data};
        if (i < inputs && t->own->known == JF_KNOWN_PER_SESSION)
            t->wide.known = JF_KNOWN_PER_SESSION;
        if (t->own->type == w->working ||
            (w->working == JF_FLOAT32 && jf_type_kind(t->own->type) != 'f'))
            continue;
        t->wide.type = w->working;
        t->scratch_offset = w->twin_bytes;
        if (t->wide.known)
            JF_TRY(convert_weights(step, context, i, t, err));
        else
            w->twin_bytes += jf_round_up(jf_value_bytes(&t->wide), JF_CACHE_LINE_BYTES);
    }
    if (w->inner_op->prepare)
        JF_TRY(w->inner_op->prepare(&w->inner, context, err));
    step->scratch_bytes = w->twin_bytes + w->inner.scratch_bytes;
    step->precision = w->inner.precision;
    step->thread_scratch_bytes = w->inner.thread_scratch_bytes;
    return JF_OK;
}

static jf_status widened_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const widening *w = (const widening *)step->op;
    const size_t count = step->input_count + step->output_count;
    for (size_t i = 0; i < count; i++) {
        twin *t = &w->twins[i];
        if (!t->own || t->wide.known)
            continue;
        t->wide.data =
            t->own->type == t->wide.type ? t->own->data : context->scratch + t->scratch_offset;
        if (i < step->input_count)
            convert(context, t->own, &t->wide);
    }
    jf_context inner = *context;
    if (w->twin_bytes)
        inner.scratch += w->twin_bytes;
    /* Not inner_op: prepare may have put another in its place. */
    JF_TRY(w->inner.op->run(&w->inner, &inner, err));
    for (size_t i = step->input_count; i < count; i++)
        convert(context, &w->twins[i].wide, w->twins[i].own);
    return JF_OK;
}

jf_status jf_widen(jf_step *step, const jf_op *op, jf_type working, jf_error *err) {
    widening *w;
    if (!JF_ARENA_FILL(step->arena, w, 1))
        return jf_fail_memory(err);
    *w = (widening){.op = *op, .inner_op = op, .working = working};
    w->op.name = "widened";
    w->op.prepare = widened_prepare;
    w->op.run = widened_run;
    step->op = &w->op;
    step->takes_addend = false;
    step->overwritable = 0;
    return JF_OK;
}

jf_status jf_widen_floats(jf_step *step, const jf_op *wide_op, jf_error *err) {
    if (step->inputs[0]->type == JF_FLOAT64)
        return wide_op ? jf_widen(step, wide_op, JF_FLOAT64, err)
                       : jf_fail(err, JF_UNSUPPORTED, "float64 is not supported");
    for (size_t i = 0; i < step->input_count; i++) {
        const jf_value *input = step->inputs[i];
        if (input && input->type != JF_FLOAT32 && jf_type_kind(input->type) == 'f')
            return jf_widen(step, step->op, JF_FLOAT32, err);
    }
    return JF_OK;
}

jf_status jf_substep(const jf_step *step, const char *op_name, jf_value *const *inputs,
                     size_t count, jf_step **substep, jf_error *err) {
    struct {
        jf_step step;
        jf_value inputs[JF_MIN_STEP_SLOTS], output;
        jf_value *input_slots[JF_MIN_STEP_SLOTS], *output_slot;
    } * room;
    const jf_op *op = jf_op_find(op_name);
    void *params = jf_arena_alloc(step->arena, 1, op->params_bytes);
    if (!params || !JF_ARENA_FILL(step->arena, room, 1))
        return jf_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        room->inputs[i] = *inputs[i];
        room->input_slots[i] = &room->inputs[i];
    }
    room->output_slot = &room->output;
    room->step = (jf_step){.op = op,
                           .node = step->node,
                           .name = step->name,
                           .type = step->type,
                           .opset = step->opset,
                           .arena = step->arena,
                           .inputs = room->input_slots,
                           .outputs = &room->output_slot,
                           .input_count = count,
                           .output_count = 1,
                           .params = params};
    *substep = &room->step;
    JF_TRY(op->infer(*substep, err));
    return jf_shape_check(&room->output.shape, err);
}
