/* Drafts a stretch's commands, gives their buffers memory, and loads them onto the device. */
#include "device/stretch.h"

#include "device/draft.h"
#include "plan/passes.h"

static void want(jf_command_draft *draft, const jf_value *value, jf_type type) {
    jf_value_note *note = jf_draft_note(draft, value);
    if (type)
        note->wanted_type = note->wanted_type && note->wanted_type != type ? JF_FLOAT32 : type;
}

/* A value that is stored as its products read it needs no pass to convert it. */
static void note_wanted_types(jf_command_draft *draft, jf_command_draft *notes,
                              jf_step *const *steps, size_t count) {
    for (size_t s = count; s-- > 0;) {
        const jf_step *step = steps[s];
        for (size_t i = 0; i < step->output_count; i++)
            if (jf_draft_note(notes, step->outputs[i])->leaves)
                want(draft, step->outputs[i], JF_FLOAT32);
        if (step->is_view) {
            const jf_value_note *view = jf_draft_note(draft, step->outputs[0]);
            want(draft, step->inputs[0], view->wanted_type);
            jf_draft_note(draft, step->inputs[0])->is_checked |= view->is_checked;
        }
        for (size_t i = 0; i <= JF_PRODUCT_B && jf_step_uses_tensor_cores(step); i++)
            if (step->is_check)
                jf_draft_note(draft, step->inputs[i])->is_checked = true;
            else
                want(draft, step->inputs[i],
                     jf_stored_type(jf_device_precision(draft->backend, step)));
    }
}

typedef struct {
    jf_command_draft draft;
    jf_step **members;
    jf_value **outputs;
    size_t member_count, output_count;
} stretch_draft;

static void draft_member(stretch_draft *s, jf_command_draft *notes, jf_step *step) {
    jf_command_draft *draft = &s->draft;
    const size_t first = draft->commands.count;
    jf_draft_step(draft, step);
    if (draft->commands.count > first)
        s->members[s->member_count++] = step;
    if (jf_step_uses_tensor_cores(step))
        step->precision = jf_device_precision(draft->backend, step);
    for (size_t i = 0; i < step->output_count; i++) {
        jf_value *value = step->outputs[i];
        jf_draft_settle(draft, value);
        const jf_value_note *note = jf_draft_note(notes, value);
        if (!note->leaves && !note->is_checked)
            continue;
        s->outputs[s->output_count++] = value;
        jf_buffer *buffer = jf_draft_converted(draft, value, value->type);
        if (buffer->role == JF_BUFFER_WORKING)
            buffer->role = JF_BUFFER_OUTPUT;
    }
    for (size_t c = first; c < draft->commands.count; c++)
        draft->commands.items[c].command.member = JF_MAX(s->member_count, 1) - 1;
}

static size_t room_for(const jf_buffer *buffer) {
    return jf_round_up(buffer->count * jf_type_bytes(buffer->type), JF_DEVICE_ALIGNMENT_BYTES);
}

/* Lays the buffers of one role end to end, and returns where they stop. */
static size_t place_in_a_row(const jf_command_draft *draft, jf_role role, size_t offset) {
    for (size_t i = 0; i < draft->buffers.count; i++) {
        jf_buffer *buffer = draft->buffers.items[i];
        if (buffer->role != role)
            continue;
        buffer->offset = offset;
        buffer->is_placed = true;
        offset += room_for(buffer);
    }
    return offset;
}

/* The buffers that are in use, in the order of their offsets. */
typedef struct {
    jf_buffer **live;
    size_t live_count, start, end;
} working_area;

static void place_in_lowest_gap(working_area *area, jf_buffer *buffer, size_t command) {
    size_t kept = 0, at = 0;
    for (size_t i = 0; i < area->live_count; i++)
        if (area->live[i]->last_command >= command)
            area->live[kept++] = area->live[i];
    buffer->offset = area->start;
    for (; at < kept && area->live[at]->offset < buffer->offset + room_for(buffer); at++)
        buffer->offset = area->live[at]->offset + room_for(area->live[at]);
    memmove(area->live + at + 1, area->live + at, (kept - at) * sizeof(jf_buffer *));
    area->live[at] = buffer;
    area->live_count = kept + 1;
    area->end = JF_MAX(area->end, buffer->offset + room_for(buffer));
}

static jf_status place(jf_stretch *stretch, working_area *area, jf_buffer *buffer, size_t command,
                       jf_error *err) {
    buffer->is_placed = true;
    if (buffer->role == JF_BUFFER_WORKING) {
        place_in_lowest_gap(area, buffer, command);
        return JF_OK;
    }
    JF_TRY(jf_constant_upload(stretch->backend, &buffer->constant, buffer->type, buffer->count,
                              &buffer->fixed, err));
    if (!jf_constant_is_shared(&buffer->constant))
        stretch->constants[stretch->constant_count++] = buffer->fixed;
    return JF_OK;
}

static jf_status load(jf_step *step, jf_command_draft *draft, jf_error *err) {
    jf_stretch *stretch = step->params;
    const size_t input_bytes = place_in_a_row(draft, JF_BUFFER_INPUT, 0);
    working_area area = {.start = place_in_a_row(draft, JF_BUFFER_OUTPUT, input_bytes)};
    area.end = area.start;
    jf_command *commands;
    if (!JF_ARENA_FILL(step->arena, commands, draft->commands.count) ||
        !JF_ARENA_FILL(step->arena, stretch->constants, draft->buffers.count) ||
        !JF_ARENA_FILL(&draft->arena, area.live, draft->buffers.count))
        return jf_fail_memory(err);
    for (size_t c = 0; c < draft->commands.count; c++) {
        commands[c] = draft->commands.items[c].command;
        for (size_t i = 0; i < JF_OPERANDS; i++) {
            jf_buffer *buffer = draft->commands.items[c].buffers[i];
            if (!buffer)
                continue;
            if (!buffer->is_placed)
                JF_TRY(place(stretch, &area, buffer, c, err));
            commands[c].operands[i].fixed = buffer->fixed;
            commands[c].operands[i].offset += buffer->offset;
        }
    }
    const jf_routine_form form = {commands,    draft->commands.count,    step->member_count,
                                  input_bytes, area.start - input_bytes, area.end};
    return stretch->backend->plugin->load(stretch->backend->card, &form, &stretch->routine, err);
}

static jf_status assemble(jf_plan *plan, stretch_draft *s, jf_step **made, jf_error *err) {
    jf_command_draft *draft = &s->draft;
    size_t input_count = 0;
    for (size_t i = 0; i < draft->buffers.count; i++)
        input_count += draft->buffers.items[i]->role == JF_BUFFER_INPUT;
    const char *name = jf_arena_printf(&plan->arena, "%s from %s",
                                       jf_device_name(draft->backend->device), s->members[0]->name);
    jf_step *step = jf_plan_new_step(plan, &jf_op_stretch, name, input_count, s->output_count);
    if (!step)
        return jf_fail_memory(err);
    jf_stretch *stretch = (*made = step)->params;
    stretch->backend = draft->backend;
    step->members = s->members;
    step->member_count = s->member_count;
    if (!JF_ARENA_FILL(&plan->arena, step->members_ns, s->member_count) ||
        !JF_ARENA_FILL(&plan->arena, stretch->labels, s->member_count) ||
        !JF_ARENA_FILL(&plan->arena, stretch->input_offsets, input_count) ||
        !JF_ARENA_FILL(&plan->arena, stretch->output_offsets, s->output_count))
        return jf_fail_memory(err);
    JF_TRY(load(step, draft, err));
    for (size_t i = 0; i < s->member_count; i++)
        stretch->labels[i] = jf_step_label(plan, s->members[i]);
    for (size_t i = 0, input = 0; i < draft->buffers.count; i++) {
        const jf_buffer *buffer = draft->buffers.items[i];
        if (buffer->role == JF_BUFFER_INPUT) {
            step->inputs[input] = buffer->input;
            stretch->input_offsets[input++] = buffer->offset;
        }
    }
    for (size_t i = 0; i < s->output_count; i++) {
        jf_value *value = step->outputs[i] = s->outputs[i];
        value->producer = step;
        stretch->output_offsets[i] = jf_draft_converted(draft, value, value->type)->offset;
    }
    return JF_OK;
}

jf_status jf_stretch_create(jf_plan *plan, jf_command_draft *notes, jf_step *const *steps,
                            size_t count, jf_step **stretch, jf_error *err) {
    stretch_draft s = {.draft.backend = notes->backend};
    size_t result_count = 0;
    for (size_t i = 0; i < count; i++)
        result_count += steps[i]->output_count;
    if (!JF_ARENA_FILL(&plan->arena, s.members, count) ||
        !JF_ARENA_FILL(&notes->arena, s.outputs, result_count))
        return jf_fail_memory(err);
    note_wanted_types(&s.draft, notes, steps, count);
    for (size_t i = 0; i < count; i++)
        draft_member(&s, notes, steps[i]);
    const jf_status status = s.draft.is_out_of_memory || notes->is_out_of_memory
                                 ? jf_fail_memory(err)
                                 : assemble(plan, &s, stretch, err);
    jf_draft_free(&s.draft);
    return status;
}
