#include "analysis/runs/views.h"

#include <stdlib.h>

#include "analysis/runs/per_unit.h"
#include "analysis/runs/repeats.h"
#include "analysis/runs/variants.h"

jf_status jf_combine_runs(jf_report *report, jf_error *err) {
    if (!jf_average_runs(report))
        return jf_fail_memory(err);
    JF_TRY(jf_divide_by_unit(report, report->options.per, err));
    return jf_list_variants(report) && !report->out_of_memory ? JF_OK : jf_fail_memory(err);
}

/* The rows are copied, since combining runs numbers and orders them afresh. */
static bool borrow_run(jf_report *view, jf_source source) {
    const jf_report *run = source.summary;
    const jf_rows *rows = jf_rows_of_run(run, view->key);
    if (!JF_ARENA_FILL(&view->arena, source.summary, 1) || !jf_array_push(&view->sources, source))
        return false;
    jf_report *copy = source.summary;
    *copy = *run;
    copy->key = view->key;
    copy->rows = (jf_rows){0};
    for (size_t i = 0; i < rows->count; i++)
        if (!jf_array_push(&copy->rows, rows->items[i]))
            return false;
    return true;
}

jf_status jf_report_view(const jf_report *report, jf_row_key key, const bool *takes_run,
                         jf_report **view, jf_error *err) {
    *view = calloc(1, sizeof **view);
    if (!*view)
        return jf_fail_memory(err);
    **view = (jf_report){key, .options = report->options, .is_view = true};
    for (size_t i = 0; i < report->sources.count; i++)
        if ((!takes_run || takes_run[i]) && !borrow_run(*view, report->sources.items[i]))
            return jf_fail_memory(err);
    return jf_combine_runs(*view, err);
}
