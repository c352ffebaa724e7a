#include "analysis/run_notes.h"

#include <string.h>

#include "analysis/runs/parameters.h"

static const char BETWEEN[] = " | ", MORE[] = "...";

/* A list of values that is longer than this takes no more. */
enum { LONGEST_LIST_BYTES = 1024 };

static bool lists_value(const char *list, const char *value) {
    const size_t length = strlen(value);
    for (const char *next;; list = next + strlen(BETWEEN)) {
        next = strstr(list, BETWEEN);
        if (strncmp(list, value, length) == 0 &&
            (!list[length] || strncmp(list + length, BETWEEN, strlen(BETWEEN)) == 0))
            return true;
        if (!next)
            return false;
    }
}

/* The first that is not before the name. */
static jf_noted *place_of(const jf_notes *notes, const char *name) {
    jf_noted *first = notes->items;
    for (jf_noted *end = first + notes->count; first < end;) {
        jf_noted *middle = first + (end - first) / 2;
        if (strcmp(middle->name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static bool add_note(jf_notes *notes, jf_noted note, jf_arena *arena) {
    if (!note.name || !note.value || !jf_array_reserve(notes, notes->count + 1))
        return false;
    jf_noted *place = place_of(notes, note.name), *end = notes->items + notes->count;
    if (place == end || strcmp(place->name, note.name) != 0) {
        memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
        *place = note;
        notes->count++;
    } else if (!lists_value(place->value, note.value)) {
        const char *added = strlen(place->value) < LONGEST_LIST_BYTES ? note.value : MORE;
        if (!lists_value(place->value, added))
            place->value = jf_arena_printf(arena, "%s%s%s", place->value, BETWEEN, added);
    }
    return place->value != NULL;
}

static bool add_lines(jf_report *summary, const char *lines) {
    jf_arena *arena = &summary->arena;
    for (jf_parameter line; jf_parameter_next(&lines, &line);) {
        const jf_noted note = {jf_arena_text(arena, line.name, line.name_length),
                               jf_arena_text(arena, line.value, line.value_length)};
        if (!add_note(&summary->notes, note, arena))
            return false;
    }
    return true;
}

bool jf_list_notes(const jf_run_info *run, jf_report *summary) {
    jf_arena *arena = &summary->arena;
    const jf_noted name = {"cpu_name", run->cpu.name};
    const jf_noted count = {"cpu_count",
                            jf_arena_printf(arena, "%lld", (long long)run->cpu.cpu_count)};
    return add_lines(summary, run->notes) && add_lines(summary, run->versions) &&
           (!*name.value || add_note(&summary->notes, name, arena)) &&
           (run->cpu.cpu_count <= 0 || add_note(&summary->notes, count, arena));
}

const char *jf_note_value(const jf_notes *notes, const char *name) {
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->items[i].name, name) == 0)
            return notes->items[i].value;
    return NULL;
}

bool jf_merge_notes(jf_notes *into, const jf_notes *more, jf_arena *arena) {
    for (size_t i = 0; i < more->count; i++)
        if (!add_note(into, more->items[i], arena))
            return false;
    return true;
}
