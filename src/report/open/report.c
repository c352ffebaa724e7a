/* The public report: reading one, and freeing it. */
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

const jf_cluster_job *jf_report_job(const jf_report *report, size_t index) {
    return index < report->jobs.count ? &report->jobs.items[index] : NULL;
}

const jf_totals *jf_report_totals(const jf_report *report) {
    return &report->totals;
}

const jf_sensor_totals *jf_report_sensor(const jf_report *report, size_t index) {
    return index < report->sensors.count ? &report->sensors.items[index] : NULL;
}

const jf_row *jf_report_row(const jf_report *report, size_t index) {
    return index < report->rows.count ? &report->rows.items[index] : NULL;
}

const jf_counted *jf_report_count(const jf_report *report, size_t index) {
    return index < report->counts.count ? &report->counts.items[index] : NULL;
}

const jf_run_totals *jf_report_run(const jf_report *report, size_t index) {
    return index < report->runs.count ? &report->runs.items[index] : NULL;
}

const jf_run_totals *jf_report_variant(const jf_report *report, size_t index) {
    return index < report->variants.count ? &report->variants.items[index] : NULL;
}

const jf_metric_mean *jf_report_metric(const jf_report *report, size_t index) {
    return index < report->whole.metric_count ? &report->whole.metrics[index] : NULL;
}

const jf_noted *jf_report_note(const jf_report *report, size_t index) {
    return index < report->whole.note_count ? &report->whole.notes[index] : NULL;
}

const jf_run_totals *jf_report_point(const jf_report *report, size_t index) {
    return index < report->points.count ? &report->points.items[index] : NULL;
}

const jf_growth *jf_report_growth(const jf_report *report, size_t index) {
    return index < report->growth.count ? &report->growth.items[index] : NULL;
}

const jf_isolated *jf_report_isolated(const jf_report *report, size_t index) {
    return index < report->isolated.count ? &report->isolated.items[index] : NULL;
}

const jf_recorded_history *jf_report_history(const jf_report *report, size_t index) {
    return index < report->histories.count ? &report->histories.items[index] : NULL;
}

const jf_power_step *jf_report_power_step(const jf_report *report, size_t index) {
    return index < report->power_steps.count ? &report->power_steps.items[index] : NULL;
}

const char *jf_report_warning(const jf_report *report, size_t index) {
    return index < report->warnings.count ? report->warnings.items[index] : NULL;
}
