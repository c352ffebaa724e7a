/* Before and after, for a report of two variants or of two files. */
#include <stdlib.h>

#include "analysis/runs/views.h"
#include "base/text.h"
#include "report/charts/charts.h"
#include "report/run_titles.h"
#include "report/sections/comparison.h"

static size_t count_files(const jf_report *report) {
    size_t count = 1;
    for (size_t i = 1; i < report->sources.count; i++)
        count += report->sources.items[i].path != report->sources.items[i - 1].path;
    return count;
}

static jf_status view_side(const jf_report *report, size_t side, jf_report **view, jf_error *err) {
    const jf_source *runs = report->sources.items;
    bool *takes_run = calloc(report->sources.count, sizeof *takes_run);
    if (!takes_run)
        return jf_fail_memory(err);
    for (size_t i = 0; i < report->sources.count; i++)
        takes_run[i] =
            side == (report->variants.count == 2 ? runs[i].variant : runs[i].path != runs->path);
    const jf_status status = jf_report_view(
        report, report->key == JF_BY_TREE ? JF_BY_NAME : report->key, takes_run, view, err);
    free(takes_run);
    return status;
}

static const char *title_of(const jf_report *report, jf_report *side) {
    return report->variants.count == 2
               ? jf_run_title(side->sources.items, &side->arena)
               : jf_text_valid_utf8(&side->arena, side->sources.items->path);
}

static json_t *comparison_json(const jf_report *report, jf_report *const sides[2],
                               const jf_comparison *compared, size_t most_bytes, json_t *warnings) {
    json_t *result = jf_json_shortened(jf_json_joined(
        jf_comparison_json(compared), json_pack("{ss ss}", "base_title", title_of(report, sides[0]),
                                                "new_title", title_of(report, sides[1]))));
    json_t *rows = json_object_get(result, "rows");
    const size_t count = jf_json_trim(rows, most_bytes / 4 * 3);
    jf_json_trim(json_object_get(result, "warnings"), most_bytes / 4);
    return jf_json_if(json_array_size(rows) == count ||
                          jf_json_warn(warnings,
                                       "The comparison has the first %zu of its %zu rows. "
                                       "`jouleflow compare` has them all.",
                                       json_array_size(rows), count),
                      result);
}

static jf_status compare_sides(const jf_report *report, jf_report *const sides[2],
                               size_t most_bytes, json_t **comparison, json_t *warnings,
                               jf_error *err) {
    jf_comparison *compared = NULL;
    jf_error refusal;
    const jf_status status = jf_compare(sides[0], sides[1], NULL, &compared, &refusal);
    if (status == JF_OK) {
        *comparison = comparison_json(report, sides, compared, most_bytes, warnings);
        jf_comparison_free(compared);
        return *comparison ? JF_OK : jf_fail_memory(err);
    }
    const char *reason = jf_text_valid_utf8(&sides[0]->arena, refusal.message);
    return status != JF_NO_MEMORY && reason &&
                   jf_json_warn(warnings, "There is no before and after: %s.", reason)
               ? JF_OK
               : jf_fail_memory(err);
}

jf_status jf_charts_comparison(const jf_report *report, size_t most_bytes, json_t **comparison,
                               json_t *warnings, jf_error *err) {
    *comparison = json_null();
    if (report->variants.count != 2 && !(report->variants.count == 1 && count_files(report) == 2))
        return JF_OK;
    jf_report *sides[2] = {NULL, NULL};
    jf_status status = view_side(report, 0, &sides[0], err);
    if (status == JF_OK)
        status = view_side(report, 1, &sides[1], err);
    if (status == JF_OK)
        status = compare_sides(report, sides, most_bytes, comparison, warnings, err);
    jf_report_free(sides[0]);
    jf_report_free(sides[1]);
    return status;
}
