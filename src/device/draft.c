#include "device/draft.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

_Static_assert((int)JF_MAP_RANK >= (int)JF_MAX_RANK, "a map must have room for any shape");

/* A constant up to this leaves room below float16's largest, 65504, for what is added to it. */
enum { LARGEST_NARROW_CONSTANT = 16384 };

static void leave_to_arena(void *note) {
    (void)note;
}

void jf_draft_free(jf_command_draft *draft) {
    tdestroy(draft->notes, leave_to_arena);
    free(draft->commands.items);
    free(draft->buffers.items);
    jf_arena_free(&draft->arena);
}

static int compare_notes(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const jf_value_note *)left)->value,
                    b = (uintptr_t)((const jf_value_note *)right)->value;
    return (a > b) - (a < b);
}

jf_value_note *jf_draft_note(jf_command_draft *draft, const jf_value *value) {
    jf_value_note *note,
        **found = tfind(&(jf_value_note){.value = value}, &draft->notes, compare_notes);
    if (!found && JF_ARENA_FILL(&draft->arena, note, 1)) {
        note->value = value;
        found = tsearch(note, &draft->notes, compare_notes);
    }
    draft->is_out_of_memory |= !found;
    return found ? *found : &draft->spare_note;
}

jf_buffer *jf_draft_buffer(jf_command_draft *draft, jf_type type, size_t count) {
    jf_buffer *buffer;
    if (!JF_ARENA_FILL(&draft->arena, buffer, 1) || !jf_array_push(&draft->buffers, buffer)) {
        draft->is_out_of_memory = true;
        buffer = &draft->spare_buffer;
    }
    *buffer = (jf_buffer){.type = type, .count = count};
    return buffer;
}

jf_buffer *jf_draft_constant(jf_command_draft *draft, jf_constant constant, jf_type type,
                             size_t count) {
    jf_buffer *buffer = jf_draft_buffer(draft, type, count);
    buffer->role = JF_BUFFER_CONSTANT;
    buffer->constant = constant;
    return buffer;
}

jf_buffer *jf_draft_stored(jf_command_draft *draft, jf_value *value) {
    if (!value)
        return NULL;
    jf_value_note *note = jf_draft_note(draft, value);
    if (!note->buffer) {
        note->buffer = jf_draft_buffer(draft, value->type, jf_value_count(value));
        note->buffer->role = value->known ? JF_BUFFER_CONSTANT : JF_BUFFER_INPUT;
        note->buffer->input = value;
        note->buffer->constant.value = value;
    }
    return note->buffer;
}

static jf_buffer *twin_of(jf_buffer *buffer, jf_type type) {
    while (buffer && buffer->type != type)
        buffer = buffer->twin;
    return buffer;
}

jf_buffer *jf_draft_converted(jf_command_draft *draft, jf_value *value, jf_type type) {
    jf_buffer *from = jf_draft_stored(draft, value), *to = twin_of(from, type);
    if (!from || to)
        return to;
    if (from->role == JF_BUFFER_CONSTANT) {
        to = jf_draft_constant(draft, from->constant, type, from->count);
    } else {
        const jf_shape flat = {1, {(int64_t)from->count}};
        to = jf_draft_buffer(draft, type, from->count);
        jf_draft_map(draft, JF_MAP_COPY, &flat,
                     (jf_strided[JF_C + 1]){jf_dense(to, &flat, 1), jf_dense(from, &flat, 1)});
    }
    if (!draft->is_out_of_memory) {
        to->twin = from->twin;
        from->twin = to;
    }
    return to;
}

bool jf_draft_can_narrow(jf_command_draft *draft, jf_value *value, jf_type type) {
    if (!value->known)
        return twin_of(jf_draft_stored(draft, value), type);
    const float *elements = value->data;
    for (size_t i = 0, count = jf_value_count(value); i < count; i++)
        if (isfinite(elements[i]) && fabsf(elements[i]) > LARGEST_NARROW_CONSTANT)
            return false;
    return true;
}

jf_type jf_draft_floats_of(jf_command_draft *draft, const jf_step *step) {
    jf_type type = JF_FLOAT32;
    for (size_t i = 0; i < step->input_count && type == JF_FLOAT32; i++)
        if (step->inputs[i] && step->inputs[i]->type == JF_FLOAT32)
            type = jf_draft_stored(draft, step->inputs[i])->type;
    for (size_t i = 0; i < step->input_count && type != JF_FLOAT32; i++)
        if (step->inputs[i] && step->inputs[i]->type == JF_FLOAT32 &&
            !jf_draft_can_narrow(draft, step->inputs[i], type))
            type = JF_FLOAT32;
    return type;
}

jf_buffer *jf_draft_result(jf_command_draft *draft, const jf_value *value, jf_type floats) {
    jf_value_note *note = jf_draft_note(draft, value);
    jf_type type = value->type != JF_FLOAT32 ? value->type
                   : note->wanted_type       ? note->wanted_type
                                             : floats;
    if (note->is_checked && type != value->type) {
        note->type_after_check = type;
        type = value->type;
    }
    return note->buffer = jf_draft_buffer(draft, type, jf_value_count(value));
}

void jf_draft_settle(jf_command_draft *draft, jf_value *value) {
    jf_value_note *note = jf_draft_note(draft, value);
    if (!note->type_after_check)
        return;
    jf_buffer *wide = note->buffer,
              *narrow = jf_draft_converted(draft, value, note->type_after_check);
    if (draft->is_out_of_memory)
        return;
    wide->twin = NULL;
    narrow->twin = wide;
    note->buffer = narrow;
}

jf_command *jf_draft_command(jf_command_draft *draft, jf_command_kind kind,
                             jf_buffer *const buffers[JF_OPERANDS]) {
    if (!jf_array_push(&draft->commands, (jf_drafted){.command.kind = kind})) {
        draft->is_out_of_memory = true;
        return &draft->spare_command.command;
    }
    jf_drafted *drafted = &draft->commands.items[draft->commands.count - 1];
    for (size_t i = 0; i < JF_OPERANDS; i++) {
        if (!buffers[i])
            continue;
        drafted->buffers[i] = buffers[i];
        drafted->command.operands[i].type = buffers[i]->type;
        buffers[i]->last_command = draft->commands.count - 1;
    }
    return &drafted->command;
}

/* Axes of 1 go, and neighbours that every operand steps through evenly become one. */
jf_command *jf_draft_map(jf_command_draft *draft, jf_map_operation operation, const jf_shape *shape,
                         const jf_strided operands[JF_C + 1]) {
    jf_buffer *buffers[JF_OPERANDS] = {0};
    for (size_t i = 0; i <= JF_C; i++)
        buffers[i] = operands[i].buffer;
    jf_command *command = jf_draft_command(draft, JF_COMMAND_MAP, buffers);
    jf_map_form map = {operation, .dims = {1}};
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t dim = shape->dims[axis];
        if (dim == 1)
            continue;
        bool joins = map.rank > 0;
        for (size_t i = 0; joins && i <= JF_C; i++)
            joins = map.strides[i][map.rank - 1] == operands[i].strides.of[axis] * dim;
        map.rank += !joins;
        map.dims[map.rank - 1] = joins ? map.dims[map.rank - 1] * dim : dim;
        for (size_t i = 0; i <= JF_C; i++)
            map.strides[i][map.rank - 1] = operands[i].strides.of[axis];
    }
    map.rank = JF_MAX(map.rank, 1);
    command->map = map;
    for (size_t i = 0; i <= JF_C; i++)
        command->operands[i].offset = operands[i].first * jf_type_bytes(command->operands[i].type);
    return command;
}
