/* Histories for the charts: thinned, and then left out from the cheapest subject up. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "report/charts/charts.h"
#include "report/formats/json.h"

/* About what a history takes without its points, and for each. */
enum { HISTORY_BYTES = 280, POINT_BYTES = 20 };
enum { FEWEST_POINTS = 30 };

typedef struct {
    const jf_recorded_history *history;
    uint32_t rank; /* Of its subject. */
} ranked_history;

static int compare_subjects(const ranked_history *a, const ranked_history *b) {
    return a->history->run != b->history->run ? a->history->run - b->history->run
                                              : (a->rank > b->rank) - (a->rank < b->rank);
}

static int compare_ranks(const void *left, const void *right) {
    const ranked_history *a = left, *b = right;
    const int order = compare_subjects(a, b);
    return order ? order : (a->history > b->history) - (a->history < b->history);
}

static bool rank_histories(const jf_report *report, const jf_report *by_name,
                           ranked_history *order) {
    jf_text_set names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < by_name->rows.count; i++) {
        const char *name = by_name->rows.items[i].name;
        ok = jf_text_set_add(&names, name, strlen(name), &(uint32_t){0});
    }
    for (size_t i = 0; ok && i < report->histories.count; i++) {
        const jf_recorded_history *history = order[i].history = &report->histories.items[i];
        ok = jf_text_set_add(&names, history->subject, strlen(history->subject), &order[i].rank);
    }
    jf_text_set_free(&names);
    if (ok)
        qsort(order, report->histories.count, sizeof *order, compare_ranks);
    return ok;
}

json_t *jf_charts_histories(const jf_report *report, const jf_report *by_name, size_t most_bytes,
                            json_t *warnings) {
    const size_t count = report->histories.count;
    const size_t share_bytes =
        JF_MAX(most_bytes / (count + 1), HISTORY_BYTES + FEWEST_POINTS * POINT_BYTES);
    const size_t points =
        JF_MIN((share_bytes - HISTORY_BYTES) / POINT_BYTES, JF_MOST_HISTORY_POINTS);
    ranked_history *order = calloc(count + 1, sizeof *order);
    json_t *list = json_array();
    bool ok = order && list && rank_histories(report, by_name, order);
    size_t kept = 0;
    for (size_t bytes = 0; ok && kept < count; kept++) {
        json_t *history = jf_json_shortened(jf_history_json(order[kept].history, points));
        ok = json_array_append_new(list, history) == 0;
        if (ok && (bytes += jf_json_bytes(history) + 1) > most_bytes)
            break;
    }
    /* A subject has all of its quantities or none, unless it is the only one. */
    while (ok && kept > 0 && kept < count && compare_subjects(order, &order[kept]) != 0 &&
           compare_subjects(&order[kept - 1], &order[kept]) == 0)
        kept--;
    while (json_array_size(list) > kept)
        json_array_remove(list, kept);
    free(order);
    return jf_json_if(
        ok && (kept == count ||
               jf_json_warn(warnings,
                            "The charts have %zu of the %zu histories, from the first run and the "
                            "costliest subject on. `--format json` has them all.",
                            kept, count)),
        list);
}
