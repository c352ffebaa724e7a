/* Rows for the charts: as many of the costliest as fit, and sums of the rest. */
#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "report/charts/charts.h"
#include "report/formats/json.h"

enum { FEWEST_ROW_BYTES = 300 };

static const jf_energy UNKNOWN = {NAN, NAN, NAN, NAN};

typedef struct {
    double weight;
    size_t index;
} ranked_row;

/* The rows that are left out below one that is kept. */
typedef struct {
    size_t count;
    jf_row sum;
} rest;

typedef struct {
    const jf_report *report;
    size_t *ranks; /* For each row, from 0 for the costliest. */
    rest *rests;   /* For each depth. */
    size_t left_out;
    jf_arena scratch;
} capper;

static int compare_weights(const void *left, const void *right) {
    const ranked_row *a = left, *b = right;
    return a->weight != b->weight ? (a->weight > b->weight ? -1 : 1)
                                  : (a->index > b->index) - (a->index < b->index);
}

static bool rank_rows(capper *c) {
    const jf_rows *rows = &c->report->rows;
    ranked_row *order;
    int deepest = 0;
    if (!JF_ARENA_FILL(&c->scratch, order, rows->count) ||
        !JF_ARENA_FILL(&c->scratch, c->ranks, rows->count))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const jf_row *row = &rows->items[i];
        const double joules =
            c->report->key == JF_BY_TREE ? row->inclusive.joules : row->own.joules;
        order[i] = (ranked_row){isnan(joules) ? row->seconds : fabs(joules), i};
        deepest = JF_MAX(deepest, row->depth);
    }
    qsort(order, rows->count, sizeof *order, compare_weights);
    for (size_t i = 0; i < rows->count; i++)
        c->ranks[order[i].index] = i;
    return JF_ARENA_FILL(&c->scratch, c->rests, (size_t)deepest + 1);
}

static void add_known(jf_energy *sum, const jf_energy *energy) {
    if (isnan(energy->joules))
        return;
    sum->joules = energy->joules + (isnan(sum->joules) ? 0 : sum->joules);
    sum->net_joules = energy->net_joules + (isnan(sum->net_joules) ? 0 : sum->net_joules);
}

/* The errors of rows are not independent, so their sum has no interval. */
static void add_to_rest(rest *to, const jf_row *row, int depth) {
    jf_row *sum = &to->sum;
    if (to->count++ == 0)
        *sum = (jf_row){.type = "",
                        .site = "",
                        .depth = depth,
                        .own = UNKNOWN,
                        .by_kind = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
                        .deviation_joules = NAN,
                        .argument_bytes = NAN,
                        .own_per_unit = UNKNOWN};
    sum->calls += row->calls;
    sum->seconds = sum->own_seconds += row->own_seconds;
    add_known(&sum->own, &row->own);
    add_known(&sum->own_per_unit, &row->own_per_unit);
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        add_known(&sum->by_kind[kind], &row->by_kind[kind]);
    sum->inclusive = sum->own;
    sum->inclusive_per_unit = sum->own_per_unit;
}

static bool append_rest(capper *c, int depth, json_t *list) {
    rest *found = &c->rests[depth];
    if (found->count == 0)
        return true;
    found->sum.name = jf_arena_printf(&c->scratch, "(%zu more row%s)", found->count,
                                      found->count == 1 ? "" : "s");
    c->left_out += found->count;
    found->count = 0;
    return found->sum.name && json_array_append_new(list, jf_row_json(&found->sum)) == 0;
}

/* A row that is left out takes those below it along. */
static json_t *list_rows(capper *c, size_t most_rows) {
    const jf_rows *rows = &c->report->rows;
    json_t *list = json_array();
    bool ok = list;
    int open_depth = 0; /* The rows above this depth, on the way to the present one, are kept. */
    c->left_out = 0;
    for (size_t i = 0; ok && i < rows->count; i++) {
        const jf_row *row = &rows->items[i];
        for (; ok && open_depth > row->depth; open_depth--)
            ok = append_rest(c, open_depth, list);
        if (row->depth > open_depth || c->ranks[i] >= most_rows) {
            add_to_rest(&c->rests[open_depth], row, open_depth);
            continue;
        }
        ok = ok && json_array_append_new(list, jf_row_json(row)) == 0;
        open_depth += i + 1 < rows->count && row[1].depth > row->depth;
    }
    for (; ok && open_depth >= 0; open_depth--)
        ok = append_rest(c, open_depth, list);
    return jf_json_shortened(jf_json_if(ok, list));
}

json_t *jf_charts_rows(const jf_report *report, const char *title, size_t most_bytes,
                       json_t *warnings) {
    capper c = {.report = report};
    size_t most_rows = JF_MIN(report->rows.count, most_bytes / FEWEST_ROW_BYTES);
    json_t *list = rank_rows(&c) ? list_rows(&c, most_rows) : NULL;
    for (size_t bytes; list && most_rows > 0 && (bytes = jf_json_bytes(list)) > most_bytes;) {
        json_decref(list);
        most_rows = jf_json_fewer(most_rows, bytes, most_bytes);
        list = list_rows(&c, most_rows);
    }
    jf_arena_free(&c.scratch);
    return jf_json_if(c.left_out == 0 || jf_json_warn(warnings,
                                                      "Of the %zu rows of %s, the %zu cheapest are "
                                                      "summed up. `--format json` has them all.",
                                                      report->rows.count, title, c.left_out),
                      list);
}
