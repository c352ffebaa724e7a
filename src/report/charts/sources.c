/* The user's source lines, with their joules. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "report/charts/charts.h"
#include "report/charts/script_text.h"

enum { MOST_FILES = 50, MOST_LINES = 400, MOST_NAMES = 5, CONTEXT_LINES = 2 };

/* A line on which calls were made. */
typedef struct {
    const jf_row *row;
    uint32_t file; /* Files are numbered in the order of their costliest lines. */
    size_t number;
    const char *names[MOST_NAMES];
    size_t name_count;
} costed_line;

typedef struct {
    const jf_report *report;
    json_t *notebooks; /* See jf_read_script. */
    jf_text_set files, sites;
    JF_ARRAY(costed_line) lines;
    size_t all_count; /* With those that were not chosen. */
} listing;

/* Of a site such as "train.py:12". 0 for another, such as "session 2". */
static size_t line_number_of(const char *site) {
    const char *colon = strrchr(site, ':');
    const size_t digits = colon && colon > site ? strspn(colon + 1, "0123456789") : 0;
    return 0 < digits && digits < 10 && !colon[1 + digits] ? strtoul(colon + 1, NULL, 10) : 0;
}

/* With no joules to go by, the slowest come first. */
static int compare_costs(const void *left, const void *right) {
    const jf_row *a = ((const costed_line *)left)->row, *b = ((const costed_line *)right)->row;
    const double a_j = fmax(a->inclusive.joules, -INFINITY),
                 b_j = fmax(b->inclusive.joules, -INFINITY);
    return a_j != b_j                 ? (a_j < b_j) - (a_j > b_j)
           : a->seconds != b->seconds ? (a->seconds < b->seconds) - (a->seconds > b->seconds)
                                      : strcmp(a->site, b->site);
}

static int compare_places(const void *left, const void *right) {
    const costed_line *a = left, *b = right;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->number > b->number) - (a->number < b->number);
}

static bool choose_lines(listing *l, size_t most_lines) {
    for (size_t i = 0; i < l->report->rows.count; i++) {
        const jf_row *row = &l->report->rows.items[i];
        const costed_line line = {row, .number = line_number_of(row->site)};
        if (line.number && !jf_array_push(&l->lines, line))
            return false;
    }
    l->all_count = l->lines.count;
    if (l->lines.count == 0)
        return true;
    qsort(l->lines.items, l->lines.count, sizeof *l->lines.items, compare_costs);
    size_t kept = 0;
    for (size_t i = 0; i < l->lines.count && kept < most_lines; i++) {
        costed_line line = l->lines.items[i];
        const char *site = line.row->site;
        if (!jf_text_set_add(&l->files, site, (size_t)(strrchr(site, ':') - site), &line.file))
            return false;
        if (line.file < MOST_FILES)
            l->lines.items[kept++] = line;
    }
    l->lines.count = kept;
    qsort(l->lines.items, kept, sizeof *l->lines.items, compare_places);
    return true;
}

static bool name_calls(listing *l, const jf_report *by_site) {
    uint32_t index;
    for (size_t i = 0; i < l->lines.count; i++) {
        const char *site = l->lines.items[i].row->site;
        if (!jf_text_set_add(&l->sites, site, strlen(site), &index))
            return false;
    }
    for (size_t i = 0; i < by_site->rows.count; i++) {
        const jf_row *row = &by_site->rows.items[i];
        if (!jf_text_set_find(&l->sites, row->site, strlen(row->site), &index))
            continue;
        costed_line *line = &l->lines.items[index];
        if (line->name_count < MOST_NAMES)
            line->names[line->name_count++] = row->name;
    }
    return true;
}

/* The joules of a line are a mean over the runs, so all must have had the same text. */
static bool find_text(const listing *l, const char *name, jf_arena *arena, jf_script_text *text) {
    const jf_report *report = l->report;
    const jf_recorded_script *found = NULL;
    const char *recording_path = NULL;
    for (size_t run = 0; run < report->sources.count; run++) {
        const jf_source *source = &report->sources.items[run];
        for (size_t i = 0; i < source->summary->scripts.count; i++) {
            const jf_recorded_script *script = &source->summary->scripts.items[i];
            if (strcmp(script->name, name) != 0)
                continue;
            if (found && strcmp(script->digest, found->digest) != 0) {
                text->note =
                    "Several versions of this code ran, so its line numbers may not agree.";
                return true;
            }
            found = script;
            recording_path = source->path;
        }
    }
    text->note = "The recording names no file for this code.";
    return !found || jf_read_script(found, recording_path, l->notebooks, arena, text);
}

/* A line of context has no row. */
static json_t *line_json(const costed_line *line, const jf_script_text *text) {
    const jf_row *row = line->row;
    const jf_energy energy = row ? row->inclusive : (jf_energy){NAN, NAN, NAN, NAN};
    return json_pack("{sI ss? so so so so so so so so}", "number", (json_int_t)line->number, "text",
                     line->number <= text->line_count ? text->lines[line->number - 1] : NULL,
                     JF_FIELD(&energy, joules), JF_FIELD(&energy, net_joules),
                     JF_FIELD(&energy, net_joules_low), JF_FIELD(&energy, net_joules_high),
                     "own_joules", jf_json_figure(row ? row->own.joules : NAN), "calls",
                     jf_json_amount(row ? row->calls : 0), "resolved",
                     row ? json_boolean(jf_is_resolved(&energy)) : json_null(), "names",
                     jf_json_shortened(jf_json_list((const void *)line->names, line->name_count,
                                                    sizeof *line->names, jf_json_text_item)));
}

static bool append_context(json_t *list, size_t first, size_t last, const jf_script_text *text) {
    for (size_t number = first; number <= JF_MIN(last, text->line_count); number++)
        if (json_array_append_new(list, line_json(&(costed_line){.number = number}, text)) != 0)
            return false;
    return true;
}

static json_t *lines_json(const costed_line *lines, size_t count, const jf_script_text *text) {
    json_t *list = json_array();
    bool ok = true;
    size_t next = 1; /* The first that has not been written. */
    for (size_t i = 0; ok && i < count; i++) {
        const size_t number = lines[i].number;
        const size_t first = number > next + CONTEXT_LINES ? number - CONTEXT_LINES : next;
        next = JF_MIN(number + CONTEXT_LINES + 1, i + 1 < count ? lines[i + 1].number : SIZE_MAX);
        ok = append_context(list, first, number - 1, text) &&
             json_array_append_new(list, line_json(&lines[i], text)) == 0 &&
             append_context(list, number + 1, next - 1, text);
    }
    return jf_json_if(ok, list);
}

static json_t *file_json(const listing *l, const costed_line *lines, size_t count, bool with_text) {
    const char *name = l->files.texts.items[lines->file].bytes;
    jf_arena scratch = {0};
    jf_script_text text = {.note = "The source was left out of this report."};
    json_t *file = !with_text || find_text(l, name, &scratch, &text)
                       ? json_pack("{ss ss? so}", "path", name, "note", text.note, "lines",
                                   lines_json(lines, count, &text))
                       : NULL;
    jf_arena_free(&scratch);
    return file;
}

static json_t *files_json(const listing *l, bool with_text) {
    json_t *files = json_array();
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < l->lines.count; first = end) {
        const costed_line *lines = &l->lines.items[first];
        while (end < l->lines.count && l->lines.items[end].file == lines->file)
            end++;
        ok = json_array_append_new(files, file_json(l, lines, end - first, with_text)) == 0;
    }
    return jf_json_if(ok, files);
}

json_t *jf_charts_sources(const jf_report *by_line, const jf_report *by_site, bool with_text,
                          size_t most_bytes, json_t *warnings) {
    json_t *files = NULL, *notebooks = json_object();
    size_t most_lines = MOST_LINES;
    listing l;
    do {
        json_decref(files);
        l = (listing){.report = by_line, .notebooks = notebooks};
        files = choose_lines(&l, most_lines) && name_calls(&l, by_site) ? files_json(&l, with_text)
                                                                        : NULL;
        free(l.lines.items);
        jf_text_set_free(&l.files);
        jf_text_set_free(&l.sites);
        most_lines /= 2;
    } while (files && most_lines > 0 && jf_json_bytes(files) > most_bytes);
    json_decref(notebooks);
    return jf_json_if(l.lines.count == l.all_count ||
                          jf_json_warn(warnings, "The source lines are the costliest %zu of %zu.",
                                       l.lines.count, l.all_count),
                      files);
}
