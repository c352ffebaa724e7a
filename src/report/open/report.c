/* The public report: reading one. */
#include "analysis/summary.h"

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
