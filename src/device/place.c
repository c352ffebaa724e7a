/* Decides which steps run on the device. Steps are sorted into phases that take turns: even ones
 * on the CPU, and odd ones on the device. Each joins the earliest that has its inputs, so a step
 * for the CPU breaks a stretch only if the device needs its result. */
#include <stdlib.h>

#include "device/draft.h"
#include "plan/passes.h"

/* What leaves a stretch is all held at once, and in pinned memory too. Past this, it is cut. */
enum { MOST_BYTES_LEAVING = 256 << 20 };

enum { MOST_NAMES_PER_TYPE = 3, MOST_TYPES_NAMED = 12 };

typedef struct {
    jf_step *step;
    size_t place, phase;
    bool suits_device;
} entry;

static bool is_on_device(size_t phase) {
    return phase % 2;
}

static jf_status ask_device(jf_backend *backend, entry *e, jf_error *err) {
    jf_command_draft trial = {.backend = backend};
    bool suits = jf_draft_step(&trial, e->step);
    for (size_t c = 0; suits && c < trial.commands.count; c++) {
        const jf_drafted *drafted = &trial.commands.items[c];
        for (size_t i = 0; i < JF_OPERANDS; i++)
            suits = suits && (!drafted->buffers[i] || drafted->buffers[i]->count);
        suits = suits && backend->plugin->supports(backend->card, &drafted->command);
    }
    e->suits_device = suits;
    const bool is_out_of_memory = trial.is_out_of_memory;
    jf_draft_free(&trial);
    return is_out_of_memory ? jf_fail_memory(err) : JF_OK;
}

static void assign_phases(jf_command_draft *notes, entry *entries, size_t count) {
    size_t first_open = 1, bytes_leaving = 0;
    for (entry *e = entries; e < entries + count; e++) {
        const jf_step *step = e->step;
        size_t ready = 0;
        for (size_t i = 0; i < step->input_count; i++) {
            const size_t made = step->inputs[i] ? jf_draft_note(notes, step->inputs[i])->phase : 0;
            ready = JF_MAX(ready, made);
            if (!e->suits_device && is_on_device(made) && made >= first_open)
                bytes_leaving += jf_value_bytes(step->inputs[i]);
        }
        if (e->suits_device && step->is_view)
            e->phase = ready;
        else if (e->suits_device)
            e->phase = JF_MAX(ready | 1, first_open);
        else
            e->phase = ready + is_on_device(ready);
        if (bytes_leaving > MOST_BYTES_LEAVING) {
            first_open = e->phase + 1;
            bytes_leaving = 0;
        }
        for (size_t i = 0; i < step->output_count; i++)
            jf_draft_note(notes, step->outputs[i])->phase = e->phase;
    }
}

static int in_running_order(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static size_t end_of_phase(const entry *entries, size_t count, size_t first) {
    size_t end = first;
    while (end < count && entries[end].phase == entries[first].phase)
        end++;
    return end;
}

/* A stretch that multiplies nothing would spend more on its copies than it saves. Returns whether
 * there was one. */
static bool keep_light_stretches_on_cpu(entry *entries, size_t count) {
    bool found = false;
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_phase(entries, count, first);
        bool multiplies = false;
        for (size_t i = first; i < end; i++)
            multiplies |= jf_step_uses_tensor_cores(entries[i].step);
        if (multiplies || !is_on_device(entries[first].phase))
            continue;
        found = true;
        for (size_t i = first; i < end; i++)
            entries[i].suits_device = false;
    }
    return found;
}

static void note_what_leaves(jf_command_draft *notes, const jf_plan *plan, const entry *entries,
                             size_t count) {
    for (const entry *e = entries; e < entries + count; e++) {
        for (size_t i = 0; i < e->step->input_count; i++) {
            if (!e->step->inputs[i])
                continue;
            /* Indices are checked on the CPU, once the stretch has run. */
            jf_value_note *note = jf_draft_note(notes, e->step->inputs[i]);
            if (note->phase != e->phase || (i == 1 && jf_step_is(e->step, "Gather")))
                *(e->step->is_check ? &note->is_checked : &note->leaves) = true;
        }
    }
    for (size_t i = 0; i < plan->output_count; i++)
        jf_draft_note(notes, plan->outputs[i])->leaves = true;
}

static bool falls_back(const entry *e) {
    return !is_on_device(e->phase) && jf_step_runs(e->step) && !e->step->is_check;
}

/* Names the steps that are of the same type as the first, and marks them. NULL with no memory. */
static char *name_type(jf_arena *arena, const entry *entries, size_t count, bool *is_named) {
    const char *type = entries->step->type, *names = "";
    size_t found = 0;
    for (size_t i = 0; names && i < count; i++) {
        if (!falls_back(&entries[i]) || strcmp(entries[i].step->type, type) != 0)
            continue;
        is_named[i] = true;
        if (found++ < MOST_NAMES_PER_TYPE)
            names = jf_arena_printf(arena, "%s%s\"%s\"", names, found > 1 ? ", " : "",
                                    entries[i].step->name);
    }
    if (names && found > MOST_NAMES_PER_TYPE)
        names = jf_arena_printf(arena, "%s and %zu more", names, found - MOST_NAMES_PER_TYPE);
    return names ? jf_arena_printf(arena, "%s (%s)", type, names) : NULL;
}

static jf_status warn_of_fallback(jf_plan *plan, jf_command_draft *notes, const entry *entries,
                                  size_t count, jf_error *err) {
    bool *is_named;
    const char *list = JF_ARENA_FILL(&notes->arena, is_named, count) ? "" : NULL;
    for (size_t i = 0, types = 0; list && i < count && types <= MOST_TYPES_NAMED; i++) {
        if (is_named[i] || !falls_back(&entries[i]))
            continue;
        const char *item = types++ < MOST_TYPES_NAMED
                               ? name_type(&notes->arena, entries + i, count - i, is_named + i)
                               : "and other types";
        list =
            item ? jf_arena_printf(&notes->arena, "%s%s%s", list, *list ? "; " : "", item) : NULL;
    }
    if (list && *list)
        list = plan->warning =
            jf_arena_printf(&plan->arena, "these operators ran on the CPU, not on %s: %s",
                            jf_backend_name(notes->backend), list);
    return list ? JF_OK : jf_fail_memory(err);
}

/* After a failure, the plan still lists every step that must be released. */
static jf_status form_stretches(jf_plan *plan, jf_command_draft *notes, const entry *entries,
                                size_t count, jf_error *err) {
    jf_step **steps = plan->steps.items;
    for (size_t i = 0; i < count; i++)
        steps[i] = entries[i].step;
    jf_status status = JF_OK;
    for (size_t first = 0, end; status == JF_OK && first < count; first = end) {
        end = end_of_phase(entries, count, first);
        if (!is_on_device(entries[first].phase))
            continue;
        jf_step *stretch = NULL;
        status = jf_stretch_create(plan, notes, steps + first, end - first, &stretch, err);
        for (size_t i = first; i < end; i++)
            steps[i] = i == first ? stretch : NULL;
    }
    plan->steps.count = 0;
    for (size_t i = 0; i < count; i++)
        if (steps[i])
            steps[plan->steps.count++] = steps[i];
    return status;
}

static jf_status place(jf_plan *plan, jf_command_draft *notes, jf_error *err) {
    const size_t count = plan->steps.count;
    entry *entries;
    if (!JF_ARENA_FILL(&notes->arena, entries, count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){plan->steps.items[i], .place = i};
        JF_TRY(ask_device(notes->backend, &entries[i], err));
    }
    do {
        assign_phases(notes, entries, count);
        qsort(entries, count, sizeof *entries, in_running_order);
    } while (keep_light_stretches_on_cpu(entries, count));
    note_what_leaves(notes, plan, entries, count);
    if (notes->is_out_of_memory)
        return jf_fail_memory(err);
    JF_TRY(warn_of_fallback(plan, notes, entries, count, err));
    return form_stretches(plan, notes, entries, count, err);
}

jf_status jf_plan_place_on_device(jf_plan *plan, const jf_context *context, jf_error *err) {
    JF_TRY(jf_backend_begin_turn(context->backend, err));
    jf_command_draft notes = {.backend = context->backend};
    const jf_status status = place(plan, &notes, err);
    jf_draft_free(&notes);
    jf_backend_end_turn(context->backend);
    return status;
}
