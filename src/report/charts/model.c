/* The roofline and the trade-off. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/charts/charts.h"

enum { OPERATIONS, BYTES, PEAK_SHARE, QUANTITY_COUNT };
static const char *const QUANTITIES[QUANTITY_COUNT] = {"operations_per_s", "bytes_per_s",
                                                       "peak_share"};

typedef struct {
    const jf_recorded_history *of[QUANTITY_COUNT]; /* Or NULL. */
    const jf_row *row;                             /* NULL if it has no spans. */
    bool is_estimated;
} measured_operator;

typedef JF_ARRAY(measured_operator) operator_list;

/* The monitor's figures for a whole run have no type. */
static int quantity_of(const jf_recorded_history *history) {
    int quantity = *history->type ? 0 : QUANTITY_COUNT;
    while (quantity < QUANTITY_COUNT && strcmp(history->quantity, QUANTITIES[quantity]) != 0)
        quantity++;
    return quantity;
}

static bool list_operators(const jf_report *run, operator_list *operators) {
    jf_text_set keys = {0};
    uint32_t number;
    bool ok = true;
    for (size_t i = 0; ok && i < run->histories.count; i++) {
        const jf_recorded_history *history = &run->histories.items[i];
        const int quantity = quantity_of(history);
        if (quantity == QUANTITY_COUNT)
            continue;
        ok = jf_row_number(&keys, 0, history->subject, history->site, &number) &&
             (number < operators->count ||
              jf_array_push(operators, (measured_operator){.is_estimated = run->totals.estimated}));
        if (ok)
            operators->items[number].of[quantity] = history;
    }
    for (size_t i = 0; ok && operators->count > 0 && i < run->rows.count; i++) {
        const jf_row *row = &run->rows.items[i];
        ok = jf_row_number(&keys, 0, row->name, row->site, &number);
        if (ok && number < operators->count)
            operators->items[number].row = row;
    }
    jf_text_set_free(&keys);
    return ok;
}

/* One that only moves data has no place on logarithmic axes. */
static void keep_those_that_compute(operator_list *operators) {
    size_t kept = 0;
    for (size_t i = 0; i < operators->count; i++) {
        const measured_operator *o = &operators->items[i];
        if (o->of[OPERATIONS] && o->of[OPERATIONS]->median > 0 && o->of[BYTES])
            operators->items[kept++] = *o;
    }
    operators->count = kept;
}

static double joules_of(const measured_operator *o) {
    return o->row ? o->row->inclusive.joules : NAN;
}

static int compare_joules(const void *left, const void *right) {
    const measured_operator *a = left, *b = right;
    const double a_j = fmax(joules_of(a), -INFINITY), b_j = fmax(joules_of(b), -INFINITY);
    return a_j != b_j ? (a_j < b_j) - (a_j > b_j)
                      : strcmp(a->of[OPERATIONS]->subject, b->of[OPERATIONS]->subject);
}

static const jf_timed_value *median_point(const jf_recorded_history *history) {
    const jf_timed_value *nearest = history->points;
    for (const jf_timed_value *p = nearest; p < history->points + history->point_count; p++)
        if (fabs(p->value - history->median) < fabs(nearest->value - history->median))
            nearest = p;
    return nearest;
}

static double value_from(const jf_recorded_history *history, double seconds) {
    for (size_t i = 0; history && i < history->point_count; i++)
        if (history->points[i].seconds >= seconds)
            return history->points[i].value;
    return NAN;
}

/* Sizes and precisions can change, so all figures are of one call. The monitor records its
 * operations first, and the others just after. */
static json_t *operator_json(const void *item) {
    const measured_operator *o = item;
    const jf_recorded_history *history = o->of[OPERATIONS];
    const jf_timed_value *typical = median_point(history);
    const double rate = typical->value;
    return json_pack("{ss ss ss so so so so sb sb}", "subject", history->subject, "type",
                     history->type, "site", history->site, "operations_per_byte",
                     jf_json_figure(rate / value_from(o->of[BYTES], typical->seconds)),
                     "operations_per_s", jf_json_figure(rate), "peak_operations_per_s",
                     jf_json_figure(rate / value_from(o->of[PEAK_SHARE], typical->seconds)),
                     "joules", jf_json_figure(joules_of(o)), "resolved", o->row && o->row->resolved,
                     "estimated", o->is_estimated);
}

json_t *jf_charts_roofline(const jf_report *by_site, size_t most_bytes, json_t *warnings) {
    operator_list operators = {0};
    bool ok = true;
    for (size_t i = by_site->sources.count; ok && operators.count == 0 && i-- > 0;) {
        ok = list_operators(by_site->sources.items[i].summary, &operators);
        keep_those_that_compute(&operators);
    }
    if (operators.count > 0)
        qsort(operators.items, operators.count, sizeof *operators.items, compare_joules);
    json_t *list = jf_json_shortened(JF_JSON_LIST(operators, operator_json));
    free(operators.items);
    jf_json_trim(list, most_bytes);
    return jf_json_if(
        ok && (json_array_size(list) == operators.count ||
               jf_json_warn(warnings, "The roofline has the costliest %zu of %zu operators.",
                            json_array_size(list), operators.count)),
        list);
}

static json_t *result_json(const void *item) {
    const jf_trade_off_result *r = item;
    return json_pack("{ss ss so so so so so sb sb}", "name", r->name, "device", r->device,
                     "threads", jf_json_amount(r->threads), "batch", jf_json_amount(r->batch),
                     JF_FIELD(r, joules), JF_FIELD(r, latency_s), JF_FIELD(r, error),
                     "within_budget", r->within_budget == 1, "chosen", r->chosen == 1);
}

json_t *jf_charts_trade_off(const jf_report *report) {
    for (size_t i = report->sources.count; i-- > 0;) {
        const jf_trade_off *t = &report->sources.items[i].summary->trade_off;
        if (t->result_count > 0)
            return jf_json_shortened(json_pack(
                "{ss ss ss so sb sb so}", "model", t->model, "goal", t->goal, "metric", t->metric,
                JF_FIELD(t, max_error), "estimated", t->estimated != 0, "net", t->net == 1,
                "results",
                jf_json_list(t->results, t->result_count, sizeof *t->results, result_json)));
    }
    return json_null();
}
