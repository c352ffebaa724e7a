/* Freeing a report, with the summaries of its runs and of their nodes. */
#include <stdlib.h>

#include "analysis/summary.h"

static void free_figures(jf_report *report) {
    if (!report)
        return;
    free(report->sensors.items);
    free(report->rows.items);
    for (int key = 0; key < JF_CALL_KEY_COUNT; key++)
        free(report->views[key].items);
    free(report->counts.items);
    free(report->warnings.items);
    free(report->histories.items);
    free(report->power_steps.items);
    free(report->notes.items);
    free(report->scripts.items);
    free(report->isolated.items);
    free(report->sources.items);
    free(report->runs.items);
    free(report->points.items);
    free(report->variants.items);
    free(report->metrics.items);
    free(report->growth.items);
    free(report->findings.items);
    free(report->rank_times.items);
    free(report->jobs.items);
    jf_arena_free(&report->arena);
    jf_arena_free(&report->recorded_texts);
    free(report);
}

static void free_run(jf_report *run) {
    for (size_t i = 0; run && i < run->sources.count; i++)
        free_figures(run->sources.items[i].summary);
    free_figures(run);
}

void jf_report_free(jf_report *report) {
    for (size_t i = 0; report && i < report->sources.count; i++) {
        jf_report *run = report->sources.items[i].summary;
        if (report->is_view)
            free(run->rows.items);
        else
            free_run(run);
    }
    free_figures(report);
}
